"""A Starlette request in the core's terms."""

import copy
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar

import anyio.from_thread
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Scope

from webmcp_surface.envelopes import HEADERS
from webmcp_surface.exchange import Answer, Exchange, Pairs
from webmcp_surface.integrations.starlette.routing import RouteTable
from webmcp_surface.surface import Surface

T = TypeVar("T")
RawHeaders = list[tuple[bytes, bytes]]


def raw_headers(headers: Pairs) -> RawHeaders:
    return [(name.lower().encode("latin-1"), value.encode("latin-1")) for name, value in headers]


_REPLY_HEADERS = raw_headers(HEADERS)


def text_headers(headers: Sequence[tuple[bytes, bytes]]) -> Pairs:
    """Without Content-Length, which `AnswerResponse` works out."""
    if headers[:-1] == _REPLY_HEADERS and headers[-1][0] == b"content-length":
        return HEADERS
    return [
        (name.decode("latin-1"), value.decode("latin-1"))
        for name, value in headers
        if name != b"content-length"
    ]


class AnswerResponse(Response):
    def __init__(self, answer: Answer) -> None:
        self.status_code, headers, self.body = answer
        self.background = None
        self.raw_headers = _REPLY_HEADERS.copy() if headers is HEADERS else raw_headers(headers)
        self.raw_headers.append((b"content-length", b"%d" % len(self.body)))


class StarletteExchange(Exchange):
    _session_before: dict[str, Any] | None = None

    def __init__(self, surface: Surface, routes: RouteTable, scope: Scope) -> None:
        Exchange.__init__(self, scope["method"])
        self.surface = surface
        self._routes = routes
        self.scope = scope
        self._request: Request | None = None
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        # Mounts change the scope's root path as routing goes on.
        self._prefix: str = scope.get("root_path", "")
        path: str = scope["path"]
        is_under_prefix = self._prefix and f"{path}/".startswith(f"{self._prefix}/")
        self.app_path = path[len(self._prefix) :] if is_under_prefix else path
        self._path: str = self._prefix + self.app_path

    @property
    def request(self) -> Request:
        return Request(self.scope) if self._request is None else self._request

    @request.setter
    def request(self, request: Request) -> None:
        self._request, self.scope = request, request.scope

    def release(self) -> None:
        """The request leads back here through its `send`. Freeing both now spares the collector."""
        self._request = None

    def header(self, name: str) -> str | None:
        value = self.headers.get(name.encode())
        return None if value is None else value.decode("latin-1")

    def prefix(self) -> str:
        return self._prefix

    def path(self) -> str:
        return self._path

    def query_string(self) -> str:
        return str(self.scope["query_string"], "latin-1")

    def path_params(self) -> Mapping[str, Any]:
        return self.scope.get("path_params", {})  # type: ignore[no-any-return]

    def routed_view(self) -> Any:
        if self._request is not None:
            return self.scope.get("endpoint")
        route = self._routes.route_for(self.app_path, self.method)
        return route and route.view

    def has_event_loop(self) -> bool:
        return True

    def enter_view(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Mapping[str, Any]:
        for value in args or kwargs.values():
            if isinstance(value, Request):
                self._request, self.scope = value, value.scope
                break
        return self.scope.get("path_params", {})  # type: ignore[no-any-return]

    async def body(self, limit: int) -> bytes:
        if self.prefetched is not None:
            return self.prefetched

        async def read() -> bytes:
            body = bytearray()
            async for chunk in self.request.stream():
                body += chunk
                if len(body) > limit:
                    break
            # Where `request.body()` keeps it, so that the view can read it too.
            self.request._body = bytes(body)
            return self.request._body

        return await self._on_loop(read)

    async def form(self) -> Pairs:
        async def read() -> Pairs:
            items = (await self.request.form()).multi_items()
            return [(name, value) for name, value in items if isinstance(value, str)]

        return await self._on_loop(read)

    async def _on_loop(self, function: Callable[[], Coroutine[Any, Any, T]]) -> T:
        return self.from_thread(function) if self.blocking else await function()

    def respond(self, answer: Answer) -> Response:
        return AnswerResponse(answer)

    def is_response(self, value: object) -> bool:
        return isinstance(value, Response)

    def to_thread(self, function: Callable[[], T]) -> Awaitable[T]:
        return run_in_threadpool(function)

    async def sleep(self, seconds: float) -> None:
        await anyio.sleep(seconds)

    def from_thread(self, function: Callable[[], Coroutine[Any, Any, T]]) -> T:
        return anyio.from_thread.run(function)

    def poster(self) -> Any:
        from webmcp_surface.integrations.starlette.poster import StarlettePoster

        return StarlettePoster(self)

    def nonce(self) -> object:
        return self.scope.get("state", {}).get("csp_nonce")

    def begin_peek(self) -> None:
        session = self.scope.get("session")
        if isinstance(session, dict):
            self._session_before = copy.deepcopy(dict(session))

    def end_peek(self) -> bool:
        before, session = self._session_before, self.scope.get("session")
        if before is None or session is None or session == before:
            return False
        session.clear()
        session.update(copy.deepcopy(before))
        if hasattr(session, "modified"):
            session.modified = False
        return True
