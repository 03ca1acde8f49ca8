"""The way into a decorated view, for an agent and for a person.

A doorway runs inside the view's own guards, thread and transaction. It answers an agent itself
when the view gives data. A framework response goes on up, and `conclusions` makes it a reply.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Hashable, Mapping
from functools import partial
from types import GeneratorType
from typing import TYPE_CHECKING, Any

from webmcp_surface import envelopes, people
from webmcp_surface.encoding import encode_whole
from webmcp_surface.errors import CallError, InvalidInput, too_large
from webmcp_surface.exchange import Answer, Exchange
from webmcp_surface.inputs import Input
from webmcp_surface.origins import SAFE_METHODS, refuse_cross_site
from webmcp_surface.reply import Reply
from webmcp_surface.signatures import EMPTY

if TYPE_CHECKING:
    from webmcp_surface.actions import Action
    from webmcp_surface.routes import Route
    from webmcp_surface.settings import Settings

Args = tuple[Any, ...]
Kwargs = dict[str, Any]


class Doorway(ABC):
    def __init__(self, action: Action) -> None:
        self.action = action

    @abstractmethod
    def mistakes(self, route: Route) -> list[str]:
        """What keeps the action from being published on this route."""

    @abstractmethod
    def schema(self, route: Route, bound: frozenset[str], settings: Settings) -> dict[str, Any]:
        """The input schema that is the same for every visitor."""

    @abstractmethod
    async def serve_person(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any: ...

    @abstractmethod
    async def serve_agent(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        """Run the view for a call. Return what goes back to the framework, or raise CallError."""

    def judge(self, exchange: Exchange, response: Answer) -> None:  # noqa: B027
        """Raise CallError if a 2xx or 3xx response is not a success, or to explain a 400 or 422."""

    def has_accepted(self, exchange: Exchange) -> bool:
        """Whether the view got past its own guards and took the call up."""
        return any(message["level"] == "success" for message in exchange.messages())

    def language(self) -> Hashable:
        """What tells apart the translations of `schema`, if it has any."""
        return None

    def describes(self, route: Route) -> bool:
        """Whether the schema depends on the visitor, and comes by a `describe` request."""
        return False

    def begin_description(self, exchange: Exchange) -> None:  # noqa: B027
        """A `describe` request is about to run the GET of the tool's URL."""

    def describe(self, exchange: Exchange, response: Answer) -> dict[str, Any] | None:
        """The visitor's own input schema, if the view's answer gave one."""
        return None

    async def enter(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        tool = exchange.tool
        if tool is None or exchange.verb == "changes":
            return await self.serve_person(exchange, args, kwargs)
        if tool.action is not self.action:
            # The tool wraps this one, is wrapped by it, or has a guard that calls it.
            return await self.run_view(args, kwargs)
        if exchange.timings is not None:
            exchange.mark("route")
        try:
            return await self.serve_agent(exchange, args, kwargs)
        except CallError as error:
            return self.refuse(exchange, error)
        except BaseException as error:
            exchange.raised, exchange.error_text = not exchange.answered, exchange.explain(error)
            raise

    def refuse(self, exchange: Exchange, error: CallError) -> Any:
        return exchange.abort(exchange.respond(envelopes.failure(exchange, error)))

    async def run_view(self, args: Args, kwargs: Kwargs) -> Any:
        result = self.action.view(*args, **kwargs)
        return await result if self.action.is_async else result

    async def check_conditions(self, exchange: Exchange) -> None:
        if not await exchange.offload(lambda: exchange.allows(self.action.conditions)):
            retry = "Nothing ran. Read the page state; the person may need to sign in."
            raise CallError("This action is not available now.", code="forbidden", retry=retry)


async def read_body(exchange: Exchange) -> bytes:
    limit = exchange.surface.settings.max_request_bytes
    body = await exchange.body(limit)
    if len(body) > limit:
        raise too_large(limit)
    return body


class TypedDoorway(Doorway):
    """For a view whose arguments we validate and supply, whoever calls."""

    def __init__(self, action: Action) -> None:
        super().__init__(action)
        self._inputs: dict[object, Input] = {}

    def mistakes(self, route: Route) -> list[str]:
        signature = self.action.signature
        supplied = {*route.params, *route.extras}
        names = [name for name in signature.names if name != "self"]
        mistakes = self.action.type_mistakes()
        if route.passes_request:
            if not names or any(names[0] == parameter.name for parameter in signature.inputs):
                mistakes.append("Its first parameter must be the request.")
            supplied.update(names[:1])
        mistakes += [
            f"Its parameter {parameter.name!r} has no type, and is not in {route.url}. Annotate it."
            for parameter in signature.unannotated
            if parameter.name not in supplied and parameter.default is parameter.empty
        ]
        return mistakes

    def schema(self, route: Route, bound: frozenset[str], settings: Settings) -> dict[str, Any]:
        path = {name: param.schema for name, param in route.params.items()}
        arguments = self._build_input({**{name: {} for name in route.extras}, **path}, settings)
        return arguments.schema(bound | route.extras, settings.schema_rewriter)

    def _build_input(self, path: Mapping[str, dict[str, Any]], settings: Settings) -> Input:
        return Input(
            self.action.signature.inputs,
            tool=self.action.name,
            path=path,
            descriptions=self.action.parameter_descriptions,
            ignore_unknown=settings.ignore_unknown_keys,
        )

    def _input(self, exchange: Exchange, path: Mapping[str, Any]) -> Input:
        settings = exchange.surface.settings
        key = (settings.ignore_unknown_keys, *path) if path else settings.ignore_unknown_keys
        known = self._inputs.get(key)
        if known is None:
            known = self._inputs[key] = self._build_input({name: {} for name in path}, settings)
        return known

    def _with_path(self, kwargs: Kwargs, path: Mapping[str, Any], values: Kwargs) -> Kwargs:
        """The view's keywords: the path parameters that it names, then the validated values."""
        if not path:
            return {**kwargs, **values}
        signature = self.action.signature
        if not signature.takes_any_keyword:
            kwargs = {name: value for name, value in kwargs.items() if name in signature.names}
        return {
            **{name: path[name] for name in signature.names if name in path},
            **kwargs,
            **values,
        }

    async def serve_agent(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        action = self.action
        path = exchange.enter_view(args, kwargs)
        if action.conditions:
            await self.check_conditions(exchange)
        arguments = self._input(exchange, path)
        if exchange.method == "GET":
            body = b""
            values = arguments.from_query(exchange.query(), envelopes.query_kinds(exchange), path)
        else:
            body = exchange.prefetched or await read_body(exchange)
            values = arguments.from_json(body, path)
        if action.read_only:
            exchange.read_key = envelopes.read_key(exchange, body)
            exchange.person_query = partial(arguments.to_query, values)
        if exchange.timings is not None:
            exchange.mark("validate")
        exchange.entered = True
        keywords = self._with_path(kwargs, path, values) if path or kwargs else values
        result = action.view(*args, **keywords)
        if action.is_async:
            result = await result
        if exchange.timings is not None:
            exchange.mark("view")

        if type(result) is Reply:
            if result.response is not None:
                exchange.reply = Reply(self._data(exchange, result.data))
                return response_of(exchange, result)
            result = result.data
        elif exchange.is_response(result):
            return exchange.with_encoded_body(result, self._encode_body)
        if not exchange.blocking and (exchange.encodes_in_thread or hasattr(result, "__anext__")):
            answer = await exchange.to_thread(partial(self._success, exchange, result))
        else:
            answer = self._success(exchange, result)
        return exchange.deliver(exchange.respond(answer))

    def _success(self, exchange: Exchange, result: object) -> Answer:
        return envelopes.success(exchange, self._data(exchange, result))

    def _encode_body(self, body: object, status: int) -> bytes:
        keep = self.action.body_filter if status < 400 and body is not None else None
        return encode_whole(body if keep is None else keep(body))

    def _data(self, exchange: Exchange, result: Any) -> object:
        if hasattr(result, "__anext__") and isinstance(result, AsyncIterator):
            result = exchange.iterate(result)
        if type(result) is GeneratorType and not self.action.read_only:
            # A write that works as it yields must finish, however little of it is shown.
            result = list(result)
        return result if self.action.filter is None else self.action.filter(result)

    async def serve_person(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        action = self.action
        path = exchange.enter_view(args, kwargs)
        if self._is_called_by_the_app(exchange, args, kwargs):
            return await self.run_view(args, kwargs)
        exchange.varies = True
        if exchange.method in SAFE_METHODS and not action.read_only:
            return exchange.respond(people.WRITE_NEEDS_POST)
        try:
            if exchange.method not in SAFE_METHODS:
                refuse_cross_site(exchange)
            if action.conditions:
                await self.check_conditions(exchange)
            values = await self._person_values(exchange, path)
        except CallError as error:
            return await self._turn_down(exchange, error, isinstance(error, InvalidInput))
        exchange.entered = True
        try:
            result = await self.run_view(args, self._with_path(kwargs, path, values))
        except CallError as error:
            return exchange.abort(await self._turn_down(exchange, error, True))

        if type(result) is Reply:
            if result.response is not None:
                return response_of(exchange, result)
            result = result.data
        elif exchange.is_response(result):
            return exchange.with_encoded_body(result, self._encode_body)
        answer = await exchange.offload(lambda: people.data(exchange, self._data(exchange, result)))
        return exchange.respond(answer)

    def _is_called_by_the_app(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> bool:
        inputs, names = self.action.signature.inputs, self.action.signature.names
        given = {*names[: len(args)], *exchange.caller_keywords(kwargs)}
        if any(parameter.name in given for parameter in inputs):
            return True
        needs_us = any(it.default is EMPTY and it.name not in kwargs for it in inputs)
        return not needs_us and not exchange.surface.leads_to(exchange.routed_view(), self.action)

    async def _person_values(self, exchange: Exchange, path: Mapping[str, Any]) -> Kwargs:
        arguments = self._input(exchange, path)
        if exchange.method in SAFE_METHODS:
            return arguments.from_form(exchange.query(), path)
        if people.posts_form(exchange):
            posted = await exchange.form()
            names = {name for name, _ in posted}
            in_url = [pair for pair in exchange.query() if pair[0] not in names]
            return arguments.from_form([*in_url, *posted], path)
        if body := await read_body(exchange):
            return arguments.from_json(body, path)
        return arguments.from_form(exchange.query(), path)

    async def _turn_down(self, exchange: Exchange, error: CallError, fixable: bool) -> Any:
        on_invalid = self.action.options.get("on_invalid")
        if not (fixable and on_invalid):
            return exchange.respond(people.problems_page(exchange, error))
        arguments = (*exchange.view_request(), people.problems_of(error))
        return await exchange.offload(lambda: exchange.resolve(on_invalid, *arguments))


def response_of(exchange: Exchange, reply: Reply) -> Any:
    # ASGI and WSGI responses are callable too.
    deferred = callable(reply.response) and not exchange.is_response(reply.response)
    return reply.response() if deferred else reply.response
