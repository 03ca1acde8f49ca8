"""Flask's URL rules, blueprints' included."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from flask import Flask
from werkzeug.routing import Rule

from webmcp_surface.routes import PathParam, Route

_VARIABLE = re.compile(r"<(?:\w+(?:\(.*?\))?:)?(\w+)>")


def routes_of(app: Flask) -> Iterator[Route]:
    pages = {rule.rule for rule in app.url_map.iter_rules() if "GET" in (rule.methods or ())}
    for rule in app.url_map.iter_rules():
        if rule.endpoint in app.view_functions and not rule.redirect_to:
            params = {name: _param(rule, name) for name in _VARIABLE.findall(rule.rule)}
            yield Route(
                app.view_functions[rule.endpoint],
                _VARIABLE.sub(r"{\1}", rule.rule),
                rule.endpoint,
                rule.methods,
                params,
                extras=frozenset(rule.arguments - params.keys()),
                passes_request=False,
                has_other_get=rule.rule in pages,
            )


def _param(rule: Rule, name: str) -> PathParam:
    # Werkzeug has no public way from a rule to its converters.
    converter: Any = rule._converters[name]
    return PathParam.of(converter, converter.regex, lambda value: unquote(converter.to_url(value)))
