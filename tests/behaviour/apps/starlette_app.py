import jinja2
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    StreamingResponse,
)
from starlette.routing import Mount, Route
from starlette.templating import Jinja2Templates

from tests.behaviour.apps import site
from tests.behaviour.apps.kit import Kit
from webmcp_surface.integrations.starlette import WebMCP

# A template's name is its source.
templates = Jinja2Templates(
    env=jinja2.Environment(loader=jinja2.FunctionLoader(str), autoescape=True)
)


class StarletteKit(Kit):
    html = staticmethod(HTMLResponse)
    json = staticmethod(JSONResponse)
    text = staticmethod(PlainTextResponse)

    def view(self, function):
        def call(request, **kwargs):
            return function(request, **{**request.path_params, **kwargs})

        return site.with_signature(function, list, call)

    def page(self, request, source, **context):
        context["flashes"] = lambda: request.session.pop("flashes", [])
        return templates.TemplateResponse(request, self.layout(source), context)

    def streamed_page(self, request, source, **context):
        chunks = templates.get_template(self.layout(source)).generate(request=request, **context)
        return StreamingResponse(chunks, media_type="text/html")

    def redirect(self, url):
        return RedirectResponse(url, 303)

    def session(self, request):
        return request.session

    def query(self, request):
        return request.query_params

    def flash(self, request, level, text):
        request.session["flashes"] = [*request.session.get("flashes", []), text]

    def raise_not_found(self):
        raise HTTPException(404)

    def login_required(self, view):
        return self.guard(view, lambda request: request.session.get("user"))


def guard_under(prefix):
    async def dispatch(request, call_next):
        if prefix in request.url.path and not request.session.get("user"):
            return RedirectResponse("/login", 303)
        return await call_next(request)

    return Middleware(BaseHTTPMiddleware, dispatch=dispatch)


MIDDLEWARE = [
    Middleware(GZipMiddleware, minimum_size=100),
    Middleware(SessionMiddleware, secret_key="test"),
    guard_under("/zone/"),
]


def create_app():
    routes, grouped = [], []
    for path, methods, view in site.declare(StarletteKit()):
        into = grouped if path.startswith("/group/") else routes
        into.append(Route(path.removeprefix("/group"), view, methods=methods))
    routes.append(Mount("/group", routes=grouped, middleware=[guard_under("/")]))
    app = Starlette(routes=routes, middleware=MIDDLEWARE)
    WebMCP(app, templates, **site.SETTINGS)
    site.watch_log("uvicorn.error")
    return app
