"""Class-based endpoints, views that can't be edited, and ORM objects."""

from typing import Annotated

import pytest
from fastapi import Depends, FastAPI
from pydantic import BaseModel
from sqlalchemy import ForeignKey, StaticPool, create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship
from starlette.applications import Starlette
from starlette.authentication import AuthCredentials, AuthenticationBackend, SimpleUser, requires
from starlette.endpoints import HTTPEndpoint
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse
from starlette.routing import Mount, Route

from tests.starlette.support import (
    BROWSING,
    CROSS_SITE,
    agent_on,
    client_of,
    properties,
    publish,
    templates_of,
)
from webmcp_surface import agent_action, agent_state
from webmcp_surface.integrations.starlette import WebMCP

ZIPPED = [Middleware(GZipMiddleware, minimum_size=1)]


class CookieBackend(AuthenticationBackend):
    async def authenticate(self, connection):
        if "user" in connection.cookies:
            return AuthCredentials(["edit"]), SimpleUser(connection.cookies["user"])


@pytest.mark.parametrize("make", [Starlette, FastAPI])
def test_each_method_of_an_http_endpoint_is_a_tool(make):
    notes = {1: "first"}

    class Note(HTTPEndpoint):
        @agent_action(name="read_note", description="Read.", read_only=True)
        async def get(self, request, note_id: int, loud: bool = False):
            return notes[note_id].upper() if loud else notes[note_id]

        @agent_action(name="write_note", description="Write.")
        def post(self, request, note_id: int, text: str):
            notes[note_id] = text
            return text

        @requires("edit")
        @agent_action(name="delete_note", description="Delete.")
        async def delete(self, request):
            return notes.pop(request.path_params["note_id"])

    app = make(middleware=[Middleware(AuthenticationMiddleware, backend=CookieBackend())])
    app.add_route("/notes/{note_id:int}", Note)
    agent = agent_on(publish(app))
    assert list(properties(agent, "write_note")) == ["note_id", "text"]
    assert agent.call("write_note", note_id=2, text="second") == {"result": "second"}
    assert agent.call("read_note", note_id=2, loud=True) == {"result": "SECOND"}
    assert list(agent.call("write_note", note_id=2)["problems"]) == ["text"]
    assert agent.call("delete_note", note_id=1)["error"] == "forbidden"
    agent.client.cookies["user"] = "test"
    assert agent.call("delete_note", note_id=1) == {"result": "first"}

    assert agent.client.get("/notes/2").json() == "second"
    assert agent.client.post("/notes/2", data={"text": "x"}, headers=CROSS_SITE).status_code == 403
    assert agent.client.post("/notes/2", data={"text": "y"}, headers=BROWSING).status_code == 303
    assert notes == {2: "y"}


def todo_views():
    """An app that knows nothing of agents."""
    tasks = {1: "Wash", 2: "Dry", 3: "Fold"}
    templates = templates_of(list="<html><body>{{ tasks | length }} tasks</body></html>")

    def task_list(request: Request):
        return templates.TemplateResponse(request, "list", {"tasks": tasks, "key": "dummy"})

    async def finish(request: Request):
        if tasks.pop(request.path_params["task_id"], None) is None:
            raise HTTPException(404, "No such task.")
        return RedirectResponse("/todo/", 303)

    return task_list, finish


def under_a_mount(routes):
    return Starlette(routes=[Mount("/todo", routes=routes, name="todo", middleware=ZIPPED)])


def in_a_sub_app(routes):
    sub_app = Starlette(routes=routes, middleware=ZIPPED)
    return Starlette(routes=[Mount("/todo", sub_app, name="todo")], middleware=ZIPPED)


def as_path_operations(routes):
    app, sub_app = FastAPI(), FastAPI()
    for route in routes:
        sub_app.add_api_route(route.path, route.endpoint, methods=route.methods)
    app.mount("/todo", sub_app, name="todo")
    return app


@pytest.mark.parametrize("arrange", [under_a_mount, in_a_sub_app, as_path_operations])
def test_views_that_cannot_be_edited_get_tools_and_state(arrange):
    task_list, finish = todo_views()
    finish = agent_action(finish, name="finish_unsure", description="Finish a task.")
    finish = agent_action(
        finish,
        name="finish_task",
        description="Finish a task.",
        succeeded=lambda request, response: response.status_code == 303,
    )

    @agent_state
    def tasks(context):
        return list(context["tasks"].values())

    app = arrange([Route("/", task_list), Route("/{task_id:int}/done", finish, methods=["POST"])])
    WebMCP(app, inject=["todo:task_list"], providers=[tasks])
    agent = agent_on(app, "/todo/")
    assert agent.html.startswith("<html><body>3 tasks<script")
    assert properties(agent, "finish_task") == {"task_id": {"type": "integer"}}
    assert agent.state() == {"tasks": ["Wash", "Dry", "Fold"]}
    assert agent.call("finish_task", task_id=1)["state"] == {"tasks": ["Dry", "Fold"]}
    assert agent.call("finish_task", task_id=1)["error"] == "not_found"
    assert agent.call("finish_unsure", task_id=3)["error"] == "outcome_unknown"
    assert client_of(app).post("/todo/2/done").headers["location"] == "/todo/"


class Base(DeclarativeBase):
    pass


class Author(Base):
    __tablename__ = "authors"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    password: Mapped[str]
    books: Mapped[list["Book"]] = relationship()


class Book(Base):
    __tablename__ = "books"
    id: Mapped[int] = mapped_column(primary_key=True)
    title: Mapped[str]
    cost: Mapped[int]
    author_id: Mapped[int] = mapped_column(ForeignKey("authors.id"))


class BookOut(BaseModel):
    title: str


class AuthorOut(BaseModel):
    name: str
    books: list[BookOut]


@pytest.fixture
def session():
    engine = create_engine("sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": 0})
    Base.metadata.create_all(engine)
    with Session(engine) as session:
        session.add(Author(name="Test Author", password="dummy", books=[Book(title="A", cost=3)]))
        session.commit()
        yield session
    engine.dispose()


@pytest.mark.parametrize("kind", ["starlette", "fastapi", "fastapi without a response model"])
def test_a_return_annotation_filters_sqlalchemy_objects(session, kind):
    def authors(
        request: Request, db: Annotated[Session, Depends(lambda: session)] = session
    ) -> list[AuthorOut]:
        """List authors."""
        return db.scalars(select(Author)).all()

    app = FastAPI()
    view = agent_action(read_only=True)(authors)
    if kind == "starlette":
        app.add_route("/authors", view)
    else:
        app.get("/authors", **({} if kind == "fastapi" else {"response_model": None}))(view)
    agent = agent_on(publish(app))
    shown = [{"name": "Test Author", "books": [{"title": "A"}]}]
    assert agent.call("authors")["result"] == shown
    # With `response_model=None`, FastAPI has always sent people every column.
    assert (agent.client.get("/authors").json() == shown) == ("without" not in kind)
