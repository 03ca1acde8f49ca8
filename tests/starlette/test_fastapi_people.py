"""Browsers get pages from a path operation, and API clients get what they always got."""

from typing import Annotated

import pytest
from fastapi import APIRouter, Body, FastAPI, Form, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel

from tests.starlette.support import BROWSING, CROSS_SITE, agent_on, publish
from webmcp_surface import Refusal, Reply, agent_action


class Seats(BaseModel):
    count: int


def show_problems(request: Request, problems):
    return HTMLResponse(f"{request.url.path}: {', '.join(problems.values())}", 400)


@pytest.fixture
def agent():
    app, router = FastAPI(), APIRouter()

    def book(count: Annotated[int, Form(le=4)]):
        """Book seats."""
        if count == 3:
            raise Refusal("Not <three>.")
        return {"count": count}

    def is_staff(request):
        return "staff" in request.cookies

    router.post("/book")(agent_action(book))
    router.post("/own")(agent_action(name="own", on_invalid=show_problems)(book))
    router.post("/staff")(agent_action(name="staff", when=is_staff)(book))
    router.post("/old")(agent_action(book, name="old"))

    @router.api_route("/clear", methods=["GET", "POST"])
    @agent_action(description="Clear.")
    def clear(seats: Seats | None = None): ...

    @router.post("/rows/front")
    def front(count: Annotated[int, Form()]):
        return f"front {count}"

    @router.post("/rows/{row}")
    @agent_action(description="Hold seats.")
    def hold(row: str, seats: Annotated[Seats, Body(embed=True)]):
        return Reply(response=HTMLResponse(f"{seats.count} in {row}"))

    app.include_router(router)
    agent = agent_on(publish(app))
    agent.router = router
    return agent


def test_a_browsers_form_goes_back_and_an_api_clients_gets_json(agent):
    response = agent.client.post("/book", data={"count": 2}, headers=BROWSING)
    assert (response.status_code, response.headers["location"]) == (303, "/?tab=2")
    assert agent.client.post("/book", data={"count": 2}).json() == {"count": 2}


def test_bad_input_is_a_page_only_for_a_browser(agent):
    page = agent.client.post("/book", data={"count": 9}, headers=BROWSING)
    assert page.status_code == 422
    assert "<li>count: " in page.text
    assert "detail" in agent.client.post("/book", data={"count": 9}).json()
    assert "detail" in agent.client.post("/clear", json={"count": "x"}, headers=BROWSING).json()


def test_a_form_can_be_posted_to_a_json_model(agent):
    form = {"count": "2", "submit": "Hold"}
    assert agent.client.post("/rows/b", data=form).text == "2 in b"
    assert agent.client.post("/rows/b", data=form, files={"photo": b"x"}).text == "2 in b"
    assert agent.client.post("/rows/b", json={"seats": {"count": 2}}).text == "2 in b"
    assert agent.client.post("/rows/b", data=form, headers=CROSS_SITE).status_code == 403
    assert "<li>count: " in agent.client.post("/rows/b", data={"count": "x"}, headers=BROWSING).text
    assert agent.client.post("/rows/front", data=form).json() == "front 2"
    assert agent.client.post("/rows/b", data=form | {"pad": "x" * 10**6}).status_code == 422
    broken = {"Content-Type": "multipart/form-data"}
    assert agent.client.post("/rows/b", content=b"x", headers=broken).status_code == 422


def test_a_refusal_is_shown_as_text(agent):
    page = agent.client.post("/book", data={"count": 3}, headers=BROWSING)
    assert page.status_code == 409
    assert "Not &lt;three&gt;." in page.text


@pytest.mark.parametrize(("count", "said"), [(9, "4"), (3, "Not <three>.")])
def test_on_invalid_renders_the_page(agent, count, said):
    page = agent.client.post("/own", data={"count": count})
    assert page.status_code == 400
    assert page.text.startswith("/own: ")
    assert said in page.text


@pytest.mark.parametrize("count", [2, 9])
def test_when_refuses_whatever_the_input(agent, count):
    assert "staff" not in agent.tools()
    assert agent.client.post("/staff", data={"count": count}).status_code == 403
    call = agent.client.post("/staff", json={"count": count}, headers={"WebMCP": "call staff"})
    assert call.json()["reply"]["error"] == "forbidden"
    agent.client.cookies["staff"] = "1"
    assert agent.open("/").call("staff", count=2) == {"result": {"count": 2}}


def test_another_site_gets_no_page_of_ours(agent):
    assert agent.client.post("/own", data={"count": 9}, headers=CROSS_SITE).status_code == 403


def test_a_write_does_not_run_on_get(agent):
    assert agent.client.get("/clear").status_code == 405


def test_a_wrapped_operation_is_untouched_for_people(agent):
    response = agent.client.post("/old", data={"count": 2}, headers=BROWSING | CROSS_SITE)
    assert response.json() == agent.call("old", count=2)["result"] == {"count": 2}
    assert "detail" in agent.client.post("/old", data={}, headers=BROWSING).json()
    assert list(agent.call("old")["problems"]) == ["count"]


def test_a_router_may_change_after_the_first_request(agent):
    agent.router.get("/late")(lambda: None)
    assert agent.client.post("/book", data={"count": 2}, headers=CROSS_SITE).status_code == 403
    assert agent.call("book", count=2) == {"result": {"count": 2}}
