"""`@agent_state` and `publish_state`: the slices of `get_page_state`.

A provider declared in the module, or during the call of an app factory, that sets an app up
belongs to the apps set up there. Any other provider belongs to every app in the process.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar, overload

from webmcp_surface.boundaries import (
    AgentBoundary,
    Condition,
    condition_mistakes,
    conditions_of,
    find_boundary,
)
from webmcp_surface.encoding import output_filter
from webmcp_surface.errors import DeclarationError, raise_mistakes, undefined_type
from webmcp_surface.exchange import current
from webmcp_surface.names import dotted_name, name_mistakes
from webmcp_surface.signatures import Signature
from webmcp_surface.sites import Site

F = TypeVar("F", bound=Callable[..., Any])

declared: list[Provider] = []
# By the identity of each of their scopes.
_app_sites: dict[int, Site] = {}


class Provider:
    def __init__(
        self,
        function: Callable[..., Any],
        key: str,
        boundary: AgentBoundary | str | None,
        when: Condition | None,
        untrusted: bool,
    ) -> None:
        self.function = function
        self.site = Site()
        self.culprit = dotted_name(function)
        mistakes = name_mistakes("key", key) + condition_mistakes(when)
        self.boundary = find_boundary(boundary, mistakes)
        raise_mistakes(self.culprit, mistakes)
        self.key = f"{self.boundary.path}.{key}" if self.boundary else key
        self.conditions = conditions_of(self.boundary, when)
        self.untrusted = untrusted
        self._parameters = inspect.signature(function).parameters

    @functools.cached_property
    def signature(self) -> Signature:
        return Signature(self.function, self.site, lenient=True)

    @functools.cached_property
    def filter(self) -> Callable[[object], object] | None:
        return output_filter(self.signature.returns)

    def wanted_names(self) -> list[str]:
        """The parameters that only a page's path, or its tag, can fill."""
        return [
            name
            for name in self.signature.names
            if name not in (self.signature.request, "context")
            and self._parameters[name].default is inspect.Parameter.empty
        ]

    def arguments(self, request: Any, offered: Mapping[str, Any]) -> dict[str, Any] | None:
        """None on a page that lacks a path parameter that the provider needs."""
        if any(name not in offered for name in self.wanted_names()):
            return None
        offered = {**offered, self.signature.request or "": request}
        return {name: offered[name] for name in self.signature.names if name in offered}


@overload
def agent_state(provider: F, /) -> F: ...
@overload
def agent_state(
    key: str | None = None,
    /,
    *,
    boundary: AgentBoundary | str | None = None,
    when: Condition | None = None,
    untrusted: bool = False,
) -> Callable[[F], F]: ...
def agent_state(
    key: Any = None,
    /,
    *,
    boundary: AgentBoundary | str | None = None,
    when: Condition | None = None,
    untrusted: bool = False,
) -> Any:
    """Mark the provider of one slice of state. Its key is the function's name unless one is given.

    It runs only when an agent reads state, after the page's view has answered 200. It may take
    `request`, the template's `context` and the page's path parameters.
    """

    def declare(function: F, key: str | None = key) -> F:
        name = getattr(function, "__name__", "") if key is None else key
        declared.append(Provider(function, name, boundary, when, untrusted))
        return function

    return declare(key, None) if callable(key) else declare


def publish_state(key: str, value: object, *, untrusted: bool = False) -> None:
    """Add a slice to the page being rendered. A callable is called only if an agent reads state."""
    exchange = current.get()
    if exchange is not None:
        exchange.published = {**exchange.published, key: (value, bool(untrusted))}


def claim_site() -> Site:
    """Note where an app is being set up."""
    site = Site()
    _app_sites.update(dict.fromkeys(site.scopes, site))
    return site


def providers_for(
    site: Site | None,
    action_sites: Collection[Site],
    chosen: Collection[Callable[..., object]] | None,
) -> list[Provider]:
    """One app's providers: those `chosen` in its settings, else those that belong to it."""
    if chosen is None:
        own = [p for p in declared if _belongs(p, site)]
    else:
        own = [p for p in declared if p.function in chosen]
        if plain := [f for f in chosen if all(p.function != f for p in own)]:
            raise_mistakes(dotted_name(plain[0]), ["It is in `providers`. Add @agent_state to it."])
    by_key: dict[str, Provider] = {}
    # Of one function declared again and again, the copy made beside this app's actions wins.
    beside_actions = {it.scopes[0] for it in action_sites}
    for provider in sorted(own, key=lambda provider: provider.site.scopes[0] in beside_actions):
        rival = by_key.get(provider.key)
        if rival and not _is_redeclared(rival.function, provider.function):
            raise DeclarationError(
                f"{rival.culprit} and {provider.culprit} both provide the state key "
                f"{provider.key!r}. Rename one, put one in an AgentBoundary, or, if they serve "
                "different apps, list each app's own in its `providers` setting."
            )
        by_key[provider.key] = provider
    own = [provider for provider in own if by_key[provider.key] is provider]
    for provider in own:
        try:
            _ = provider.filter
        except NameError as error:
            raise_mistakes(provider.culprit, [undefined_type(error)])
    return own


def _belongs(provider: Provider, site: Site | None) -> bool:
    claimed = next((scope for scope in provider.site.scopes if scope in _app_sites), None)
    return claimed is None or (site is not None and claimed in site.scopes)


def _is_redeclared(first: Any, second: Any) -> bool:
    codes = [
        getattr(inspect.unwrap(function), "__code__", function) for function in (first, second)
    ]
    return bool(codes[0] == codes[1])
