"""Reads a reply as a program would: tables become records again, and escapes are undone."""

from typing import Any

from webmcp_surface.encoding.markers import ELLIPSIS, MARKER, unescape, unescape_key
from webmcp_surface.encoding.tables import parse_line


class Marker(str):
    """A string that is a marker, or text that ends in one.

    `kept` is the text before the cut, or `None` where a list or mapping was cut. `missing` and
    `cursor` are `None` where the marker gives none.
    """

    kept: str | None
    missing: int | None
    cursor: str | None


class _Data(str):
    """A user's text that reads like a marker now that its escape is gone."""


def decode_tables(value: Any) -> Any:
    """`value` with each table as a list of records. Markers stay, as `Marker` strings."""
    if isinstance(value, str):
        return _decode_text(value)
    if isinstance(value, list):
        return list(map(decode_tables, value))
    if not isinstance(value, dict):
        return value
    if _is_table(value):
        names = [_decode_text(str(name)) for name in parse_line(value["columns"])]
        return [
            _as_marker(line) or dict(zip(names, map(decode_tables, parse_line(line)), strict=True))
            for line in value["rows"]
        ]
    return {_decode_text(key, is_key=True): decode_tables(item) for key, item in value.items()}


def find_cursors(value: Any) -> list[str]:
    """The cursors of the markers in a reply, in order, with its tables decoded or not."""
    if isinstance(value, str):
        found = _as_marker(value)
        return [found.cursor] if found and found.cursor else []
    if isinstance(value, dict):
        value = [part for entry in value.items() for part in entry]
    if isinstance(value, list):
        return [cursor for item in value for cursor in find_cursors(item)]
    return []


def _is_table(value: dict[str, Any]) -> bool:
    return (
        value.keys() == {"columns", "rows"}
        and not any(isinstance(key, _Data) for key in value)
        and isinstance(value["columns"], str)
        and isinstance(value["rows"], list)
    )


def _decode_text(text: str, *, is_key: bool = False) -> str:
    if isinstance(text, _Data):
        return text
    if found := _as_marker(text):
        return found
    plain = unescape_key(text) if is_key else unescape(text)
    return text if plain == text else _Data(plain)


def _as_marker(text: str) -> Marker | None:
    if isinstance(text, _Data) or not (parts := MARKER.search(text)):
        return None
    before = text[: parts.start()]
    if before and not before.endswith(ELLIPSIS):
        return None
    found = Marker(text)
    found.kept = unescape(before.removesuffix(ELLIPSIS)) if before else None
    found.missing = int(parts["count"]) if parts["count"] else None
    found.cursor = parts["cursor"]
    return found
