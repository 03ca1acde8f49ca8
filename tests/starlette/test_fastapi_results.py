"""What a path operation returns is filtered and sent as its route says."""

import threading

import pytest
from fastapi import (
    FastAPI,
)
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from tests.starlette.support import (
    agent_on,
    one_tool,
    publish,
)
from webmcp_surface import Reply, agent_action

ROW = {"id": 1, "name": "Test Buyer", "note": None, "password": "dummy"}


class User(BaseModel):
    id: int
    name: str = Field(serialization_alias="fullName")
    note: str | None = None
    role: str = "buyer"


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        ({}, {"id": 1, "fullName": "Test Buyer", "note": None, "role": "buyer"}),
        ({"include": {"id"}}, {"id": 1}),
        ({"exclude": {"name", "note"}}, {"id": 1, "role": "buyer"}),
        ({"exclude_unset": True}, {"id": 1, "fullName": "Test Buyer", "note": None}),
        ({"exclude_defaults": True, "by_alias": False}, {"id": 1, "name": "Test Buyer"}),
        ({"exclude_none": True}, {"id": 1, "fullName": "Test Buyer", "role": "buyer"}),
    ],
)
@pytest.mark.parametrize("returned", [ROW, Reply(ROW)])
def test_the_response_model_filters_for_both(options, shown, returned):
    options = {f"response_model_{name}": value for name, value in options.items()}
    agent = one_tool(lambda: returned, response_model=User, **options)
    assert agent.call("tool")["result"] == agent.client.post("/tool").json() == shown


def test_the_response_model_filters_a_reply_that_has_a_response():
    reply = Reply(ROW, response=RedirectResponse("/?done", 303))
    agent = one_tool(lambda: reply, response_model=User, response_model_include={"id"})
    assert agent.call("tool") == {"result": {"id": 1}, "url": "/?done"}
    assert agent.client.post("/tool").headers["location"] == "/?done"


def test_a_reply_annotation_is_no_model():
    def view() -> Reply:
        return Reply({"id": 1})

    agent = one_tool(view)
    assert agent.call("tool")["result"] == agent.client.post("/tool").json() == {"id": 1}


def test_a_result_that_misses_the_model_is_not_shown():
    reply = one_tool(lambda: {"password": "dummy"}, response_model=User).call("tool")
    assert reply["error"] == "server_error"
    assert "dummy" not in str(reply)


def test_a_long_result_is_cut_and_continued():
    app = FastAPI()

    @app.get("/users", response_model=list[User], response_model_exclude={"__all__": {"note"}})
    @agent_action(description="List.", read_only=True, budget=150)
    async def users(count: int):
        return [ROW | {"id": number} for number in range(count)]

    agent = agent_on(publish(app))
    assert "more=" in str(agent.call_raw("users", {"count": 60}))
    rows = agent.whole(agent.call("users", count=60))["result"]
    assert rows == [{"id": n, "fullName": "Test Buyer", "role": "buyer"} for n in range(60)]


def test_a_response_class_says_what_the_value_is():
    agent = one_tool(lambda: "/?done", response_class=RedirectResponse, status_code=303)
    assert agent.call("tool")["url"] == "/?done"


def test_a_204_is_a_success():
    agent = one_tool(lambda: None, status_code=204)
    assert agent.call("tool") == {"result": None}
    assert agent.client.post("/tool").status_code == 204


def test_iterators_are_read_and_a_sync_view_stays_off_the_loop():
    async def threads():
        yield threading.get_ident()

    def view():
        own = threading.get_ident()
        return (ident == own async for ident in threads())

    agent = one_tool(view)
    assert agent.call("tool")["result"] == agent.client.post("/tool").json() == [False]
