"""What a FastAPI app gains: a dependency on each action, two exception handlers and a layer.

None of it shows in the OpenAPI document. Only an app that has FastAPI in it imports this module.
"""

import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import fastapi.routing
from fastapi import BackgroundTasks, Depends, FastAPI, Request, Response
from fastapi.dependencies.utils import get_dependant
from fastapi.exception_handlers import request_validation_exception_handler
from fastapi.exceptions import RequestValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from webmcp_surface import envelopes, people
from webmcp_surface.errors import CallError, misdirected
from webmcp_surface.exchange import Exchange, current
from webmcp_surface.integrations.starlette.fastapi_calls import (
    CALL,
    Call,
    agents_call,
    persons_call,
    problems_in,
)
from webmcp_surface.integrations.starlette.fastapi_doorway import OperationDoorway
from webmcp_surface.integrations.starlette.fastapi_operations import Operation, OperationRoute
from webmcp_surface.integrations.starlette.fastapi_results import INJECTED_RESPONSE
from webmcp_surface.integrations.starlette.middleware import replaying
from webmcp_surface.routes import Route, actions_on

# With these the view reads a post for itself, as on Starlette.
_POST_OPTIONS = frozenset({"form", "fixed", "succeeded"})
_TASKS = "webmcp.tasks"
_BODY_HEADERS = (b"content-type", b"content-length", b"transfer-encoding")


def flattened(route: Any) -> Iterable[Any]:
    """An included router's routes. Older versions of FastAPI copy them into the app instead."""
    expand = getattr(fastapi.routing, "iter_route_contexts", iter)
    # Some versions, 0.141 among them, leave a plain route's path and endpoint off its context.
    return [getattr(context, "starlette_route", None) or context for context in expand([route])]


def adopt(route: Route, api_route: Any, template: str) -> Route:
    """Give the actions on a path operation the doorway that works with FastAPI."""
    original = getattr(api_route, "original_route", api_route)
    actions = [it for it, _ in actions_on(route.view) if _POST_OPTIONS.isdisjoint(it.options)]
    if not (actions and isinstance(original, fastapi.routing.APIRoute)):
        return route
    dependencies = api_route.dependant.dependencies
    if all(dependency.call is not _note_request for dependency in dependencies):
        dependencies.insert(0, get_dependant(path=api_route.path, call=_note_request))
        # FastAPI rebuilds an included route from this list when its router changes.
        original.dependencies.append(Depends(_note_request))
    operation = Operation(api_route, template)
    adopted = OperationRoute(
        route.view,
        route.url,
        route.name,
        route.methods,
        route.params,
        mistake=route.mistake,
        operation=operation,
    )
    for action in actions:
        if not isinstance(action.doorway, OperationDoorway):
            action.doorway = OperationDoorway(action)
        action.doorway.add(adopted)
    return adopted


async def _note_request(request: Request, response: Response, tasks: BackgroundTasks) -> None:
    """A view need not declare any of these, and middleware may have copied the scope."""
    request.scope[INJECTED_RESPONSE], request.scope[_TASKS] = response, tasks
    if exchange := current.get():
        exchange.request = request


def add_handlers(app: object) -> None:
    if not isinstance(app, FastAPI) or app.exception_handlers.get(CallError) is _on_call_error:
        return
    own = app.exception_handlers[RequestValidationError]

    async def on_invalid_request(request: Request, error: Any) -> Any:
        exchange = current.get()
        doorway = _doorway_for(exchange, request) if exchange else None
        if exchange and exchange.verb == "call":
            if doorway:
                reason = await doorway.explain_to_agent(exchange, error.errors())
            elif exchange.tool and exchange.tool.route.view == request.scope.get("endpoint"):
                reason = problems_in(error.errors())
            else:
                reason = misdirected()
            return exchange.respond(envelopes.failure(exchange, reason))
        if exchange and doorway:
            is_own = own is not request_validation_exception_handler
            if page := await doorway.explain_to_person(exchange, error.errors(), is_own):
                return page
        if inspect.iscoroutinefunction(own):
            return await own(request, error)
        response = await run_in_threadpool(own, request, error)
        return await response if inspect.isawaitable(response) else response

    app.add_exception_handler(RequestValidationError, on_invalid_request)
    app.add_exception_handler(CallError, _on_call_error)
    # A mounted app that has served on its own has its handlers built in already.
    app.middleware_stack = None


async def _on_call_error(request: Request, error: Exception) -> Any:
    exchange = current.get()
    if exchange is None or not isinstance(error, CallError):
        raise error
    if exchange.verb == "call":
        return exchange.respond(envelopes.failure(exchange, error))
    if doorway := _doorway_for(exchange, request):
        return await doorway.turn_down(exchange, error)
    return exchange.respond(people.problems_page(exchange, error))


def _doorway_for(exchange: Exchange, request: Request) -> OperationDoorway | None:
    exchange.request = request
    return _doorway_on(request.scope.get("endpoint"), exchange)


def _doorway_on(view: object, exchange: Exchange) -> OperationDoorway | None:
    """The doorway of the tool that was called, or for a person, that of the view's first action."""
    called = exchange.tool.action if exchange.tool and exchange.verb == "call" else None
    for action, _ in actions_on(view):
        if called in (None, action) and isinstance(action.doorway, OperationDoorway):
            return action.doorway
    return None


class OperationLayer:
    """Inside the app's middleware, turns an agent's call into the request that FastAPI expects.

    It does the same for a form that a person posts to an operation whose body is a JSON model.
    """

    def __init__(self, app: ASGIApp, route_for: Callable[[str, str], Route | None]) -> None:
        self.app = app
        self._route_for = route_for

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = current.get()
        if exchange is None or not (exchange.verb == "call" or people.posts_form(exchange)):
            return await self.app(scope, receive, send)
        path, prefix = scope["path"], exchange.prefix()
        if path.startswith(f"{prefix}/"):
            path = path.removeprefix(prefix)
        route = self._route_for(path, exchange.method)
        doorway = _doorway_on(route.view, exchange) if route else None
        if not (doorway and isinstance(route, OperationRoute)):
            return await self.app(scope, receive, send)
        params = route.operation.path_params(path)
        settings = exchange.surface.settings
        arguments = doorway.input_on(route, settings)
        request = Request(scope, receive)
        if exchange.verb == "call":
            call = agents_call(exchange, route.operation, arguments, await request.body(), params)
            scope["query_string"] = urlencode(call.translation.query).encode()
            outbox = _Outbox(exchange, doorway, call, send)
            await self.app(scope, _sending(call, scope, receive), outbox.send)
            return await outbox.flush()
        length = exchange.header("content-length") or ""
        is_small = length.isdecimal() and float(length) <= settings.max_request_bytes
        if is_small and route.operation.needs_json_object and not doorway.action.is_existing_view:
            # A form that is broken or too large goes on as it is, for FastAPI to refuse.
            body = await request.body()
            receive = replaying(body, receive)
            with suppress(MultiPartException, HTTPException, ValueError):
                async with request.form() as form:
                    pairs = [(key, it) for key, it in form.multi_items() if isinstance(it, str)]
                call = persons_call(route.operation, arguments, [*exchange.query(), *pairs], params)
                receive = _sending(call, scope, request.receive)
        await self.app(scope, receive, send)


def _sending(call: Call, scope: Scope, receive: Receive) -> Receive:
    """Put the call's body in the place of the request's own."""
    body = call.translation.body
    kind = b"x-www-form-urlencoded" if call.operation.takes_form else b"json"
    scope[CALL] = call
    scope["headers"] = [
        *(pair for pair in scope["headers"] if pair[0] not in _BODY_HEADERS),
        (b"content-type", b"application/" + kind),
        (b"content-length", b"%d" % len(body)),
    ]
    return replaying(body, receive)


class _Outbox:
    """Holds a write's reply until its dependencies have closed, since that is where many commit.

    Background tasks run before they close, so a reply that has any is not held.
    """

    def __init__(
        self, exchange: Exchange, doorway: OperationDoorway, call: Call, send: Send
    ) -> None:
        self._exchange = exchange
        self._doorway = doorway
        self._call = call
        self._send = send
        self._held: list[Message] = []
        self._is_replaced = False

    async def send(self, message: Message) -> None:
        if self._is_replaced or await self._replaces(message):
            return
        self._held.append(message)
        response = self._call.response
        background: Any = (
            response.background if response else self._exchange.request.scope.get(_TASKS)
        )
        has_tasks = getattr(background, "tasks", background)
        if has_tasks or self._doorway.action.read_only or message.get("more_body"):
            await self.flush()

    async def flush(self) -> None:
        while self._held:
            await self._send(self._held.pop(0))

    async def _replaces(self, message: Message) -> bool:
        """A custom route class can word a 422 before any exception handler sees it."""
        exchange = self._exchange
        if message.get("status") == 422 and not (exchange.entered or exchange.answered):
            reason = await self._doorway.explain_to_agent(exchange, ())
            if getattr(reason, "problems", True):
                self._is_replaced = True
                request = exchange.request
                response = exchange.respond(envelopes.failure(exchange, reason))
                await response(request.scope, request.receive, self._send)
        return self._is_replaced
