"""The doorway of a FastAPI path operation.

FastAPI parses every request, so the view, its dependencies and its decorators see the same values.
An agent's arguments are repaired on the way in, and are ours to validate only where FastAPI
refuses them or can't judge them. An error leaves as an exception, so that dependencies roll back.
"""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from fastapi.routing import APIRoute

from webmcp_surface import envelopes, people
from webmcp_surface.actions import Action
from webmcp_surface.conclusions import KEPT_HEADERS
from webmcp_surface.doorways import Args, Kwargs, TypedDoorway, response_of
from webmcp_surface.errors import CallError, InvalidInput, misdirected
from webmcp_surface.exchange import Answer, Exchange
from webmcp_surface.forms.submissions import Submission
from webmcp_surface.inputs import Input
from webmcp_surface.integrations.starlette.fastapi_calls import CALL, Call, Faults, problems_in
from webmcp_surface.integrations.starlette.fastapi_operations import OperationRoute
from webmcp_surface.integrations.starlette.fastapi_results import (
    INJECTED_RESPONSE,
    filtered,
    has_model,
    sends_data,
    with_injected_headers,
)
from webmcp_surface.origins import SAFE_METHODS, refuse_cross_site
from webmcp_surface.reply import Reply
from webmcp_surface.routes import Route
from webmcp_surface.settings import Settings


class OperationDoorway(TypedDoorway):
    def __init__(self, action: Action) -> None:
        super().__init__(action)
        self._elsewhere = action.doorway
        self._routes: dict[object, OperationRoute] = {}

    def add(self, route: OperationRoute) -> None:
        self._routes.setdefault(route.view, route)

    def mistakes(self, route: Route) -> list[str]:
        if not isinstance(route, OperationRoute):
            return self._elsewhere.mistakes(route)
        return self.action.type_mistakes() + route.operation.mistakes()

    def schema(self, route: Route, bound: frozenset[str], settings: Settings) -> dict[str, Any]:
        if not isinstance(route, OperationRoute):
            return self._elsewhere.schema(route, bound, settings)
        return self.input_on(route, settings).schema(bound, settings.schema_rewriter)

    def judge(self, exchange: Exchange, response: Answer) -> None:
        self._elsewhere.judge(exchange, response)

    def input_on(self, route: OperationRoute, settings: Settings) -> Input:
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

    async def enter(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        scope = exchange.request.scope
        if INJECTED_RESPONSE not in scope and not isinstance(scope.get("route"), APIRoute):
            return await self._elsewhere.enter(exchange, args, kwargs)
        if scope.get("endpoint") not in self._routes:
            # Another path operation uses this one as a dependency, or as a plain function.
            return await self.run_view(args, kwargs)
        return await super().enter(exchange, args, kwargs)

    def refuse(self, exchange: Exchange, error: CallError) -> Any:
        exchange.raised = exchange.entered
        raise error

    async def _admit_agent(self, exchange: Exchange) -> Call:
        call: Call | None = exchange.request.scope.get(CALL)
        if call is None:
            raise misdirected()
        if self.action.conditions:
            await self.check_conditions(exchange)
        return call

    async def serve_agent(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        call = await self._admit_agent(exchange)
        api_route, kwargs = call.operation.api_route, call.settle(kwargs)
        if self.action.read_only:
            exchange.person_query = lambda: call.shown_query(kwargs)
        elif self.action.is_existing_view and not call.operation.has_input:
            # Its redirect may be its way of saying no, so `judge` must look for a sign.
            exchange.form_watch = Submission(exchange, None, exchange.path_params())
        exchange.mark("validate")
        exchange.entered = True
        result = await self.run_view(args, kwargs)
        exchange.mark("view")

        is_reply = type(result) is Reply
        data = result.data if is_reply else result
        if is_reply and result.response is not None:
            shown = None if data is None else await filtered(api_route, data, is_reply)
            exchange.reply = Reply(self._data(exchange, shown) if shown is data else shown)
            call.response = with_injected_headers(exchange, response_of(exchange, result))
        elif exchange.is_response(data):
            call.response = data
        elif not sends_data(exchange, api_route):
            return data
        else:
            answer = await self._answer(exchange, api_route, data, is_reply)
            call.response = with_injected_headers(exchange, exchange.respond(answer), KEPT_HEADERS)
        return call.response

    async def _answer(
        self, exchange: Exchange, api_route: Any, data: Any, is_reply: bool
    ) -> Answer:
        if has_model(api_route, is_reply):
            return envelopes.success(exchange, await filtered(api_route, data, is_reply))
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
        scope = exchange.request.scope
        if CALL in scope:
            kwargs = scope[CALL].settle(kwargs)
        exchange.entered = True
        result = await self.run_view(args, kwargs)

        is_reply = type(result) is Reply
        if is_reply and result.response is not None:
            return with_injected_headers(exchange, response_of(exchange, result))
        data = result.data if is_reply else result
        api_route = self._routes[scope["endpoint"]].operation.api_route
        if exchange.is_response(data) or not sends_data(exchange, api_route):
            return data
        goes_back = people.posts_form(exchange) and (CALL in scope or _is_browsing(exchange))
        is_ours = is_reply or isinstance(data, Iterator | AsyncIterator)
        if not goes_back and (has_model(api_route, is_reply) or not is_ours):
            return data
        shown = await filtered(api_route, data, is_reply)
        answer = await exchange.offload(
            lambda: people.data(
                exchange, self._data(exchange, data) if shown is data else shown, goes_back
            )
        )
        return with_injected_headers(exchange, exchange.respond(answer))

    async def turn_down(self, exchange: Exchange, error: CallError) -> Any:
        """A person's response to an error that has passed through the dependencies."""
        is_fixable = exchange.entered or isinstance(error, InvalidInput)
        return await self._turn_down(exchange, error, is_fixable)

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
        return problems_in(faults)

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
        return await self._turn_down(exchange, await self._in_our_words(exchange, faults), True)

    async def _in_our_words(self, exchange: Exchange, faults: Faults) -> CallError:
        theirs, scope = problems_in(faults), exchange.request.scope
        try:
            if CALL in scope:
                scope[CALL].validate()
            else:
                route = self._routes[scope["endpoint"]]
                posted = await exchange.form() if route.operation.takes_form else ()
                arguments = self.input_on(route, exchange.surface.settings)
                arguments.from_form([*exchange.query(), *posted], exchange.path_params())
        except CallError as error:
            ours = people.problems_of(error)
            if CALL in scope:
                return error
            return InvalidInput({key: ours.get(key, it) for key, it in theirs.problems.items()})
        return theirs


def _is_browsing(exchange: Exchange) -> bool:
    """API clients post forms too, and keep their JSON."""
    return "text/html" in (exchange.header("accept") or "")
