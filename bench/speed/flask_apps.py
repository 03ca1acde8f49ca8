"""The reference shop on Flask, bare and with us."""

from typing import Any

import flask

from bench import shop
from bench.speed.crowds import extra_actions
from webmcp_surface import agent_action
from webmcp_surface.integrations.flask import WebMCP


def hello() -> str:
    return "<p>Hello</p>"


def bare() -> flask.Flask:
    app = flask.Flask(__name__)
    app.add_url_rule("/hello", view_func=hello)

    @app.post("/cart")
    def add() -> Any:
        return flask.request.get_json()

    return app


def ours(actions: int = 10, routes: int = 0) -> flask.Flask:
    app = flask.Flask(__name__)
    WebMCP(app, providers=[])
    app.add_url_rule("/hello", view_func=hello)
    tagged = app.jinja_env.from_string("<p>Hello</p>{{ agent_surface() }}")
    untagged = app.jinja_env.from_string("<p>Hello</p>")
    app.add_url_rule("/tagged", "tagged", lambda: flask.render_template(tagged))
    app.add_url_rule("/untagged", "untagged", lambda: flask.render_template(untagged))

    @app.post("/cart")
    @agent_action(description=shop.ADD)
    def add_to_cart(line: shop.Line) -> Any:
        return {"product_id": line.product_id, "quantity": line.quantity}

    for name, view in extra_actions(9, actions - 10, takes_request=False):
        app.add_url_rule(f"/{name}", name, view, methods=["POST"])
    for number in range(routes):
        app.add_url_rule(f"/page{number}", f"page{number}", hello)
    return app
