"""Starlette and FastAPI: `WebMCP(app, templates)`."""

from typing import Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.types import ASGIApp

from webmcp_surface.errors import DeclarationError
from webmcp_surface.exchange import Exchange, current
from webmcp_surface.integrations._shared import jinja_tag
from webmcp_surface.integrations.starlette.middleware import InnerLayer, OuterLayer
from webmcp_surface.integrations.starlette.routing import RouteTable
from webmcp_surface.settings import Settings
from webmcp_surface.state import claim_site
from webmcp_surface.surface import Surface

__all__ = ["WebMCP", "agent_surface"]


def _exchange_for(request: Any) -> Exchange | None:
    exchange = current.get()
    if exchange is not None and hasattr(request, "scope"):
        exchange.request = request
    return exchange


agent_surface = jinja_tag(_exchange_for)


class WebMCP:
    """Publish the app's actions and state. Routes and middleware may be added before or after.

    `templates` is a `Jinja2Templates` or a Jinja2 environment, and gains the `agent_surface` tag.
    """

    def __init__(self, app: Starlette, templates: Any = None, **settings: Any) -> None:
        if app.middleware_stack is not None or hasattr(app.state, "webmcp"):
            raise DeclarationError("Call WebMCP(app) once, before the app starts.")
        routes = RouteTable(app)
        checked = Settings.read(settings)
        self.surface = Surface(
            lambda: checked, routes.walk, site=claim_site(), is_debug=lambda: app.debug
        )
        app.state.webmcp = self
        if templates is not None:
            getattr(templates, "env", templates).globals["agent_surface"] = agent_surface
        build_stack = app.build_middleware_stack

        def build_wrapped_stack() -> ASGIApp:
            # A mount's own middleware may compress a page, and drop its template's context.
            for router in routes.mounted_routers() if checked.inject else ():
                if not isinstance(router.middleware_stack, InnerLayer):
                    router.middleware_stack = InnerLayer(router.middleware_stack, concludes=False)
            own = app.user_middleware
            inner = [Middleware(InnerLayer)] if own else []
            app.user_middleware = [*own, *inner, *routes.fastapi_layers()]
            try:
                return OuterLayer(build_stack(), self.surface, routes, has_inner_layer=bool(own))
            finally:
                app.user_middleware = own

        app.build_middleware_stack = build_wrapped_stack  # type: ignore[method-assign]
