"""Arguments on their way through FastAPI.

Reading them here raises nothing: a fault is kept for later, as a dependency's 401 comes first.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from starlette.responses import Response

from webmcp_surface import envelopes
from webmcp_surface.doorways import Kwargs
from webmcp_surface.errors import CallError, InvalidInput
from webmcp_surface.exchange import Exchange, Pairs
from webmcp_surface.inputs import Input, parse_arguments, query_arguments
from webmcp_surface.inputs.parsing import invalid_input
from webmcp_surface.integrations.starlette.fastapi_operations import Operation

# A key of the ASGI scope.
CALL = "webmcp.call"
_PLACES = ("path", "query", "body", "header", "cookie")

Faults = Sequence[Mapping[str, Any]]


class Call:
    """`validate` is our own reading of the arguments. It raises InvalidInput, with our hints."""

    # What the doorway gave back to FastAPI, if that was a response.
    response: Response | None = None

    def __init__(
        self,
        operation: Operation,
        arguments: Input,
        path: Kwargs,
        read: Callable[[], Kwargs | Pairs],
        validate: Callable[[], Kwargs],
    ) -> None:
        self.operation = operation
        self.validate = validate
        self._arguments = arguments
        try:
            values, is_faulty = arguments.repaired(read(), path)
        except CallError:
            values, is_faulty = {}, True
        self.translation = operation.translate(values)
        self.translation.is_doubtful |= is_faulty

    def settle(self, kwargs: Kwargs) -> Kwargs:
        """The view's keywords, once what FastAPI could not judge has been validated."""
        if not self.translation.is_doubtful:
            return kwargs
        values, declared = self.validate(), self.operation.arguments
        return kwargs | {declared[name].keyword: values[name] for name in self.translation.unsaid}

    def shown_query(self, kwargs: Kwargs) -> Pairs:
        """The query of a person's URL for this call, without defaults and secrets."""
        declared = self.operation.arguments.items()
        values = {name: kwargs[it.keyword] for name, it in declared if it.keyword in kwargs}
        shown = {name.rpartition(".")[2] for name, _ in self._arguments.to_query(values)}
        return [pair for pair in self.translation.query if pair[0] in shown]


def agents_call(
    exchange: Exchange, operation: Operation, arguments: Input, body: bytes, path: Kwargs
) -> Call:
    if exchange.tool and exchange.tool.action.read_only:
        exchange.read_key = envelopes.read_key(exchange, body)
    if exchange.method == "GET":
        query = exchange.query(), envelopes.query_kinds(exchange)
        read, validate = (
            partial(query_arguments, *query),
            partial(arguments.from_query, *query, path),
        )
    else:
        read, validate = partial(parse_arguments, body), partial(arguments.from_json, body, path)
    return Call(operation, arguments, path, read, validate)


def persons_call(operation: Operation, arguments: Input, pairs: Pairs, path: Kwargs) -> Call:
    return Call(operation, arguments, path, lambda: pairs, lambda: arguments.from_form(pairs, path))


def problems_in(faults: Faults) -> InvalidInput:
    """FastAPI's messages, without the input that they quote."""
    problems = {}
    for fault in faults:
        path = tuple(fault.get("loc", ()))
        is_missing = fault.get("type") == "missing"
        hint = "required, and can't be empty" if is_missing else fault.get("msg", "invalid")
        problems[path[1:] if path and path[0] in _PLACES else path] = hint
    return invalid_input(problems)
