"""An app on the SDK with one slow view, and a copy under /locked that forbids the profiler."""

import time

from jinja2 import DictLoader, Environment
from pydantic import EmailStr
from starlette.applications import Starlette
from starlette.routing import Mount, Route
from starlette.templating import Jinja2Templates

from webmcp_surface import agent_action
from webmcp_surface.integrations.starlette import WebMCP

PAGE = '<!doctype html><title>Shop</title>{{ agent_surface(nonce="n") }}<h1>Shop</h1>'
POLICY = (
    "default-src 'none'; script-src 'nonce-n'; connect-src 'self'; "
    "require-trusted-types-for 'script'"
)


@agent_action(read_only=True)
def slow_report(request):
    """Sum up the year."""
    time.sleep(0.2)
    return {"city": "札幌", "total": 12345}


@agent_action(read_only=True)
def find_customer(request, email: EmailStr):
    """Look a customer up."""
    return {"email": email}


def build(**settings):
    environment = Environment(loader=DictLoader({"page.html": PAGE}), autoescape=True)
    templates = Jinja2Templates(env=environment)

    def home(request):
        headers = {"Content-Security-Policy": POLICY}
        return templates.TemplateResponse(request, "page.html", headers=headers)

    routes = [Route("/", home), Route("/report", slow_report), Route("/customer", find_customer)]
    shop = Starlette(routes=routes)
    WebMCP(shop, templates, **settings)
    return shop


app = Starlette(
    routes=[Mount("/locked", build(profiler=False)), Mount("/open", build(server_timing=True))]
)
