"""A developer's mistake fails early, and names the view and the repair."""

import socket

import flask
import pytest
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.testclient import TestClient

from webmcp_surface import (
    AgentBoundary,
    DeclarationError,
    DeclarationWarning,
    agent_action,
    agent_state,
)
from webmcp_surface.integrations import starlette
from webmcp_surface.integrations.flask import WebMCP
from webmcp_surface.testing import AgentClient


def documented(name="create"):
    def view():
        """Do it."""

    view.__name__ = name
    return view


def flask_site(*views, tag="agent_surface()", methods=("POST",), **settings):
    app = flask.Flask(__name__)
    app.testing = True
    WebMCP(app, **{"providers": [], **settings})
    app.add_url_rule("/", "home", lambda: flask.render_template_string(f"{{{{ {tag} }}}}"))
    for number, view in enumerate(views):
        app.add_url_rule(f"/{number}", str(number), view, methods=methods)
    return AgentClient(app.test_client())


@pytest.mark.parametrize("name", ["cart.add", "größe", "a" * 65, "1st", "", "get_page_state"])
def test_a_name_that_a_provider_would_refuse(name):
    with pytest.raises(DeclarationError, match=r"(?s)documented.*name=\.\.\."):
        agent_action(name=name)(documented())


def test_a_long_name_warns_at_its_declaration():
    with pytest.warns(DeclarationWarning, match="over the 30 characters") as caught:
        agent_action(documented("a" * 31))
    assert caught[0].filename == __file__


def test_all_of_a_views_mistakes_come_together():
    def send(connection: socket.socket): ...

    with pytest.raises(DeclarationError) as error:
        agent_action(boundary="nowhere", budget=5, readonly=True, when=True)(send)

    for words in (
        "send",
        "docstring",
        "`connection`",
        "'nowhere'",
        "at least 100",
        "'readonly'",
        "`when`",
    ):
        assert words in str(error.value)


def test_a_name_passed_without_its_keyword():
    with pytest.raises(DeclarationError, match="name='add'"):
        agent_action("add")


def test_two_views_with_one_name():
    with pytest.raises(
        DeclarationError, match=r"\(/0\) and .* \(/1\) are both published as 'create'"
    ):
        flask_site(agent_action(documented()), agent_action(documented())).open("/")


def test_a_write_on_a_route_that_takes_only_get():
    with pytest.raises(DeclarationError, match="Let the route take POST, or declare read_only"):
        flask_site(agent_action(documented()), methods=["GET"]).open("/")


def test_the_decorator_above_the_routes():
    view = documented()
    agent_action(view)

    with pytest.raises(DeclarationError, match="below the route's decorator"):
        flask_site(view).open("/")


def test_a_parameter_with_no_type():
    @agent_action
    def rename(title):
        """Rename it."""

    with pytest.raises(DeclarationError, match="'title' has no type"):
        flask_site(rename).open("/")


def test_a_type_that_is_never_defined():
    @agent_action
    def rename(title: "Title"):  # noqa: F821
        """Rename it."""

    with pytest.raises(DeclarationError, match=r"(?s)rename.*'Title' is not defined"):
        flask_site(rename).open("/")


def test_a_return_type_is_never_skipped():
    @agent_action
    def later() -> "Public | werkzeug.Response":  # noqa: F821
        """Its model is defined further down."""
        return {"name": "a", "secret": 1}

    class Public(BaseModel):
        name: str

    @agent_action
    def never() -> "UserResponse":  # noqa: F821
        """Its model is imported only for type checking."""

    @agent_state
    def user() -> "Iterable[UserResponse]": ...  # noqa: F821

    assert flask_site(later).open("/").call("later") == {"result": {"name": "a"}}
    with pytest.raises(DeclarationError, match=r"(?s)never.*'UserResponse' is not defined"):
        flask_site(never).open("/")
    with pytest.raises(DeclarationError, match=r"(?s)user.*'UserResponse' is not defined"):
        flask_site(providers=[user]).open("/")


def test_a_tag_that_names_an_unknown_boundary_or_parameter():
    AgentBoundary("checkout")
    with pytest.raises(DeclarationError, match="Did you mean 'checkout'"):
        flask_site(tag="agent_surface('chekout')").open("/")
    with pytest.raises(DeclarationError, match="binds order_id"):
        flask_site(tag="agent_surface(order_id=1)").open("/")


@pytest.mark.parametrize("value", ["a/b", "..", ""])
def test_a_bound_value_that_fits_no_url_hides_the_tool_and_spares_the_page(value, caplog):
    agent = flask_site(agent_action(documented()), tag=f"agent_surface(shelf={value!r})")
    rename = agent_action(documented("rename"))
    agent.client.application.add_url_rule("/shelves/<shelf>", view_func=rename, methods=["POST"])

    assert list(agent.open("/").tools()) == ["create", "get_page_state"]
    assert f"binds shelf to {value!r}" in caplog.text


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"budgett": 500}, "Did you mean budget"),
        ({"budget": "500"}, "whole number"),
        ({"trusted_origins": ["example.com"]}, "list of origins"),
        ({"trusted_origins": "https://example.com"}, "list of origins"),
        ({"trusted_origins": None}, "list of origins"),
        ({"profiler": "false"}, "True or False"),
        ({"csrf_headers": {"X-Token": "a"}}, "function of the request"),
        ({"providers": documented()}, "list of @agent_state"),
        ({"inject": None}, "list of route names"),
        ({"inject": "home"}, "list of route names"),
        ({"inject": ["hom"]}, "'hom', which the app does not have"),
        ({"replay_store": "memcached://cache"}, "redis://"),
        ({"providers": [documented()]}, "Add @agent_state"),
    ],
)
def test_a_bad_setting(settings, words):
    with pytest.raises(DeclarationError, match=words):
        flask_site(**settings).open("/")


def test_starlette_refuses_to_start():
    @agent_action
    def add(item: str):
        """Add it."""

    app = Starlette(routes=[Route("/add", add, methods=["POST"])])
    starlette.WebMCP(app, providers=[])

    with (
        pytest.raises(DeclarationError, match="first parameter must be the request"),
        TestClient(app),
    ):
        pass


def test_too_many_tools_on_one_page_warns():
    views = [agent_action(documented(f"tool_{number}")) for number in range(130)]
    with pytest.warns(DeclarationWarning, match="130 tools"):
        assert len(flask_site(*views).open("/").tools()) == 131


def make_app(owner):
    def init_extensions():
        WebMCP(app)

    def register_state():
        agent_state("owner")(lambda: owner)

    app = flask.Flask(__name__)
    init_extensions()
    register_state()
    app.add_url_rule("/", "home", lambda: flask.render_template_string("{{ agent_surface() }}"))
    app.add_url_rule("/do", view_func=agent_action(documented(f"do_{owner}")), methods=["POST"])
    return app


def test_two_apps_from_one_factory_keep_their_surfaces_apart():
    apps = {owner: make_app(owner) for owner in ("first", "second")}

    for owner, app in apps.items():
        agent = AgentClient(app.test_client()).open("/")
        assert agent.state()["owner"] == owner
        assert set(agent.tools()) == {f"do_{owner}", "get_page_state"}


def test_two_providers_with_one_key():
    WebMCP(flask.Flask("claims these providers"))

    @agent_state("total")
    def net(): ...

    @agent_state("total")
    def gross(): ...

    with pytest.raises(
        DeclarationError, match=r"net and .*gross both provide the state key 'total'"
    ):
        flask_site(providers=[net, gross]).open("/")


def test_a_second_tool_on_a_typed_view_keeps_its_condition():
    @agent_action(when=lambda request: False)
    def refund(amount: int):
        """Refund."""

    agent = flask_site(agent_action(refund, name="repay")).open("/")

    assert set(agent.tools()) == {"get_page_state"}
    assert agent.client.post("/0", json={"amount": 1}).status_code == 403


def test_a_view_is_still_a_function():
    @agent_action
    def double(number: int):
        """Double it."""
        return number * 2

    @agent_action
    def quadruple(number: int):
        """Double it twice."""
        return double(number=double(number))

    agent = flask_site(quadruple, lambda: str(double(4) + double(number=1))).open("/")

    assert double(2) == 4
    assert agent.call("quadruple", number=3) == {"result": 12}
    assert agent.client.post("/1").text == "10"
