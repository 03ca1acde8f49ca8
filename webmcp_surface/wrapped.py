"""The doorway of an existing view, which keeps its own handling of people."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from webmcp_surface.doorways import Args, Doorway, Kwargs, TypedDoorway
from webmcp_surface.errors import CallError
from webmcp_surface.exchange import Answer, Exchange

if TYPE_CHECKING:
    from webmcp_surface.actions import Action
    from webmcp_surface.routes import Route
    from webmcp_surface.settings import Settings


class WrappedDoorway(Doorway):
    """A view that turns out to need arguments beyond its path's is served as a typed one."""

    def __init__(self, action: Action) -> None:
        super().__init__(action)
        self._typed = TypedDoorway(action)

    def _needs_arguments(self, path: Mapping[str, Any] | set[str]) -> bool:
        return any(parameter.name not in path for parameter in self.action.signature.inputs)

    def mistakes(self, route: Route) -> list[str]:
        typed = self._needs_arguments({*route.params, *route.extras})
        return self._typed.mistakes(route) if typed else []

    def schema(self, route: Route, bound: frozenset[str], settings: Settings) -> dict[str, Any]:
        return self._typed.schema(route, bound, settings)

    async def serve_person(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        if self._needs_arguments(exchange.enter_view(args, kwargs)):
            return await self._typed.serve_person(exchange, args, kwargs)
        return await self.run_view(args, kwargs)

    async def serve_agent(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        return await self._typed.serve_agent(exchange, args, kwargs)

    def judge(self, exchange: Exchange, response: Answer) -> None:
        for message in exchange.messages():
            if message["level"] in ("error", "danger"):
                raise CallError(message["text"])
