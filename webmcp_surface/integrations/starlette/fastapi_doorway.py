"""The doorway of a FastAPI path operation.

FastAPI parses every request, so the view, its dependencies and its decorators see the same values.
An agent's arguments are repaired on the way in, and are ours to validate only where FastAPI
refuses them or can't judge them. An error leaves as an exception, so that dependencies roll back.
"""

import copy
import typing
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fastapi.routing import APIRoute, serialize_response
from starlette.responses import JSONResponse, Response

from webmcp_surface import envelopes, people
from webmcp_surface.actions import Action
from webmcp_surface.conclusions import KEPT_HEADERS
from webmcp_surface.doorways import Args, Kwargs, TypedDoorway, response_of
from webmcp_surface.errors import CallError, InvalidInput
from webmcp_surface.exchange import Answer, Exchange
from webmcp_surface.inputs import Input, parse_arguments, query_arguments
from webmcp_surface.inputs.parsing import invalid_input
from webmcp_surface.integrations.starlette.fastapi_operations import (
    Operation,
    OperationRoute,
    Translation,
)
from webmcp_surface.origins import SAFE_METHODS, refuse_cross_site
from webmcp_surface.reply import Reply
from webmcp_surface.routes import Route
from webmcp_surface.settings import Settings

# Keys of the ASGI scope.
CALL = "webmcp.call"
INJECTED_RESPONSE = "webmcp.response"

_PLACES = ("path", "query", "body", "header", "cookie")

Faults = Sequence[Mapping[str, Any]]


@dataclass(slots=True)
class Call:
    """An agent's call, on its way through FastAPI."""

    operation: Operation
    arguments: Input
    translation: Translation
    # Our own reading of the arguments. It raises InvalidInput, with our hints.
    validate: Callable[[], Kwargs]
    response: Response | None = None


class OperationDoorway(TypedDoorway):
    def __init__(self, action: Action) -> None:
        super().__init__(action)
        self._elsewhere = action.doorway
        self._operations: dict[object, Operation] = {}

    def add(self, route: OperationRoute) -> None:
        self._operations.setdefault(route.view, route.operation)

    def mistakes(self, route: Route) -> list[str]:
        if not isinstance(route, OperationRoute):
            return self._elsewhere.mistakes(route)
        return self.action.type_mistakes() + route.operation.mistakes()

    def schema(self, route: Route, bound: frozenset[str], settings: Settings) -> dict[str, Any]:
        if not isinstance(route, OperationRoute):
            return self._elsewhere.schema(route, bound, settings)
        return self._input_on(route, settings).schema(bound, settings.schema_rewriter)

    def judge(self, exchange: Exchange, response: Answer) -> None:
        self._elsewhere.judge(exchange, response)

    def _input_on(self, route: OperationRoute, settings: Settings) -> Input:
        key = (route.operation, settings.ignore_unknown_keys)
        if key not in self._inputs:
            arguments, texts = route.operation.arguments, self.action.parameter_descriptions
            renamed = {n: texts[it.keyword] for n, it in arguments.items() if it.keyword in texts}
            self._inputs[key] = Input(
                [argument.parameter for argument in arguments.values()],
                tool=self.action.name,
                path={name: param.schema for name, param in route.params.items()},
                descriptions={**texts, **renamed},
                ignore_unknown=settings.ignore_unknown_keys,
            )
        return self._inputs[key]

    def prepare(
        self, exchange: Exchange, route: OperationRoute, body: bytes, path: Mapping[str, Any]
    ) -> Call:
        """Faults are kept for later, since a dependency's 401 comes before any hint."""
        arguments = self._input_on(route, exchange.surface.settings)
        is_get, pairs = exchange.method == "GET", exchange.query()
        kinds = envelopes.query_kinds(exchange)
        if self.action.read_only:
            exchange.read_key = envelopes.read_key(exchange, body)

        def validate() -> Kwargs:
            if is_get:
                return arguments.from_query(pairs, kinds, path)
            return arguments.from_json(body, path)

        values: Kwargs = {}
        is_faulty = True
        with suppress(CallError):
            given = query_arguments(pairs, kinds) if is_get else parse_arguments(body)
            values, is_faulty = arguments.repaired(given, path)
        translation = route.operation.translate(values)
        translation.is_doubtful |= is_faulty
        return Call(route.operation, arguments, translation, validate)

    async def enter(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        scope = exchange.request.scope
        if INJECTED_RESPONSE not in scope and not isinstance(scope.get("route"), APIRoute):
            return await self._elsewhere.enter(exchange, args, kwargs)
        if args or scope.get("endpoint") not in self._operations:
            # Another path operation uses this one as a dependency, or as a plain function.
            return await self.run_view(args, kwargs)
        return await super().enter(exchange, args, kwargs)

    def refuse(self, exchange: Exchange, error: CallError) -> Any:
        exchange.raised = exchange.entered
        raise error

    async def _admit_agent(self, exchange: Exchange) -> Call:
        call: Call | None = exchange.request.scope.get(CALL)
        if call is None:
            raise CallError("The tool is not at this URL.", code="not_found")
        if self.action.conditions:
            await self.check_conditions(exchange)
        return call

    async def serve_agent(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        call = await self._admit_agent(exchange)
        arguments, api_route = call.operation.arguments, call.operation.api_route
        if call.translation.is_doubtful:
            values = call.validate()
            kwargs = kwargs | {arguments[n].keyword: values[n] for n in call.translation.unsaid}
        if self.action.read_only:
            exchange.person_query = lambda: _shown_query(call, kwargs)
        exchange.mark("validate")
        exchange.entered = True
        result = await self.run_view(args, kwargs)
        exchange.mark("view")

        is_reply = type(result) is Reply
        data = result.data if is_reply else result
        if is_reply and result.response is not None:
            shown = None if data is None else await _filtered(api_route, data, is_reply)
            exchange.reply = Reply(self._data(exchange, shown) if shown is data else shown)
            call.response = _with_injected_headers(exchange, response_of(exchange, result))
        elif exchange.is_response(data):
            call.response = data
        elif not _sends_data(exchange, api_route) or "succeeded" in self.action.options:
            return data
        else:
            answer = await self._answer(exchange, api_route, data, is_reply)
            call.response = _with_injected_headers(exchange, exchange.respond(answer), KEPT_HEADERS)
        return call.response

    async def _answer(
        self, exchange: Exchange, api_route: Any, data: Any, is_reply: bool
    ) -> Answer:
        if _has_model(api_route, is_reply):
            return envelopes.success(exchange, await _filtered(api_route, data, is_reply))
        if isinstance(data, AsyncIterator):
            return await exchange.offload(lambda: self._success(exchange, data))
        return self._success(exchange, data)

    async def _admit_person(self, exchange: Exchange) -> None:
        exchange.varies = True
        if exchange.method not in SAFE_METHODS:
            refuse_cross_site(exchange)
        if self.action.conditions:
            await self.check_conditions(exchange)

    async def serve_person(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        if self.action.is_existing_view:
            return await self.run_view(args, kwargs)
        if exchange.method in SAFE_METHODS and not self.action.read_only:
            return exchange.respond(people.WRITE_NEEDS_POST)
        await self._admit_person(exchange)
        exchange.entered = True
        result = await self.run_view(args, kwargs)

        is_reply = type(result) is Reply
        if is_reply and result.response is not None:
            return _with_injected_headers(exchange, response_of(exchange, result))
        data = result.data if is_reply else result
        api_route = self._operations[exchange.request.scope["endpoint"]].api_route
        if exchange.is_response(data) or not _sends_data(exchange, api_route):
            return data
        goes_back = people.posts_form(exchange) and _is_browsing(exchange)
        is_ours = is_reply or isinstance(data, Iterator | AsyncIterator)
        if not goes_back and (_has_model(api_route, is_reply) or not is_ours):
            return data
        shown = await _filtered(api_route, data, is_reply)
        answer = await exchange.offload(
            lambda: people.data(
                exchange, self._data(exchange, data) if shown is data else shown, goes_back
            )
        )
        return _with_injected_headers(exchange, exchange.respond(answer))

    async def turn_down(self, exchange: Exchange, error: CallError) -> Any:
        """A person's response to an error that has passed through the dependencies."""
        return await self._turn_down(exchange, error, exchange.entered)

    async def explain_to_agent(self, exchange: Exchange, faults: Faults) -> CallError:
        """What to say in place of FastAPI's 422."""
        if not exchange.entered:
            for place, *names in (fault["loc"] for fault in faults):
                if place in ("header", "cookie"):
                    lack = " ".join((place, *map(str, names[:1])))
                    return CallError(f"The request lacks a valid {lack}.", code="forbidden")
            try:
                (await self._admit_agent(exchange)).validate()
            except CallError as error:
                return error
        return _invalid_input(faults)

    async def explain_to_person(self, exchange: Exchange, faults: Faults, is_own: bool) -> Any:
        """A page in place of the 422, or None to leave that. `is_own`: the app words it itself."""
        if self.action.is_existing_view:
            return None
        if not exchange.entered:
            try:
                await self._admit_person(exchange)
            except CallError as error:
                return await self._turn_down(exchange, error, False)
        wants_page = "on_invalid" in self.action.options or (_is_browsing(exchange) and not is_own)
        if not wants_page or "json" in (exchange.header("content-type") or ""):
            return None
        return await self._turn_down(exchange, _invalid_input(faults), True)


def _invalid_input(faults: Faults) -> InvalidInput:
    """FastAPI's messages, without the input that they quote."""
    problems = {}
    for fault in faults:
        path = tuple(fault.get("loc", ()))
        is_missing = fault.get("type") == "missing"
        hint = "required, and can't be empty" if is_missing else fault.get("msg", "invalid")
        problems[path[1:] if path and path[0] in _PLACES else path] = hint
    return invalid_input(problems)


def _is_browsing(exchange: Exchange) -> bool:
    """API clients post forms too, and keep their JSON."""
    return "text/html" in (exchange.header("accept") or "")


def _shown_query(call: Call, kwargs: Kwargs) -> list[tuple[str, str]]:
    """The query of a person's URL for this call, without defaults and secrets."""
    given = call.operation.arguments.items()
    values = {name: kwargs[it.keyword] for name, it in given if it.keyword in kwargs}
    shown = {name.rpartition(".")[2] for name, _ in call.arguments.to_query(values)}
    return [pair for pair in call.translation.query if pair[0] in shown]


def _sends_data(exchange: Exchange, api_route: Any) -> bool:
    """Whether a returned value is the result, and not an error's body, HTML or a URL."""
    injected = exchange.request.scope.get(INJECTED_RESPONSE)
    status = getattr(injected, "status_code", None) or api_route.status_code or 200
    kind = getattr(api_route.response_class, "value", api_route.response_class)
    return status < 300 and (issubclass(kind, JSONResponse) or status == 204)


def _has_model(api_route: Any, is_reply: bool) -> bool:
    """FastAPI takes a `-> Reply` annotation for a model, though it says nothing of the data."""
    model = api_route.response_model
    names_reply = model is Reply or (is_reply and Reply in typing.get_args(model))
    return api_route.response_field is not None and not names_reply


async def _filtered(api_route: Any, data: object, is_reply: bool) -> object:
    if not _has_model(api_route, is_reply):
        return data
    return await serialize_response(
        field=api_route.response_field,
        response_content=data,
        include=api_route.response_model_include,
        exclude=api_route.response_model_exclude,
        by_alias=api_route.response_model_by_alias,
        exclude_unset=api_route.response_model_exclude_unset,
        exclude_defaults=api_route.response_model_exclude_defaults,
        exclude_none=api_route.response_model_exclude_none,
    )


def _with_injected_headers(
    exchange: Exchange, response: Response, prefixes: tuple[str, ...] = ("",)
) -> Response:
    """FastAPI adds the injected `Response`'s headers only to a response that it builds itself."""
    injected = getattr(exchange.request.scope.get(INJECTED_RESPONSE), "raw_headers", ())
    added = [pair for pair in injected if pair[0].decode("latin-1").startswith(prefixes)]
    if added:
        # The app may give the same object to every visitor.
        response = copy.copy(response)
        response.raw_headers = [*response.raw_headers, *added]
    return response
