"""Two pure ASGI layers around the app's own middleware.

The outer one sees every response, a guard's redirect and the server error page included. The
inner one sees the session and the user, and bodies before they are compressed. Each acts as the
response is sent, not when the app returns, so background tasks never delay a reply.
"""

from collections.abc import Awaitable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from webmcp_surface import assets, gateway
from webmcp_surface.conclusions import conclude
from webmcp_surface.errors import DeclarationError
from webmcp_surface.exchange import MAX_RESPONSE_BYTES, PEEKS, Answer, current
from webmcp_surface.integrations.starlette.exchange import (
    AnswerResponse,
    StarletteExchange,
    text_headers,
)
from webmcp_surface.integrations.starlette.routing import RouteTable
from webmcp_surface.surface import Surface
from webmcp_surface.tag import with_injected_tag

_OURS = (b"webmcp", b"reply")
_START = "http.response.start"
_TEMPLATE_INFO = "http.response.debug"


class OuterLayer:
    def __init__(
        self, app: ASGIApp, surface: Surface, routes: RouteTable, *, has_inner_layer: bool
    ) -> None:
        self.app = app if has_inner_layer else InnerLayer(app, concludes=False)
        self._surface = surface
        self._routes = routes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            if scope["type"] == "lifespan":
                await self._check_at_startup(receive, send)
            return await self.app(scope, receive, send)
        exchange = StarletteExchange(self._surface, self._routes, scope)
        path = exchange.app_path
        if path.startswith(assets.URL_PREFIX):
            answer = assets.serve(path, exchange.header("accept-encoding"))
            return await AnswerResponse(answer)(scope, receive, send)
        if self._routes.foreign_mounts and self._routes.is_foreign(path, exchange.method):
            return await self.app(scope, receive, send)
        token = current.set(exchange)
        try:
            request_line = exchange.headers.get(b"webmcp")
            if request_line is None:
                return await self.app(scope, receive, _varying(exchange, send))
            # The whole body comes first, so that a cut upload claims no key and runs nothing.
            message = await receive()
            if message.get("more_body"):
                message = await _rest_of_body(exchange, message, receive)
            if message["type"] == "http.disconnect":
                return None
            body = exchange.prefetched = message.get("body", b"")
            answer_now = await gateway.admit(exchange, request_line.decode("latin-1"), len(body))
            if answer_now is None and (answer_now := gateway.answer_if_misdirected(exchange)):
                await gateway.remember(exchange, answer_now)
            if answer_now is not None:
                return await AnswerResponse(answer_now)(scope, receive, send)
            await self.app(scope, replaying(body, receive), _Outbound(exchange, send, True).send)
        finally:
            current.reset(token)
            if exchange.replay_claim is not None:
                await gateway.remember(exchange, None)
            exchange.release()

    async def _check_at_startup(self, receive: Receive, send: Send) -> None:
        try:
            self._surface.check()
        except DeclarationError as error:
            # Without this message a server takes the error for a lack of lifespan support.
            await receive()
            await send({"type": "lifespan.startup.failed", "message": str(error)})
            raise


class InnerLayer:
    def __init__(self, app: ASGIApp, *, concludes: bool = True) -> None:
        self.app = app
        self._concludes = concludes

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        exchange = current.get()
        if scope["type"] != "http" or not isinstance(exchange, StarletteExchange):
            return self.app(scope, receive, send)
        exchange.scope = scope
        if verb := exchange.verb:
            if verb == "session":
                return _send_session(exchange, receive, send)
            if verb in PEEKS:
                exchange.begin_peek()
            # A route's or a mount's own middleware would compress what has yet to be read.
            headers = scope["headers"] = list(scope["headers"])
            try:  # noqa: SIM105
                headers.remove((b"accept-encoding", exchange.headers[b"accept-encoding"]))
            except (KeyError, ValueError):
                pass
            if self._concludes:
                send = _Outbound(exchange, send, False).send
        if exchange.surface.settings.inject:
            scope["extensions"] = {**(scope.get("extensions") or {}), _TEMPLATE_INFO: {}}
            send = _Injector(exchange, send).send
        return self.app(scope, receive, send)


async def _send_session(exchange: StarletteExchange, receive: Receive, send: Send) -> None:
    answer = await exchange.to_thread(lambda: gateway.session_answer(exchange))
    await AnswerResponse(answer)(exchange.scope, receive, send)


async def _rest_of_body(exchange: StarletteExchange, message: Message, receive: Receive) -> Message:
    """One message for a body that comes in parts. Reading stops past the limit."""
    body = bytearray(message.get("body", b""))
    while message.get("more_body") and len(body) <= exchange.surface.settings.max_request_bytes:
        message = await receive()
        body += message.get("body", b"")
    return {"type": message["type"], "body": bytes(body)}


def replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again


def _varying(exchange: StarletteExchange, send: Send) -> Send:
    async def send_with_vary(message: Message) -> None:
        if exchange.varies and message["type"] == _START:
            message["headers"] = [*message.get("headers", ()), (b"vary", b"WebMCP")]
        await send(message)

    return send_with_vary


class _Collector:
    """Holds a response until it is whole."""

    _start: Message
    _body: bytes
    _parts: bytearray | None

    def __init__(self, exchange: StarletteExchange, send: Send, is_final: bool = False) -> None:
        self._exchange = exchange
        self._send = send
        self._is_final = is_final
        self._parts = None

    def _is_whole_with(self, message: Message) -> bool:
        if message["type"] == _TEMPLATE_INFO:
            self._exchange.context = self._exchange.context or message["info"].get("context")
            return False
        self._body, more = message.get("body", b""), message.get("more_body")
        if more or self._parts is not None:
            parts = self._parts = self._parts or bytearray()
            if len(parts) > MAX_RESPONSE_BYTES:
                raise OSError("The response is past the limit, and was answered already.")
            parts += self._body
            if more and len(parts) <= MAX_RESPONSE_BYTES:
                return False
            self._body = bytes(parts)
        return True

    def _answer(self) -> Answer:
        headers = text_headers(self._start.get("headers", ()))
        return Answer(self._start["status"], headers, self._body)

    def _replace(self, answer: Answer) -> None:
        response = AnswerResponse(answer)
        self._start = {**self._start, "status": answer.status, "headers": response.raw_headers}
        self._body = answer.body


class _Outbound(_Collector):
    """Makes any response that is not ours a reply. The final one is also recorded."""

    async def send(self, message: Message) -> None:
        if message["type"] == _START:
            self._start = message
            return
        if not self._is_whole_with(message):
            return
        exchange = self._exchange
        if _OURS not in self._start.get("headers", ()):
            self._replace(await exchange.to_thread(self._conclusion))
        if self._is_final and exchange.replay_claim is not None:
            await gateway.remember(exchange, self._answer())
        await self._send(self._start)
        await self._send({"type": "http.response.body", "body": self._body})

    def _conclusion(self) -> Answer:
        self._body = bytes(self._body)
        return conclude(self._exchange, self._answer())


class _Injector(_Collector):
    """Adds the tag to the pages of the routes in the `inject` setting."""

    _boundaries = None

    async def send(self, message: Message) -> None:
        exchange = self._exchange
        if message["type"] == _START:
            self._start = message
            headers = dict(message.get("headers", ()))
            if b"html" in headers.get(b"content-type", b"") and b"content-encoding" not in headers:
                self._boundaries = exchange.surface.injected_boundaries(
                    exchange.scope.get("endpoint")
                )
        if self._boundaries is None and message["type"] != _TEMPLATE_INFO:
            await self._send(message)
        elif message["type"] != _START and self._is_whole_with(message):
            answer = self._answer()
            html = with_injected_tag(exchange, bytes(answer.body), self._boundaries or ())
            self._replace(answer._replace(body=html))
            await self._send(self._start)
            await self._send({"type": "http.response.body", "body": html})
