"""Starlette's routes, through mounts and routers. FastAPI is imported only if they lead to it."""

import functools
import re
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any, NamedTuple

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Host, Mount, Router, compile_path

from webmcp_surface.routes import PathParam, Route

_ON_ANOTHER_HOST = "It is under a Host route. Give that host's own app its WebMCP(app)."


class _Claim(NamedTuple):
    """The requests that a route or a mount takes, unless an earlier one does."""

    pattern: re.Pattern[str]
    # None for a mounted app that has its own WebMCP, or is not Starlette's.
    route: Route | None


class RouteTable:
    def __init__(self, app: Starlette) -> None:
        self._app = app
        self._fastapi: ModuleType | None = None

    def walk(self) -> list[Route]:
        return [it.route for it in self._walk(self._app) if isinstance(it, _Claim) and it.route]

    def mounted_routers(self) -> list[Any]:
        return [it for it in self._walk(self._app) if isinstance(it, Router)]

    @functools.cached_property
    def _claims(self) -> list[_Claim]:
        return [it for it in self._walk(self._app) if isinstance(it, _Claim)]

    def fastapi_layers(self) -> list[Middleware]:
        """Set up any FastAPI in the app, and give the middleware that it needs."""
        self.walk()
        return [Middleware(self._fastapi.OperationLayer, self.route_for)] if self._fastapi else []

    @functools.cached_property
    def foreign_mounts(self) -> list[re.Pattern[str]]:
        return [claim.pattern for claim in self._claims if claim.route is None]

    def is_foreign(self, path: str, method: str) -> bool:
        is_under_one = any(mount.match(path) for mount in self.foreign_mounts)
        return is_under_one and self.route_for(path, method) is None

    def route_for(self, path: str, method: str) -> Route | None:
        for pattern, route in self._claims:
            if route and (route.mistake or (route.methods and method not in route.methods)):
                continue
            if pattern.match(path):
                return route
        return None

    def _fastapi_for(self, thing: object) -> ModuleType | None:
        if not any(base.__module__.startswith("fastapi.") for base in type(thing).__mro__):
            return None
        from webmcp_surface.integrations.starlette import fastapi_setup

        self._fastapi = fastapi_setup
        return fastapi_setup

    def _routes_of(self, app: Any) -> Iterable[Any]:
        if fastapi := self._fastapi_for(app):
            fastapi.add_handlers(app)
        for route in app.routes:
            fastapi = self._fastapi_for(route)
            yield from fastapi.flattened(route) if fastapi else [route]

    def _walk(
        self, app: Any, prefix: str = "", namespace: str = "", mistake: str | None = None
    ) -> Iterator[_Claim | Router]:
        for route in self._routes_of(app):
            original = getattr(route, "original_route", route)
            template = prefix + (getattr(route, "path", None) or "")
            if isinstance(original, Mount | Host):
                inner = _mounted_app(route)
                has_surface = hasattr(getattr(inner, "state", None), "webmcp")
                if hasattr(inner, "routes") and not has_surface:
                    names = f"{namespace}{route.name}:" if route.name else namespace
                    why = _ON_ANOTHER_HOST if isinstance(original, Host) else mistake
                    yield getattr(inner, "router", inner)
                    yield from self._walk(inner, template, names, why)
                elif isinstance(original, Mount) and (template or has_surface):
                    pattern = compile_path(template + "/{webmcp_rest:path}")[0]
                    yield _Claim(pattern, None)
            elif hasattr(original, "methods"):
                pattern, url, convertors = compile_path(template)
                params = {
                    name: PathParam.of(convertor, convertor.regex, convertor.to_string)
                    for name, convertor in convertors.items()
                }
                name = namespace + route.name
                found = Route(route.endpoint, url, name, route.methods, params, mistake=mistake)
                fastapi = self._fastapi_for(original)
                yield _Claim(pattern, fastapi.adopt(found, route, template) if fastapi else found)


def _mounted_app(route: Any) -> Any:
    """The app inside any ASGI middleware."""
    # `Mount(middleware=...)` takes plain functions too, which have no `app` to follow.
    app = getattr(route, "_base_app", route.app)
    while not hasattr(app, "routes") and hasattr(app, "app"):
        app = app.app
    return app
