"""An action on its route: what the manifest says of it."""

from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import quote

from pydantic_core import to_json

from webmcp_surface.actions import Action
from webmcp_surface.errors import raise_mistakes, undefined_type
from webmcp_surface.routes import WRITE_METHODS, Route
from webmcp_surface.settings import Settings

_INERT = str.maketrans({char: f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"})
_TEXTS = ("title", "confirm", "price")
NOTHING: frozenset[str] = frozenset()


def inert_json(value: object) -> str:
    """JSON that can't end, or open a comment in, the script element that holds it."""
    return to_json(value).decode().translate(_INERT)


def pick_method(action: Action, methods: Collection[str] | None) -> str | None:
    preferred = ("GET", *WRITE_METHODS) if action.read_only else WRITE_METHODS
    return next((method for method in preferred if methods is None or method in methods), None)


class Tool:
    def __init__(
        self, action: Action, route: Route, method: str | None, settings: Settings
    ) -> None:
        self.action = action
        self.name = action.name
        self.route = route
        self.method = method
        self._settings = settings
        self._url = quote(route.url, safe="/{}")
        self._texts = (action.description, *(action.options.get(key) for key in _TEXTS))
        self._is_translated = not all(isinstance(text, str | None) for text in self._texts)
        # The last path that was found to lead to its view, which spares resolving it again.
        self.known_path: str | None = None
        self._openings: dict[object, str] = {}
        raise_mistakes(action.culprit, self._mistakes())
        self.input_schema = action.doorway.schema(route, NOTHING, settings)
        self.describes = action.doorway.describes(route)

    def _mistakes(self) -> list[str]:
        mistakes = [self.route.mistake] if self.route.mistake else []
        if self.method is None:
            mistakes.append(
                f"It is a write, and its route {self.route.url} takes only GET. "
                "Let the route take POST, or declare read_only=True."
            )
        try:
            _ = self.action.filter
            return mistakes + self.action.doorway.mistakes(self.route)
        except NameError as error:
            return [*mistakes, undefined_type(error)]

    def definition(self, bound: frozenset[str] = NOTHING) -> dict[str, Any]:
        """The manifest's entry without its URL, for a page that fills in `bound`."""
        action, options = self.action, self.action.options
        hints = {
            "readOnlyHint": action.read_only,
            "consequentialHint": options.get("consequential") or options.get("destructive"),
            "untrustedContentHint": options.get("untrusted"),
        }
        price = f" Price: {options['price']}." if options.get("price") else ""
        schema = self.input_schema
        if bound or action.doorway.language() is not None:
            schema = action.doorway.schema(self.route, bound, self._settings)
        entry: dict[str, Any] = {
            "name": self.name,
            "description": f"{action.description}{price}",
            "inputSchema": schema,
            "annotations": {hint: True for hint, value in hints.items() if value},
            "method": self.method,
        }
        entry |= {key: str(options.get(key)) for key in _TEXTS if options.get(key) is not None}
        if path := {n: p.pattern for n, p in self.route.params.items() if n not in bound}:
            entry["path"] = path
        if self.describes:
            entry["describe"] = True
        return entry

    def entry_json(self, prefix: str, bound: Mapping[str, str]) -> str:
        """The manifest's entry. `prefix` and the values of `bound` are already quoted."""
        names = frozenset(bound) if bound else NOTHING
        key: object = (names, *map(str, self._texts)) if self._is_translated else names
        if (language := self.action.doorway.language()) is not None:
            key = (key, language)
        opening = self._openings.get(key)
        if opening is None:
            opening = self._openings[key] = inert_json(self.definition(names))[:-1]
        url = self._url
        for name, text in bound.items():
            url = url.replace(f"{{{name}}}", text)
        return f'{opening},"url":"{prefix}{url}"}}'
