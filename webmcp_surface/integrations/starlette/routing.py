"""Starlette's routes, through mounts and routers."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from starlette.applications import Starlette
from starlette.routing import Host, Mount, compile_path

from webmcp_surface.routes import PathParam, Route

_ON_ANOTHER_HOST = "It is under a Host route. Give that host's own app its WebMCP(app)."


class RouteTable:
    def __init__(self, app: Starlette) -> None:
        self._app = app
        self._foreign: list[re.Pattern[str]] = []

    def walk(self) -> Iterator[Route]:
        return self._walk(self._app.routes, "", "", None)

    @functools.cached_property
    def foreign_mounts(self) -> list[re.Pattern[str]]:
        """Paths of mounted apps that have their own WebMCP, or are not Starlette's."""
        self._foreign = []
        for _ in self.walk():
            pass
        return list(self._foreign)

    def _walk(
        self, routes: Iterable[Any], prefix: str, namespace: str, mistake: str | None
    ) -> Iterator[Route]:
        for route in routes:
            if isinstance(route, Mount | Host):
                path = prefix + getattr(route, "path", "")
                inner = _routes_of(route.app)
                if inner is None:
                    if isinstance(route, Mount) and (path or _has_own_surface(route.app)):
                        self._foreign.append(compile_path(path + "/{webmcp_rest:path}")[0])
                    continue
                names = f"{namespace}{route.name}:" if route.name else namespace
                why = _ON_ANOTHER_HOST if isinstance(route, Host) else mistake
                yield from self._walk(inner, path, names, why)
            elif hasattr(route, "methods"):
                _, url, convertors = compile_path(prefix + route.path)
                params = {
                    name: PathParam.of(convertor, convertor.regex, convertor.to_string)
                    for name, convertor in convertors.items()
                }
                name = namespace + route.name
                yield Route(route.endpoint, url, name, route.methods, params, mistake=mistake)


def _unwrapped(app: Any) -> Any:
    """The app inside any ASGI middleware."""
    while not hasattr(app, "routes") and hasattr(app, "app"):
        app = app.app
    return app


def _has_own_surface(app: Any) -> bool:
    return hasattr(getattr(_unwrapped(app), "state", None), "webmcp")


def _routes_of(app: Any) -> Iterable[Any] | None:
    return None if _has_own_surface(app) else getattr(_unwrapped(app), "routes", None)
