"""`AgentClient` words an answer that is not the SDK's exactly as the page's script does."""

import flask
import pytest

from webmcp_surface import agent_action
from webmcp_surface.integrations.flask import WebMCP
from webmcp_surface.testing import AgentClient

STATUSES = [200, 302, 400, 401, 402, 403, 404, 410, 413, 414, 429, 431, 500, 502, 503, 504]


def site_behind_a_failing_proxy(answer):
    app = flask.Flask(__name__)
    WebMCP(app, providers=[])
    app.add_url_rule("/", "home", lambda: flask.render_template_string("{{ agent_surface() }}"))
    for name in ("read", "write"):
        action = agent_action(name=name, description=name, read_only=name == "read")(lambda: None)
        app.add_url_rule(f"/{name}", name, action, methods=["GET", "POST"])
    inner = app.wsgi_app

    def proxy(environ, start_response):
        is_call = environ.get("HTTP_WEBMCP", "").startswith("call")
        return (answer() if is_call else inner)(environ, start_response)

    app.wsgi_app = proxy
    return app


@pytest.mark.parametrize("tool", ["read", "write"])
def test_a_proxys_answers(tab, tool):
    def answer():
        headers = {302: {"Location": "/login"}, 429: {"Retry-After": "7"}}.get(status)
        return flask.Response("<h1>Proxy</h1>", status, headers)

    def forward(route):
        request = route.request
        path = request.url.removeprefix("http://localhost")
        response = client.open(path, method=request.method, headers=request.headers)
        route.fulfill(
            status=response.status_code, headers=dict(response.headers), body=response.data
        )

    client = site_behind_a_failing_proxy(answer).test_client()
    tab.page.route("**/*", forward)
    tab.open("http://localhost/")
    agent = AgentClient(client).open("/")

    for status in STATUSES:
        tab.call("get_page_state")
        assert tab.call(tool) == agent.call(tool), status
