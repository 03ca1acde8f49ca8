"""One app's tools and providers, found on its routes once, and the part that each page has."""

import functools
import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from webmcp_surface import state
from webmcp_surface.actions import DECORATED_AS, Action
from webmcp_surface.boundaries import AgentBoundary, find_boundary
from webmcp_surface.errors import DeclarationError, DeclarationWarning, raise_mistakes
from webmcp_surface.replay import ReplayStore, open_store
from webmcp_surface.routes import Route, actions_on, leads_to
from webmcp_surface.settings import Settings
from webmcp_surface.sites import Site
from webmcp_surface.tools import Tool, inert_json, pick_method

# Lighthouse's limit. Some hosts switch off a page with many more.
_ADVISED_TOOL_COUNT = 40
_ADVISED_SCHEMA_BYTES = 60_000


class Scope(NamedTuple):
    """What a tag that names some boundaries puts on its page."""

    tools: Sequence[Tool]
    providers: Sequence[state.Provider]
    unconditional_tools: Sequence[Tool]
    path_names: frozenset[str]
    has_untrusted_state: bool


class Surface:
    leads_to = staticmethod(leads_to)

    def __init__(
        self,
        settings: Callable[[], Settings],
        routes: Callable[[], Iterable[Route]],
        *,
        site: Site | None = None,
        store: ReplayStore | None = None,
        trusted_origins: Sequence[str] = (),
        is_debug: Callable[[], bool],
        has_csrf_check: Callable[[], bool] = bool,
    ) -> None:
        # Everything is read on first use, when the app is whole and its configuration loaded.
        self._settings = settings
        self._store = store
        self._framework_origins = trusted_origins
        self._routes = routes
        self._site = site
        self._is_debug = is_debug
        self._has_csrf_check = has_csrf_check
        self._scopes: dict[tuple[object, ...], Scope] = {}

    @functools.cached_property
    def settings(self) -> Settings:
        return self._settings()

    @functools.cached_property
    def store(self) -> ReplayStore:
        return self._store or open_store(self.settings.replay_store)

    @functools.cached_property
    def trusted_origins(self) -> Sequence[str]:
        return (*self.settings.trusted_origins, *self._framework_origins)

    @functools.cached_property
    def is_timed(self) -> bool:
        timing = self.settings.server_timing
        return self._is_debug() if timing is None else timing

    @functools.cached_property
    def manifest_flags(self) -> str:
        """The manifest's keys that are the same on every page."""
        settings = self.settings
        needs_token = settings.csrf_headers is not None or self._has_csrf_check()
        flags = (
            (needs_token, ',"csrf":true'),
            (not settings.dock, ',"dock":false'),
            (not settings.profiler, ',"profiler":false'),
        )
        return "".join(text for applies, text in flags if applies)

    @functools.cached_property
    def tools(self) -> dict[str, Tool]:
        routes = list(self._routes())
        self._check_settings({route.name for route in routes})
        tools: dict[str, Tool] = {}
        routed = _best_routes(routes)
        _check_decorator_order(routes, routed)
        for action, (route, method) in routed.items():
            if rival := tools.get(action.name):
                raise DeclarationError(
                    f"{rival.action.culprit} ({rival.route.url}) and {action.culprit} "
                    f"({route.url}) are both published as {action.name!r}. "
                    "Give one another name=..., or put it in an AgentBoundary."
                )
            tools[action.name] = Tool(action, route, method, self.settings)
        return tools

    def providers(self) -> list[state.Provider]:
        sites = [tool.action.site for tool in self.tools.values()]
        return state.providers_for(self._site, sites, self.settings.providers)

    def check(self) -> None:
        """Raise DeclarationError for a mistake that only the whole app shows."""
        self.scope(())
        for name in self.settings.inject:
            self.scope(tuple(self.settings.injected_boundaries(name) or ()))

    def injected_boundaries(self, view: object) -> Sequence[str] | None:
        """For a framework that tells which view it routed to, but not the route's name."""
        return next((boundaries for it, boundaries in self._injected if it == view), None)

    @functools.cached_property
    def _injected(self) -> list[tuple[object, Sequence[str]]]:
        named = (
            (route.view, self.settings.injected_boundaries(route.name)) for route in self._routes()
        )
        return [(view, boundaries) for view, boundaries in named if boundaries is not None]

    def _check_settings(self, route_names: Collection[str | None]) -> None:
        _ = self.store
        raise_mistakes(
            "This app",
            [
                f"`inject` names the route {name!r}, which the app does not have. "
                "Use the name that reverses to its URL."
                for name in self.settings.inject
                if name not in route_names
            ],
        )

    def scope(self, boundaries: tuple[AgentBoundary | str, ...]) -> Scope:
        # A provider's module may be imported after the first request.
        key = (len(state.declared), *boundaries)
        if key not in self._scopes:
            self._scopes[key] = self._build_scope(boundaries)
        return self._scopes[key]

    def _build_scope(self, names: tuple[AgentBoundary | str, ...]) -> Scope:
        culprit = f"The tag agent_surface({', '.join(map(repr, names))})"
        mistakes: list[str] = []
        named = [found for name in names if (found := find_boundary(name, mistakes))]
        raise_mistakes(culprit, mistakes)

        def is_on_page(boundary: AgentBoundary | None) -> bool:
            return boundary is None or any(map(boundary.is_within, named))

        tools = [tool for tool in self.tools.values() if is_on_page(tool.action.boundary)]
        providers = [provider for provider in self.providers() if is_on_page(provider.boundary)]
        weight = sum(len(inert_json(tool.input_schema)) for tool in tools)
        if len(tools) > _ADVISED_TOOL_COUNT or weight > _ADVISED_SCHEMA_BYTES:
            warnings.warn(
                f"{culprit} has {len(tools)} tools and {weight} bytes of schema; hosts may drop "
                f"over {_ADVISED_TOOL_COUNT} or {_ADVISED_SCHEMA_BYTES}. Use boundaries.",
                DeclarationWarning,
                stacklevel=2,
            )
        return Scope(
            tools,
            providers,
            [tool for tool in tools if not tool.action.conditions],
            frozenset(name for tool in tools for name in tool.route.params).union(
                *(provider.signature.names for provider in providers)
            ),
            any(provider.untrusted for provider in providers),
        )


def _check_decorator_order(routes: Iterable[Route], routed: Collection[Action]) -> None:
    for route in routes:
        action = getattr(route.view, DECORATED_AS, None)
        if action is not None and action not in routed:
            why = f"{route.url} leads past it. Put @agent_action below the route's decorator."
            raise_mistakes(action.culprit, [why])


def _best_routes(routes: Iterable[Route]) -> dict[Action, tuple[Route, str | None]]:
    """For a view on several routes: the first that can be called and has the most parameters."""
    best: dict[Action, tuple[Route, str | None]] = {}

    def merit(choice: tuple[Route, str | None]) -> tuple[bool, int]:
        route, method = choice
        return method is not None and not route.mistake, len(route.params)

    for route in routes:
        for action, methods in actions_on(route.view):
            choice = route, pick_method(action, methods or route.methods)
            if action not in best or merit(choice) > merit(best[action]):
                best[action] = choice
    return best
