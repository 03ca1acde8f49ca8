"""`@agent_action`: check a declaration, and put a doorway in front of the view."""

from __future__ import annotations

import contextlib
import functools
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from types import UnionType
from typing import Any, TypedDict, Union, Unpack, get_args, get_origin, overload

from webmcp_surface.boundaries import (
    AgentBoundary,
    Condition,
    condition_mistakes,
    conditions_of,
    find_boundary,
)
from webmcp_surface.doorways import Doorway, TypedDoorway
from webmcp_surface.encoding import output_filter
from webmcp_surface.errors import DeclarationError, DeclarationWarning, raise_mistakes
from webmcp_surface.exchange import current
from webmcp_surface.inputs import schema_problem, split_docstring
from webmcp_surface.names import STATE_TOOL, dotted_name, name_mistakes
from webmcp_surface.settings import budget_mistake
from webmcp_surface.signatures import Signature, is_async
from webmcp_surface.sites import Site
from webmcp_surface.wrapped import (
    default_name,
    is_existing_view,
    wrapped_doorway,
    wrapping_mistakes,
)

View = Callable[..., Any]

# `functools.wraps` copies this attribute, so it shows through the decorators above ours.
ACTIONS = "__webmcp_actions__"
# On a function that has been decorated, to notice a route that leads to it and not to its wrapper.
DECORATED_AS = "__webmcp_decorated_as__"
_ADVISED_NAME_LENGTH = 30


class Options(TypedDict, total=False):
    """`title`, `description` and `confirm` may be lazy translations."""

    name: str
    title: object
    description: object
    read_only: bool
    destructive: bool
    consequential: bool
    untrusted: bool
    budget: int
    boundary: AgentBoundary | str
    when: Condition
    confirm: object
    on_invalid: Callable[..., Any]
    price: str
    form: Any
    fields: Sequence[str]
    fixed: Mapping[str, Any]
    succeeded: Callable[..., object]


class Action:
    """A view as its developer declared it. A `Tool` is an action on a route."""

    def __init__(self, view: View, options: Options, *, existing: bool) -> None:
        self.view = view
        self.options = options
        self.site = Site()
        self.culprit = dotted_name(view)
        self.is_async = is_async(view)
        self.read_only = options.get("read_only", False)
        self.budget = options.get("budget")
        summary, self.parameter_descriptions = split_docstring(view.__doc__ or "")
        self.description = options.get("description", summary)

        mistakes = self._option_mistakes()
        self.boundary = find_boundary(options.get("boundary"), mistakes)
        self.conditions = conditions_of(self.boundary, options.get("when"))
        # A second tool on a typed view must not open a way round the first one's `when`.
        for inner in getattr(view, ACTIONS, ()):
            self.conditions += () if inner.is_existing_view else inner.conditions
        own_name = options.get("name", default_name(view))
        self.name = "_".join((*(self.boundary.parts if self.boundary else ()), str(own_name)))
        mistakes += [f"{why} Set name=..." for why in name_mistakes("tool name", self.name)]
        if self.name == STATE_TOOL:
            mistakes.append(f"{STATE_TOOL} is the SDK's own tool. Set another name=...")
        self.is_existing_view = existing or is_existing_view(view, options)
        mistakes += wrapping_mistakes(self)
        if not self.is_existing_view:
            # A name that is defined further down the module is checked with the routes.
            with contextlib.suppress(NameError):
                mistakes += self.type_mistakes()
        raise_mistakes(self.culprit, mistakes)
        if len(self.name) > _ADVISED_NAME_LENGTH:
            advice = (
                f"{self.name} is over the {_ADVISED_NAME_LENGTH} characters that Chrome advises."
            )
            warnings.warn(f"{self.culprit}: {advice}", DeclarationWarning, stacklevel=3)

    def _option_mistakes(self) -> list[str]:
        options = self.options
        mistakes = condition_mistakes(options.get("when"))
        mistakes += [
            f"agent_action has no option {key!r}. Use one of {', '.join(Options.__annotations__)}."
            for key in options
            if key not in Options.__annotations__
        ]
        if inspect.isclass(self.view):
            mistakes.append("It is a class. Decorate one of its methods, or wrap its as_view().")
        # A lazy translation can't be read at import time.
        if self.description is None or (
            isinstance(self.description, str) and not self.description.strip()
        ):
            mistakes.append("It has no description. Give it a docstring, or set description=...")
        if self.budget is not None and (why := budget_mistake(self.budget)):
            mistakes.append(f"Its budget {why}")
        if not callable(options.get("on_invalid", callable)):
            mistakes.append("`on_invalid` must be a function that returns a response.")
        if self.read_only and options.get("destructive"):
            mistakes.append("It is both read_only and destructive. Remove one.")
        return mistakes

    def type_mistakes(self) -> list[str]:
        return list(filter(None, map(schema_problem, self.signature.inputs)))

    @functools.cached_property
    def signature(self) -> Signature:
        return Signature(self.view, self.site, lenient=self.is_existing_view)

    @functools.cached_property
    def filter(self) -> Callable[[object], object] | None:
        try:
            return output_filter(self.signature.returns)
        except NameError:
            if self.is_existing_view:
                return None
            raise

    @functools.cached_property
    def body_filter(self) -> Callable[[object], object] | None:
        """The filter for the first item of a `(body, status)` tuple."""
        if self.filter is None:
            return None
        returns = self.signature.returns
        options = get_args(returns) if get_origin(returns) in (Union, UnionType) else (returns,)
        bodies = tuple(get_args(it)[0] if get_origin(it) is tuple else it for it in options)
        return output_filter(Union[bodies])  # noqa: UP007

    @functools.cached_property
    def doorway(self) -> Doorway:
        return wrapped_doorway(self) if self.is_existing_view else TypedDoorway(self)


@overload
def agent_action(view: View, /, **options: Unpack[Options]) -> View: ...
@overload
def agent_action(**options: Unpack[Options]) -> Callable[[View], View]: ...
def agent_action(view: View | None = None, /, **options: Unpack[Options]) -> Any:
    """Publish a view as a tool. It keeps its route, and people use it as before.

    As a decorator, bare or with keywords, it types the view: arguments are validated against
    the signature first. `agent_action(view, description=..., form=...)` wraps an existing view.
    """
    if view is None:
        return lambda view: _wrap(Action(view, options, existing=False))
    if not callable(view):
        raise DeclarationError(f"agent_action takes keywords: write agent_action(name={view!r}).")
    return _wrap(Action(view, options, existing=bool(options)))


def _wrap(action: Action) -> View:
    view = action.view

    def in_sync_code(*args: Any, **kwargs: Any) -> Any:
        exchange = current.get()
        if exchange is None or exchange.entered:
            return view(*args, **kwargs)
        return exchange.block(action.doorway.enter(exchange, args, kwargs))

    async def in_async_code(*args: Any, **kwargs: Any) -> Any:
        exchange = current.get()
        if exchange is None or exchange.entered:
            return await view(*args, **kwargs)
        outer, exchange.blocking = exchange.blocking, False
        try:
            return await action.doorway.enter(exchange, args, kwargs)
        finally:
            exchange.blocking = outer

    wrapper = functools.wraps(view)(in_async_code if action.is_async else in_sync_code)
    setattr(wrapper, ACTIONS, (*getattr(view, ACTIONS, ()), action))
    if inspect.isfunction(view) and not action.is_existing_view:
        setattr(view, DECORATED_AS, action)
    return wrapper
