"""An app's routes in no framework's terms, and the actions behind each one's decorators."""

import functools
import inspect
import re
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from webmcp_surface.actions import ACTIONS, Action

WRITE_METHODS = ("POST", "PUT", "PATCH", "DELETE")
_SCHEMAS: dict[str, dict[str, Any]] = {
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "uuid": {"type": "string", "description": "UUID"},
}


@dataclass(frozen=True, slots=True)
class PathParam:
    pattern: str
    schema: dict[str, Any]
    to_text: Callable[[Any], object] = str

    @classmethod
    def of(cls, converter: object, pattern: str, to_text: Callable[[Any], object]) -> "PathParam":
        """All three frameworks name their converters alike: IntConverter, IntegerConvertor."""
        kind = re.match("int|float|uuid|", type(converter).__name__.lower())
        return cls(pattern, _SCHEMAS.get(kind[0] if kind else "", {"type": "string"}), to_text)


@dataclass(frozen=True, slots=True)
class Route:
    """`url` is unquoted, starts at the app's root, and has a `{name}` for each of `params`."""

    view: Any
    url: str
    name: str | None = None
    # None where the route takes any method.
    methods: Collection[str] | None = None
    params: Mapping[str, PathParam] = field(default_factory=dict)
    # Keywords that the route itself gives the view.
    extras: frozenset[str] = frozenset()
    passes_request: bool = True
    # Whether another view answers a GET of the same URL.
    has_other_get: bool = False
    # Why no call can be addressed to this route, if none can.
    mistake: str | None = None


def actions_on(view: Any) -> Iterator[tuple[Action, Collection[str] | None]]:
    """Each action that a route's view leads to, with the methods that reach it if not all do."""
    layers = list(_layers(view))
    allowed = next(filter(None, map(_allowed_methods, layers)), None)
    found = {action: allowed for layer in layers for action in getattr(layer, ACTIONS, ())}
    for layer in layers:
        view_class = layer if inspect.isclass(layer) else getattr(layer, "view_class", None)
        for method in ("GET", *WRITE_METHODS):
            for action in getattr(getattr(view_class, method.lower(), None), ACTIONS, ()):
                found[action] = (method,)
    return iter(found.items())


@functools.lru_cache(4096)
def _actions_behind(view: Any) -> frozenset[Action]:
    return frozenset(action for action, _ in actions_on(view))


def leads_to(view: Any, action: Action) -> bool:
    return isinstance(view, Hashable) and action in _actions_behind(view)


def _layers(view: Any, depth: int = 0) -> Iterator[Any]:
    yield view
    if depth > 20:
        return
    if isinstance(view, functools.partial):
        yield from _layers(view.func, depth + 1)
    elif hasattr(view, "__wrapped__"):
        yield from _layers(view.__wrapped__, depth + 1)
    elif inspect.isfunction(view) and view.__code__.co_flags & inspect.CO_VARKEYWORDS:
        # A decorator written without `functools.wraps` holds its view only in its closure.
        for value in _closure(view).values():
            if inspect.isfunction(value) and value is not view:
                yield from _layers(value, depth + 5)


def _closure(function: Any) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:
            continue
    return values


def _allowed_methods(layer: Any) -> Collection[str] | None:
    """Django's `require_POST` and its kin keep their methods only in their closure."""
    return _closure(layer).get("request_method_list") if inspect.isfunction(layer) else None
