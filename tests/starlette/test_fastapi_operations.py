"""Path operations keep their dependencies, errors and OpenAPI document."""

import functools
from typing import Annotated

import pytest
from fastapi import (
    APIRouter,
    BackgroundTasks,
    Cookie,
    Depends,
    FastAPI,
    Header,
    HTTPException,
    Response,
    Security,
)
from fastapi.responses import RedirectResponse
from fastapi.security import OAuth2PasswordBearer, SecurityScopes
from pydantic import BaseModel, Field
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware

from tests.starlette.support import (
    CROSS_SITE,
    agent_on,
    client_of,
    copying_scope,
    one_tool,
    properties,
    publish,
)
from webmcp_surface import Refusal, Reply, agent_action


class Note(BaseModel):
    text: str = Field(min_length=2)


def signed_in(session: Annotated[str | None, Cookie()] = None):
    if session is None:
        raise HTTPException(401, "Sign in first.")
    return session


def notes_app(log, action=agent_action):
    def transaction():
        try:
            yield log
        except Exception as error:
            log.append(f"rollback {type(error).__name__}")
            raise
        if "clash" in log:
            raise RuntimeError("The commit failed.")
        log.append("commit")

    notes = APIRouter(prefix="/notes", dependencies=[Depends(signed_in)])

    @notes.post("/{shelf}", status_code=201)
    @action
    def add(shelf: int, note: Note, db: Annotated[list, Depends(transaction)]) -> Note:
        """Add a note."""
        db.append(note.text)
        if note.text == "no":
            raise Refusal("Not that one.")
        return note

    api = APIRouter(prefix="/v1")
    api.include_router(notes, dependencies=[Depends(lambda: log.append("included"))])
    app = FastAPI()
    app.include_router(api, prefix="/api")
    return app


def mounted(app):
    """Behind middleware on both sides of the mount."""

    async def read_body(request, call_next):
        await request.body()
        return await call_next(request)

    app.add_middleware(copying_scope)
    outer = FastAPI(middleware=[Middleware(BaseHTTPMiddleware, dispatch=read_body)])
    outer.mount("/sub", app)
    return outer


@pytest.fixture(params=["included", "mounted"])
def notes(request):
    log = []
    app, prefix = notes_app(log), ""
    if request.param == "mounted":
        app, prefix = mounted(app), "/sub"
    return agent_on(publish(app), cookies={"session": "a"}), log, f"{prefix}/api/v1/notes/1"


def test_dependencies_run_and_are_no_arguments(notes):
    agent, log, _ = notes
    assert list(properties(agent, "add")) == ["shelf", "text"]
    assert agent.call("add", shelf=1, text="hi") == {"result": {"text": "hi"}}
    assert log == ["included", "hi", "commit"]


def test_a_refusal_rolls_back(notes):
    agent, log, url = notes
    reply = agent.call("add", shelf=1, text="no")
    assert (reply["error"], reply["message"]) == ("refused", "Not that one.")
    response = agent.client.post(url, json={"text": "no"})
    assert (response.status_code, response.json()["problems"]) == (409, {"": "Not that one."})
    assert log == ["included", "no", "rollback Refusal"] * 2


def test_a_failed_commit_is_no_success(notes):
    agent, _, _ = notes
    assert agent.call("add", shelf=1, text="clash")["error"] == "server_error"


@pytest.mark.parametrize("arguments", [{"text": "hi"}, {"text": "x"}, {"txt": True}])
def test_a_401_comes_before_hints(notes, arguments):
    agent, _, _ = notes
    assert ("problems" in agent.call("add", shelf=1, **arguments)) == (arguments != {"text": "hi"})
    agent.client.cookies.clear()
    reply = agent.call("add", shelf=1, **arguments)
    assert (reply["error"], "problems" in reply) == ("login_required", False)


def test_people_keep_the_api_and_other_sites_are_refused(notes):
    agent, log, url = notes
    assert agent.client.post(url, json={"text": "hi"}, headers=CROSS_SITE).status_code == 403
    assert "hi" not in log
    response = agent.client.post(url, json={"text": "hi"})
    assert (response.status_code, response.json()) == (201, {"text": "hi"})
    [fault] = agent.client.post(url, json={"text": "x"}).json()["detail"]
    assert fault["loc"] == ["body", "text"]


def test_the_openapi_document_is_unchanged():
    published = client_of(publish(notes_app([]))).get("/openapi.json").json()
    assert "/api/v1/notes/{shelf}" in published["paths"]
    assert published == notes_app([], action=lambda view: view).openapi()


def test_dependency_overrides_apply():
    app = publish(notes_app([]))
    app.dependency_overrides[signed_in] = lambda: "test"
    assert agent_on(app).call("add", shelf=1, text="hi") == {"result": {"text": "hi"}}


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, "refused"),
        (401, "login_required"),
        (402, "payment_required"),
        (403, "forbidden"),
        (404, "not_found"),
        (409, "refused"),
        (413, "too_large"),
        (422, "invalid_input"),
        (429, "rate_limited"),
        (503, "server_error"),
    ],
)
def test_an_http_exception_maps_to_its_error(status, error):
    def view():
        raise HTTPException(status, "The reason.", headers={"Retry-After": "7"})

    reply = one_tool(view).call("tool")
    said = (None, None) if status >= 500 else ("The reason.", 7)
    assert (reply["error"], (reply.get("message"), reply.get("retryAfter"))) == (error, said)


def test_a_status_set_on_the_injected_response_counts():
    def view(response: Response):
        response.status_code = 404
        return {"detail": "No such note."}

    reply = one_tool(view).call("tool")
    assert (reply["error"], reply["message"]) == ("not_found", "No such note.")


def test_a_refusal_that_a_dependency_turns_into_a_redirect_is_no_success():
    def forgiving():
        try:
            yield
        except Refusal:
            raise HTTPException(303, headers={"Location": "/"}) from None

    def view():
        raise Refusal("No.")

    assert one_tool(view, dependencies=[Depends(forgiving)]).call("tool")["error"] == "refused"


def test_a_dependency_can_refuse():
    def closed():
        raise Refusal("Closed today.")

    agent = one_tool(lambda: 1, dependencies=[Depends(closed)])
    assert agent.call("tool")["message"] == "Closed today."
    assert "Closed today." in agent.client.post("/tool").text


def test_a_missing_header_is_not_the_agents_to_fix():
    def view(count: int, x_token: Annotated[str, Header()]): ...

    reply = one_tool(view).call("tool")
    assert reply["error"] == "forbidden"
    assert reply["message"] == "The request lacks a valid header x-token."


def test_security_dependencies_get_their_scopes():
    def granted(scopes: SecurityScopes, token: Annotated[str, Depends(OAuth2PasswordBearer("t"))]):
        return [token, *scopes.scopes]

    def view(grant: Annotated[list, Security(granted, scopes=["write"])]):
        return grant

    agent = one_tool(view)
    assert agent.call("tool")["error"] == "login_required"
    agent.client.headers["Authorization"] = "Bearer dummy"
    assert agent.call("tool") == {"result": ["dummy", "write"]}


@pytest.mark.parametrize("returned", [{"id": 1}, None, Reply(1, RedirectResponse("/", 303))])
def test_cookies_and_background_tasks_are_kept(returned):
    done = []

    def refresh(response: Response):
        response.set_cookie("fresh", "1")
        response.headers["Cache-Control"] = "public, max-age=60"

    def view(tasks: BackgroundTasks):
        tasks.add_task(done.append, "mail")
        return returned

    agent = one_tool(view, dependencies=[Depends(refresh)])
    for headers in ({"WebMCP": "call tool"}, {}):
        response = agent.client.post("/tool", headers=headers)
        assert len(response.headers.get_list("set-cookie")) == 1
        assert response.cookies["fresh"] == "1"
        assert ("public" in response.headers["cache-control"]) == (not headers)
    assert done == ["mail", "mail"]


def test_a_reply_follows_the_commit_and_precedes_background_tasks():
    events = []

    def watch(app):
        async def call(scope, receive, send):
            async def note(message):
                if message["type"] == "http.response.start" and scope["path"] == "/tool":
                    events.append("reply")
                await send(message)

            await app(scope, receive, note)

        return call

    def transaction():
        yield
        events.append("commit")

    def view(mail: bool, tasks: BackgroundTasks):
        if mail:
            tasks.add_task(events.append, "mail")

    agent = one_tool(view, [Middleware(watch)], dependencies=[Depends(transaction)])
    agent.call("tool", mail=False)
    assert events == ["commit", "reply"]
    events.clear()
    agent.call("tool", mail=True)
    assert events.index("reply") < events.index("mail")


def test_a_decorator_above_sees_and_sets_the_arguments():
    def capped(view):
        @functools.wraps(view)
        def wrapper(count):
            return view(count=min(count, 5))

        return wrapper

    app = FastAPI()

    @app.post("/take")
    @capped
    @agent_action(description="Take.")
    def take(count: int):
        return count

    assert agent_on(publish(app)).call("take", count=9) == {"result": 5}


def test_a_bound_method_is_an_action():
    class Till:
        @agent_action(description="Ring up.")
        def ring(self, count: int):
            return count

    app = FastAPI()
    app.post("/ring")(Till().ring)
    agent = agent_on(publish(app))
    assert agent.call("ring", count=2) == {"result": 2}
    assert agent.client.post("/ring?count=2", headers=CROSS_SITE).status_code == 403


def test_a_judged_operation_gets_hints_for_its_path():
    def finish(task_id: int):
        return {"done": task_id == 1}

    def succeeded(request, response):
        return b"true" in response.body

    app = FastAPI()
    app.post("/{task_id}")(agent_action(finish, description="Finish.", succeeded=succeeded))
    agent = agent_on(publish(app))
    assert agent.call("finish", task_id=1) == {"result": {"done": True}}
    assert agent.call("finish", task_id=2)["error"] == "refused"
    assert list(agent.call("finish", task_id="x")["problems"]) == ["task_id"]


def test_an_action_is_still_a_function_and_a_dependency():
    app = FastAPI()

    @app.get("/total")
    @agent_action(description="Total.", read_only=True)
    def total():
        return 3

    @app.post("/pay")
    @agent_action(description="Pay.")
    def pay(due: Annotated[int, Depends(total)]):
        return due + total()

    app.get("/plain")(lambda: total() + 1)
    agent = agent_on(publish(app))
    assert agent.call("pay")["result"] == agent.client.post("/pay").json() == 6
    assert agent.client.get("/plain").json() == 4
