"""An agent's arguments reach a path operation wherever FastAPI reads them."""

from datetime import date
from typing import Annotated, Literal

import pytest
from fastapi import (
    APIRouter,
    Body,
    Cookie,
    Depends,
    FastAPI,
    Form,
    Header,
    HTTPException,
    Path,
    Query,
)
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.routing import APIRoute
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from tests.starlette.support import agent_on, client_of, properties, publish
from webmcp_surface import DeclarationError, agent_action


class Line(BaseModel):
    sku: str
    quantity: int = Field(1, ge=1, le=9)
    due_on: date | None = Field(None, alias="dueOn")


class Filters(BaseModel):
    size: Literal["small", "large"] = "small"
    tags: list[str] = []


LINE = {"sku": "a", "quantity": 1, "dueOn": None}


def echo_app():
    app = FastAPI()

    @app.get("/search")
    @agent_action(read_only=True)
    def search(
        text: Annotated[str, Query(alias="q", min_length=2)],
        ids: Annotated[list[int], Query()] = [1],  # noqa: B006
        limit: int | None = Query(20, le=50, description="At most"),
        exact: bool = False,
        debug: Annotated[bool, Query(include_in_schema=False)] = False,
        agent: Annotated[str, Header(alias="user-agent")] = "",
        theme: str = Cookie("light"),
    ):
        """Search.

        Args:
            text: Words to find.
        """
        return {"text": text, "ids": ids, "limit": limit, "exact": exact, "theme": theme}

    @app.put("/orders/{orderId}")
    @agent_action
    async def whole(order_id: Annotated[int, Path(alias="orderId", ge=1)], line: Line):
        """One body."""
        return {"order": order_id, "line": line, "set": sorted(line.model_fields_set)}

    @app.post("/embedded")
    @agent_action
    def embedded(line: Annotated[Line, Body(embed=True)]):
        """An embedded body."""
        return line

    @app.post("/mixed")
    @agent_action
    def mixed(line: Line, note: Annotated[str, Body(alias="Note")], notify: bool = False):
        """Bodies and a query."""
        return {"line": line, "note": note, "notify": notify}

    @app.post("/listed")
    @agent_action
    def listed(ids: list[int]):
        """A body that is no object."""
        return ids

    @app.post("/fields")
    @agent_action
    def fields(name: Annotated[str, Form()], age: int = Form(3), note: str = Form("none")):
        """Form fields."""
        return [name, age, note]

    @app.post("/form-model")
    @agent_action
    def form_model(filters: Annotated[Filters, Form()]):
        """A form model."""
        return filters

    @app.get("/query-model")
    @agent_action(read_only=True)
    def query_model(filters: Annotated[Filters, Query()]):
        """A query model."""
        return filters

    @app.get("/loose")
    @agent_action(read_only=True)
    def loose(word):
        """No annotation."""
        return word

    @app.get("/shown", response_class=HTMLResponse)
    @agent_action(read_only=True)
    def shown(tag: Annotated[list[str], Query(alias="t")], page: int = 1, password: str = ""):
        """A page."""
        return f"<body>{len(tag)} tags"

    return publish(app)


@pytest.fixture
def agent():
    return agent_on(echo_app())


def test_the_schema_has_wire_names_and_no_headers_or_cookies(agent):
    schema = agent.tools()["search"]["inputSchema"]
    assert list(schema["properties"]) == ["q", "ids", "limit", "exact"]
    assert schema["required"] == ["q"]
    assert schema["properties"]["q"]["minLength"] == 2
    assert "Words to find" in schema["properties"]["q"]["description"]
    assert "At most" in str(schema["properties"]["limit"])
    assert list(properties(agent, "whole")) == ["orderId", "sku", "quantity", "dueOn"]
    assert properties(agent, "whole")["orderId"] == {"type": "integer", "minimum": 1}
    assert list(properties(agent, "embedded")) == ["sku", "quantity", "dueOn"]
    assert list(properties(agent, "mixed")) == ["notify", "line", "Note"]


FOUND = {"text": "ab", "ids": [1], "limit": 20, "exact": False, "theme": "light"}


@pytest.mark.parametrize(
    ("tool", "arguments", "result"),
    [
        ("search", {"q": "ab"}, FOUND),
        ("search", {"q": "a&b=札", "ids": [4, 5]}, FOUND | {"text": "a&b=札", "ids": [4, 5]}),
        ("search", {"q": 90210, "ids": "[4]"}, FOUND | {"text": "90210", "ids": [4]}),
        ("search", {"params": {"q": "ab", "exact": True}}, FOUND | {"exact": True}),
        ("search", {"q": "ab", "limit": None, "ids": []}, FOUND | {"limit": None, "ids": []}),
        ("search", {"q": "ab", "exact": ""}, FOUND),
        (
            "whole",
            {"orderId": 7, "sku": "a", "quantity": None},
            {"order": 7, "line": LINE, "set": ["sku"]},
        ),
        ("embedded", {"sku": "a", "dueOn": "2030-01-02"}, LINE | {"dueOn": "2030-01-02"}),
        (
            "mixed",
            {"line": '{"sku":"a"}', "Note": "[1]", "notify": True},
            {"line": LINE, "note": "[1]", "notify": True},
        ),
        ("listed", {"ids": ["9007199254740993", 2]}, ["9007199254740993", 2]),
        ("fields", {"name": "a b+c", "age": 4}, ["a b+c", 4, "none"]),
        ("fields", {"name": "a", "note": ""}, ["a", 3, ""]),
        (
            "form_model",
            {"size": "Large", "tags": ["a", "b"]},
            {"size": "large", "tags": ["a", "b"]},
        ),
        ("query_model", {"size": "LARGE", "tags": ["a"]}, {"size": "large", "tags": ["a"]}),
        ("query_model", {}, {"size": "small", "tags": []}),
        ("loose", {"word": "a"}, "a"),
    ],
)
def test_arguments_arrive_repaired(agent, tool, arguments, result):
    assert agent.call(tool, **arguments) == {"result": result}


@pytest.mark.parametrize(
    ("tool", "arguments", "hints"),
    [
        ("search", {"limit": 51}, {"q": "required", "limit": "50"}),
        ("search", {"q": "ab", "limt": 5}, {"limt": "limit"}),
        ("search", {"q": "ab", "debug": True}, {"debug": "unknown"}),
        ("search", {"q": ["ab", "cd"]}, {"q": "string"}),
        ("search", {"q": {"a": 1}}, {"q": "string"}),
        ("search", {"q": "ab", "limit": True}, {"limit": "integer"}),
        ("whole", {"orderId": 0, "quantity": 10}, {"orderId": "1", "sku": "req", "quantity": "9"}),
        ("embedded", {"sku": "a", "dueOn": 20300102}, {"dueOn": "YYYY"}),
        ("mixed", {"line": {}, "Note": "n"}, {"line.sku": "required"}),
        ("listed", {}, {"ids": "required"}),
        ("fields", {"name": ""}, {"name": "empty"}),
        ("form_model", {"size": "huge"}, {"size": "large"}),
    ],
)
def test_wrong_arguments_get_hints(agent, tool, arguments, hints):
    reply = agent.call(tool, **arguments)
    assert (reply["error"], set(reply["problems"])) == ("invalid_input", set(hints))
    assert all(part in reply["problems"][path] for path, part in hints.items())
    assert reply["retry"].startswith("Nothing ran")


@pytest.mark.parametrize("body", [b"{", b"[]", b"\xff"])
def test_a_body_that_is_no_object_gets_a_hint(agent, body):
    response = agent.client.post("/embedded", content=body, headers={"WebMCP": "call embedded"})
    assert list(response.json()["reply"]["problems"]) == ["arguments"]


def test_a_call_to_another_tools_url_runs_nothing(agent):
    headers = {"WebMCP": "call embedded"}
    reply = agent.client.post("/listed", json=[1], headers=headers).json()["reply"]
    assert reply["error"] == "not_found"


def test_the_tab_moves_to_a_url_that_fastapi_reads(agent):
    reply = agent.call("shown", t=["a", "b"], page=1, password="dummy")
    assert reply["url"] == "/shown?t=a&t=b"
    assert agent.html == agent.client.get(reply["url"]).text == "<body>2 tags"


def test_validators_run_once_and_may_read_raw_input():
    app, seen = FastAPI(), []

    class Order(BaseModel):
        code: Annotated[str, AfterValidator(lambda code: seen.append(code) or f"#{code}")]

    class Gift(BaseModel):
        size: Annotated[int, BeforeValidator(lambda size: size or 7)] = 1

    @app.post("/order")
    @agent_action(description="Order.")
    def order(order: Order):
        return order.code

    @app.post("/gift")
    @agent_action(description="Give.")
    def gift(gift: Gift):
        return gift.size

    agent = agent_on(publish(app))
    assert (agent.call("order", code="a"), seen) == ({"result": "#a"}, ["a"])
    assert agent.call("gift", size="") == {"result": 7}


def test_a_dependency_checks_the_value_that_the_view_gets():
    app = FastAPI()

    def member(team_id: int, project: str, page: int = 1):
        if project != "mine":
            raise HTTPException(403, "Not your project.")

    @app.post("/teams/{team_id}/archive", dependencies=[Depends(member)])
    @agent_action(description="Archive.")
    def archive(project: str):
        return project

    agent = agent_on(publish(app))
    assert properties(agent, "archive") == {
        "team_id": {"type": "integer"},
        "project": {"type": "string"},
    }
    assert agent.call("archive", team_id=1, project="mine") == {"result": "mine"}
    assert agent.call("archive", team_id=1, project="theirs")["error"] == "forbidden"
    assert list(agent.call("archive", team_id=1, project="mine", page=2)["problems"]) == ["page"]
    assert list(agent.call("archive", team_id="x", project="mine")["problems"]) == ["team_id"]


def test_a_tool_that_could_never_be_called_stops_the_start():
    app = FastAPI()

    def keyed(token: str): ...

    @app.get("/rows", dependencies=[Depends(keyed)])
    @agent_action(description="List.", read_only=True)
    def rows():
        yield 1

    with (
        pytest.raises(DeclarationError, match=r"(?s)rows.*Declare 'token' on the view.*It yields"),
        client_of(publish(app)),
    ):
        pass


def test_the_apps_own_wording_of_a_422_is_for_people():
    class Worded(APIRoute):
        def get_route_handler(self):
            handle = super().get_route_handler()

            async def worded(request):
                try:
                    return await handle(request)
                except RequestValidationError:
                    raise HTTPException(422, "By the route") from None

            return worded

    app, router = FastAPI(), APIRouter(route_class=Worded)

    for name, owner in (("handled", app), ("routed", router)):

        @owner.post(f"/{name}")
        @agent_action(name=name, description="Add.")
        def add(line: Line): ...

    app.include_router(router)
    publish(app)
    app.add_exception_handler(RequestValidationError, lambda *_: JSONResponse("By the handler"))
    agent = agent_on(app)
    for name in ("handled", "routed"):
        assert list(agent.call(name, quantity=2)["problems"]) == ["sku"]
    assert agent.client.post("/handled", json={}).json() == "By the handler"
    assert agent.client.post("/routed", json={}).json() == {"detail": "By the route"}


def test_a_validation_error_that_the_view_raises_is_a_hint():
    app = FastAPI()

    @app.post("/join")
    @agent_action(description="Join.")
    def join(name: str):
        raise RequestValidationError([{"loc": ("query", "name"), "msg": "taken", "input": "x"}])

    reply = agent_on(publish(app)).call("join", name="a")
    assert (reply["problems"], reply["retry"]) == ({"name": "taken"}, "Fix these and call again.")
