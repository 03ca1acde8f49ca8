import sys

import jinja2
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.templating import Jinja2Templates

from webmcp_surface import agent_action
from webmcp_surface.integrations.starlette import WebMCP

templates = Jinja2Templates(env=jinja2.Environment(loader=jinja2.FunctionLoader(str)))


def home(request):
    return templates.TemplateResponse(request, "<!doctype html>{{ agent_surface() }}")


@agent_action
def count_to(request, last: int):
    """Count from one."""
    return list(range(1, last + 1))


app = Starlette(routes=[Route("/", home), Route("/count", count_to, methods=["POST"])])
WebMCP(app, templates)
uvicorn.run(app, port=int(sys.argv[1]))
