"""What is particular to Flask."""

import flask
import flask_login
import pytest
from flask.views import MethodView
from flask_caching import Cache
from flask_wtf.csrf import CSRFError, CSRFProtect
from pydantic import BaseModel
from werkzeug.middleware.proxy_fix import ProxyFix

from webmcp_surface import Refusal, agent_action, publish_state
from webmcp_surface.integrations.flask import WebMCP
from webmcp_surface.testing import AgentClient


def page(**_):
    publish_state("motto", "Hello")
    return flask.render_template_string("<body>{{ agent_surface() }}</body>")


@pytest.fixture
def app():
    app = flask.Flask(__name__)
    app.secret_key = "test"
    WebMCP(providers=[]).init_app(app)
    app.add_url_rule("/", view_func=page)
    return app


def visit(app, url="/"):
    return AgentClient(app.test_client()).open(url)


def test_config_that_is_loaded_after_set_up_counts(app):
    @app.get("/words")
    @agent_action(read_only=True)
    def words():
        """List words."""
        return ["word"] * 500

    app.config["WEBMCP_BUDGET"] = 100

    assert visit(app).call("words")["result"][-1].missing > 400


def test_flask_logins_page_means_login_required(app):
    manager = flask_login.LoginManager(app)
    manager.login_view = "enter"
    manager.user_loader(lambda user_id: None)
    app.config["USE_SESSION_FOR_NEXT"] = True
    app.add_url_rule("/auth/enter", "enter", page)

    @app.post("/leave")
    @agent_action
    @flask_login.login_required
    def leave():
        """Leave."""

    reply = visit(app).call("leave")

    assert (reply["error"], reply["url"]) == ("login_required", "/auth/enter")


def test_a_multipart_field_with_no_name_is_no_argument(app):
    @app.post("/double")
    @agent_action
    def double(number: int):
        """Double a number."""

    body = "--cut\r\nContent-Disposition: form-data\r\n\r\n1\r\n--cut--\r\n"
    kind = "multipart/form-data; boundary=cut"

    response = app.test_client().post("/double", data=body, content_type=kind)

    assert (response.status_code, "number: required" in response.text) == (422, True)


def test_a_view_cache_never_gives_a_reply_to_a_person(app):
    cache = Cache(app, config={"CACHE_TYPE": "SimpleCache"})
    app.add_url_rule("/cached", "cached", cache.cached()(page))

    @app.get("/rows")
    @cache.cached()
    @agent_action(read_only=True)
    def rows():
        """List rows."""
        return [1, 2]

    agent = visit(app, "/cached")

    assert agent.call("rows") == {"result": [1, 2]}
    assert agent.client.get("/rows").json == [1, 2]
    assert "State is unavailable" in agent.call("get_page_state")["message"]


def test_a_hook_cannot_make_a_reply_cacheable(app):
    @app.after_request
    def cache_everything(response):
        response.headers["Cache-Control"] = "public, max-age=60"
        return response

    @app.get("/rows")
    @agent_action(read_only=True)
    def rows():
        """List rows."""

    for url, kind in [("/rows", "call rows"), ("/", "state")]:
        assert (
            "no-store"
            in app.test_client().get(url, headers={"WebMCP": kind}).headers["Cache-Control"]
        )


def test_a_catch_all_error_handler_makes_no_success_and_hides_no_refusal(app):
    app.register_error_handler(Exception, lambda error: f"Sorry: {error}")

    @app.post("/fail")
    @agent_action
    def fail(politely: bool):
        """Fail."""
        raise Refusal("Closed.") if politely else RuntimeError("canary")

    assert visit(app).call("fail", politely=True)["message"] == "Closed."
    reply = visit(app).call("fail", politely=False)
    assert reply["error"] == "server_error"
    assert "canary" not in str(reply)


def test_a_preprocessor_may_take_a_path_parameter_away(app):
    shop = flask.Blueprint("shop", __name__, url_prefix="/<shop>")
    shop.url_value_preprocessor(lambda _, values: setattr(flask.g, "shop", values.pop("shop")))
    shop.add_url_rule("/", view_func=page)

    class Stock(MethodView):
        @agent_action(name="restock")
        def patch(self, item: int, count: int):
            """Restock."""
            return [flask.g.shop, item, count]

    shop.add_url_rule("/stock/<int(min=1):item>", view_func=Stock.as_view("stock"))
    app.register_blueprint(shop)

    assert visit(app, "/a b/").call("restock", item=2, count=3) == {"result": ["a b", 2, 3]}
    assert visit(app).call("restock", shop="c", item=2, count=3) == {"result": ["c", 2, 3]}


def test_a_rule_with_defaults_takes_its_default(app):
    @app.get("/users/", defaults={"number": 1})
    @app.get("/users/page/<int:number>")
    @agent_action(read_only=True)
    def users(number: int):
        """List users."""
        return number

    assert [visit(app).call("users", number=it)["result"] for it in (1, 2)] == [1, 2]


def test_a_float_in_the_path_may_be_whole(app):
    @app.get("/scale/<float:factor>")
    @agent_action(read_only=True)
    def scale(factor: float):
        """Scale."""
        return factor * 1.5

    assert visit(app).call("scale", factor=2) == {"result": 3}


def test_an_action_with_no_inputs_is_a_function_to_other_views(app):
    @app.post("/clear")
    @agent_action
    def clear():
        """Clear the cart."""
        return {"left": 0}

    app.add_url_rule("/logout", "logout", lambda: str(clear()["left"]))

    assert app.test_client().get("/logout").text == "0"
    assert app.test_client().get("/clear").status_code == 405


def test_a_stale_token_is_known_whatever_the_apps_handler_answers(app):
    CSRFProtect(app)
    app.register_error_handler(CSRFError, lambda error: flask.redirect("/"))
    app.post("/do")(agent_action(name="do", description="Do.")(lambda: None))

    headers = {"WebMCP": "call do", "X-CSRFToken": "stale"}
    assert app.test_client().post("/do", json={}, headers=headers).json["retry"] == "csrf"


def test_a_page_read_never_sends_a_permanent_session_back(app):
    client = app.test_client()
    with client.session_transaction() as session:
        session.permanent = True

    assert "Set-Cookie" in client.get("/").headers
    assert "Set-Cookie" not in client.get("/", headers={"WebMCP": "state"}).headers


class Public(BaseModel):
    name: str


def test_a_body_with_a_status_is_filtered_and_keeps_its_status(app):
    @app.post("/find")
    @agent_action
    def find(status: int) -> Public | tuple[Public, int]:
        """Find."""
        return {201: {"name": "a", "secret": 1}, 404: Public(name="nobody"), 204: None}[
            status
        ], status

    assert visit(app).call("find", status=201)["result"] == {"name": "a"}
    assert visit(app).call("find", status=404)["error"] == "not_found"
    assert not visit(app).call("find", status=204).get("isError")
    response = app.test_client().post("/find", json={"status": 201})
    assert (response.status_code, response.json) == (201, {"name": "a"})


def test_aborts_text_reaches_the_agent_and_debug_keeps_server_error(app, caplog):
    app.debug = True

    @app.post("/order")
    @agent_action
    def order(count: int):
        """Order."""
        return flask.abort(400, "Over the stock.") if count else 1 / count

    assert visit(app).call("order", count=9)["message"] == "Over the stock."
    assert visit(app).call("order", count=0)["error"] == "server_error"
    assert "ZeroDivisionError" in caplog.text


def test_text_is_data_and_a_rendered_template_is_a_page(app):
    @app.post("/echo")
    @agent_action
    def echo(text: str, rendered: bool = False):
        """Echo."""
        return flask.render_template_string("<p>{{ text }}</p>", text=text) if rendered else text

    client = app.test_client()

    assert client.post("/echo", json={"text": "<script>"}).mimetype == "application/json"
    assert client.post("/echo", json={"text": "<", "rendered": True}).text == "<p>&lt;</p>"


def test_urls_follow_a_proxys_prefix(app):
    app.add_url_rule(
        "/do", view_func=agent_action(name="do", description="Do.")(lambda: None), methods=["POST"]
    )
    app.wsgi_app = ProxyFix(app.wsgi_app, x_prefix=1)

    html = app.test_client().get("/", headers={"X-Forwarded-Prefix": "/sh<op"}).text

    assert '"url":"/sh%3Cop/do"' in html
    assert 'src="/sh%3Cop/_webmcp/' in html


def test_a_page_rendered_outside_a_request_has_no_tag(app):
    with app.app_context():
        assert flask.render_template_string("a{{ agent_surface() }}b") == "ab"


def test_the_command_lists_actions_or_their_mistakes(app):
    @app.delete("/notes/<int:note_id>")
    @agent_action(destructive=True, confirm="Delete it?")
    def delete_note(note_id):
        """Delete a note."""

    row = app.test_cli_runner().invoke(args=["webmcp"]).output.splitlines()[1].split()
    assert row[:5] == ["delete_note", "DELETE", "/notes/{note_id}", "consequential", "confirm"]

    other = flask.Flask(__name__)
    WebMCP(other, inject=["nowhere"])
    result = other.test_cli_runner().invoke(args=["webmcp"])
    assert (result.exit_code, "'nowhere'" in result.output) == (1, True)
