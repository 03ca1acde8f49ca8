"""Django's URL patterns, through includes and namespaces."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.urls import LocalePrefixPattern, URLResolver, get_resolver
from django.utils.regex_helper import normalize

from webmcp_surface.routes import PathParam, Route

# A named group, with one level of groups inside it.
_NAMED_GROUP = re.compile(r"\(\?P<(\w+)>((?:\\.|\[(?:\\.|[^]\\])*]|\([^()]*\)|[^()\\[])*)\)")
_PLACEHOLDER = re.compile(r"%\((\w+)\)s")


def routes_of(urlconf: str | None) -> Iterator[Route]:
    for chain in _chains(get_resolver(urlconf).url_patterns):
        yield _route(chain)


def has_translated_urls(urlconf: str | None) -> bool:
    return any(
        isinstance(link.pattern, LocalePrefixPattern)
        or not isinstance(getattr(link.pattern, "_route", getattr(link.pattern, "_regex", "")), str)
        for chain in _chains(get_resolver(urlconf).url_patterns)
        for link in chain
    )


def _chains(patterns: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """Each view's pattern, after the includes that lead to it."""
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from ((pattern, *chain) for chain in _chains(pattern.url_patterns))
        else:
            yield (pattern,)


def _route(chain: tuple[Any, ...]) -> Route:
    *includes, leaf = chain
    regex = "".join(link.pattern.regex.pattern.removeprefix("^") for link in chain)
    converters = {name: it for link in chain for name, it in link.pattern.converters.items()}
    extras = {*leaf.default_args, *(name for link in includes for name in link.default_kwargs)}
    namespaces = [link.namespace for link in includes if link.namespace]
    mistake = None
    try:
        # The same forms that `reverse` fills in.
        template, names = max(normalize(regex), key=lambda form: len(form[1]))
    except NotImplementedError:
        template, names = "", []
    if (not template and regex.strip("$\\Z")) or any(re.fullmatch(r"_\d+", name) for name in names):
        mistake = (
            f"Its URL pattern {regex!r} can't be filled in by name. Use path() or named groups."
        )
    return Route(
        leaf.callback,
        "/" + _PLACEHOLDER.sub(r"{\1}", template),
        ":".join([*namespaces, leaf.name]) if leaf.name else None,
        params={name: _param(name, converters, regex) for name in names},
        extras=frozenset(extras),
        mistake=mistake,
    )


def _param(name: str, converters: Mapping[str, Any], regex: str) -> PathParam:
    if converter := converters.get(name):
        return PathParam.of(converter, converter.regex, converter.to_url)
    return PathParam.of(None, dict(_NAMED_GROUP.findall(regex)).get(name, "[^/]+"), str)
