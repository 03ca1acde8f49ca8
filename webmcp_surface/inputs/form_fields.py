"""A person's query string or form post as arguments.

The shape decides how text is read. Unknown names are passed over, and an empty field counts as
left out. A name that ends in `:json` carries JSON whatever its type, for the few values that
plain text can't express.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from webmcp_surface.inputs.parsing import check_depth, parse_json, require_unicode
from webmcp_surface.inputs.shapes import Shape

JSON_SUFFIX = ":json"
ABSENT: Any = object()
_BOOLEANS = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}
_INTEGER = re.compile(r"-?[0-9]{1,15}")
_FRACTION = re.compile(r"-?[0-9]{0,15}\.[0-9]+")
_INDEX = re.compile(r"[0-9]{1,9}")


class _Entry(NamedTuple):
    name: str
    """What is left of the dotted name at this level."""
    text: str
    is_json: bool


def read_fields(shape: Shape, pairs: Sequence[tuple[str, str]]) -> dict[str, Any]:
    require_unicode(*map("".join, pairs))
    entries = [
        _Entry(name.removesuffix(JSON_SUFFIX).removesuffix("[]"), text, name.endswith(JSON_SUFFIX))
        for name, text in pairs
    ]
    # Even a model that allows extra keys has no use for a CSRF token or a submit button.
    fields = shape.record.fields
    known = [e for e in entries if e.is_json or e.name in fields or _head(e.name) in fields]
    return _filled(shape, *_read_object(shape, known, depth=1))


def from_text(shape: Shape, text: str) -> Any:
    """Text as the boolean or number that it spells, where the type can't be text."""
    if shape.free_text or text in shape.choices:
        return text
    text = text.strip()
    numeric = bool(shape.kinds & {"integer", "number"}) and not shape.decimal
    if numeric and _INTEGER.fullmatch(text):
        return int(text)
    if numeric and _FRACTION.fullmatch(text):
        return float(text)
    return _BOOLEANS.get(text.lower(), text) if "boolean" in shape.kinds else text


def _head(name: str) -> str:
    return name.partition(".")[0]


def _grouped(entries: list[_Entry], whole_names: Mapping[str, object]) -> dict[str, list[_Entry]]:
    groups: dict[str, list[_Entry]] = {}
    for name, text, is_json in entries:
        head, _, rest = (name, "", "") if name in whole_names else name.partition(".")
        groups.setdefault(head, []).append(_Entry(rest, text, is_json))
    return groups


def _read(shape: Shape, entries: list[_Entry], depth: int, required: bool = False) -> Any:
    """The value of one field, which lies within `depth` containers."""
    if nested := [entry for entry in entries if entry.name]:
        check_depth(depth + 1)
        if "array" in shape.kinds and all(_INDEX.fullmatch(_head(e.name)) for e in nested):
            rows = sorted(_grouped(nested, {}).items(), key=lambda row: int(row[0]))
            items = [_read(shape.item(i), row, depth + 1) for i, (_, row) in enumerate(rows)]
            return [item for item in items if item is not ABSENT] or ABSENT
        if "object" in shape.kinds:
            given, blank = _read_object(shape, nested, depth + 1)
            return _filled(shape, given, blank) if given or required else ABSENT
    own = [entry for entry in entries if not entry.name]
    if own and own[-1].is_json:
        with suppress(ValueError):
            return parse_json(own[-1].text.encode(), depth)
    return read_texts(shape, [entry.text for entry in own], depth)


def read_texts(shape: Shape, texts: list[str], depth: int) -> Any:
    only_array = shape.kinds - {"null"} == {"array"}
    if not only_array and not ("array" in shape.kinds and len(texts) > 1):
        # The last one wins, so a hidden input can stand in for an unticked checkbox.
        return from_text(shape, texts[-1]) if texts and _has_value(shape, texts[-1]) else ABSENT
    if len(texts) == 1 and texts[0].startswith("[") and not shape.item(0).free_text:
        return texts[0]
    check_depth(depth + 1)
    given = [text for index, text in enumerate(texts) if _has_value(shape.item(index), text)]
    return [from_text(shape.item(index), text) for index, text in enumerate(given)] or ABSENT


def _has_value(shape: Shape, text: str) -> bool:
    return bool(text if shape.free_text else text.strip())


def _read_object(
    shape: Shape, entries: list[_Entry], depth: int
) -> tuple[dict[str, Any], set[str]]:
    """The fields that have a value, and the names of those that were left blank."""
    record = shape.record
    given, blank = {}, set()
    for key, group in _grouped(entries, record.fields).items():
        if field := record.get(key):
            value = _read(field, group, depth, required=key in record.required)
            if value is ABSENT:
                blank.add(key)
            else:
                given[key] = value
    return given, blank


def _filled(shape: Shape, given: dict[str, Any], blank: set[str]) -> dict[str, Any]:
    """Required fields, given the value that a blank or unticked control stands for."""
    record = shape.record_for(given)
    for key in record.missing(given):
        field = record.fields[key]
        if key in blank and "null" in field.kinds and not field.anything:
            given[key] = None
        elif key in blank and (field.free_text or "" in field.choices):
            given[key] = ""
        elif field.kinds == {"boolean"}:
            given[key] = False
    return given
