from jinja2 import DictLoader, Environment
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.templating import Jinja2Templates
from starlette.testclient import TestClient

from webmcp_surface import agent_action
from webmcp_surface.integrations.starlette import WebMCP
from webmcp_surface.testing import AgentClient

BROWSING = {"Accept": "text/html", "Referer": "http://testserver/?tab=2"}
CROSS_SITE = {"Sec-Fetch-Site": "cross-site", "Origin": "https://example.com"}


def templates_of(**pages):
    return Jinja2Templates(env=Environment(loader=DictLoader(pages), autoescape=True))


def publish(app, **settings):
    """Set the app up, with a page at / that has the tag."""
    templates = templates_of(page="<body>{{ agent_surface() }}</body>")

    def page(request: Request) -> HTMLResponse:
        return templates.TemplateResponse(request, "page")

    app.add_route("/", page, include_in_schema=False)
    WebMCP(app, templates, **{"providers": [], **settings})
    return app


def client_of(app, **options):
    return TestClient(app, follow_redirects=False, raise_server_exceptions=False, **options)


def agent_on(app, url="/", **options):
    return AgentClient(client_of(app, **options)).open(url)


def one_tool(view, middleware=(), **route):
    # Imported here, as one test needs this module without FastAPI.
    from fastapi import FastAPI

    app = FastAPI(middleware=middleware)
    app.post("/tool", **route)(agent_action(name="tool", description="A tool.")(view))
    return agent_on(publish(app))


def properties(agent, tool):
    return agent.tools()[tool]["inputSchema"].get("properties", {})


def copying_scope(app):
    """Middleware that hides what the router adds to the scope, and the app inside it."""

    async def call(scope, receive, send):
        await app(dict(scope), receive, send)

    return call
