"""An agent's arguments as the pairs that a browser would post.

Only what a form post can't express is refused here: an unknown key, or a value of the wrong type.
Bounds and choices are the form's to judge. A field that is left out posts what the form shows.
"""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from webmcp_surface.exchange import Pairs
from webmcp_surface.forms.fields import Field, Role
from webmcp_surface.forms.sheets import Sheet, is_needed, offered_members
from webmcp_surface.inputs import unknown_key_hint
from webmcp_surface.inputs.hints import DETAILED_HINTS
from webmcp_surface.inputs.parsing import invalid_input, parse_json
from webmcp_surface.inputs.schemas import MAX_SAFE_INTEGER
from webmcp_surface.inputs.shapes import Location, spelling
from webmcp_surface.inputs.wording import json_text, limits, noun

# As many as Django takes in one post.
MOST_ITEMS = 1000

_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,300}\.?[0-9]{0,300}|\.[0-9]{1,300})(?:[eE][-+]?[0-9]{1,2})?")
_TEMPORAL: dict[str, Any] = {
    "date": datetime.date,
    "time": datetime.time,
    "date-time": datetime.datetime,
}
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


class _Unfit(Exception):
    """A value that a field can't take. The text, if any, is the hint."""


def compose(sheet: Sheet, arguments: Mapping[str, Any], *, ignore_unknown: bool) -> Pairs:
    """The whole post, or InvalidInput."""
    reader = _Reader(sheet, ignore_unknown)
    values = reader.record(sheet.offered, _unwrapped(sheet, arguments), ())
    if reader.problems:
        # From its class alone, nobody can tell which fields the view will fill in.
        missing = {} if sheet.fields is sheet.declaration.declared else reader.missing
        raise invalid_input(missing | reader.problems)
    fixed = dict(sheet.declaration.fixed)
    buttons = [field for field in sheet.fields.values() if field.role is Role.BUTTON]
    pairs: list[tuple[str, str]] = []
    if buttons and not any(it.name in fixed or it.key in fixed for it in buttons):
        # As Enter does.
        pairs += buttons[0].write(True, buttons[0].key)
    for name, field in sheet.fields.items():
        if name in fixed or field.key in fixed:
            pairs += field.write(fixed.pop(name if name in fixed else field.key), field.key)
        elif name in values:
            pairs += field.write(values[name], field.key)
        else:
            pairs += field.kept()
    return [*pairs, *plain_pairs(fixed)]


def plain_pairs(values: Mapping[str, Any]) -> Pairs:
    """Values for which no field is known. False is a checkbox that is left empty."""
    return [
        (key, "on" if item is True else str(item))
        for key, value in values.items()
        for item in (value if isinstance(value, list | tuple) else [value])
        if item is not None and item is not False
    ]


def _unwrapped(sheet: Sheet, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """The contents of a lone key such as `params`, if they are this form's fields."""
    if len(arguments) == 1 and arguments.keys().isdisjoint(sheet.offered):
        inner = _decoded(next(iter(arguments.values())))
        if isinstance(inner, dict) and inner and inner.keys() <= sheet.offered.keys():
            return inner
    return arguments


def _decoded(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            return parse_json(value.encode(), depth=1)
    return value


class _Reader:
    def __init__(self, sheet: Sheet, ignore_unknown: bool) -> None:
        self._sheet = sheet
        self._ignore_unknown = ignore_unknown
        self.problems: dict[Location, str] = {}
        # The form would say so itself, but these save a turn when the call fails here.
        self.missing: dict[Location, str] = {}

    def record(
        self, fields: Mapping[str, Field], given: Mapping[str, Any], at: Location
    ) -> dict[str, Any]:
        """The values under their fields' own names."""
        values = {}
        for key, value in given.items():
            if key not in fields:
                self._unknown(key, fields, at)
            elif not _is_placeholder(fields[key], value):
                values[fields[key].name] = self._read(fields[key], value, (*at, key))
        for key, field in fields.items():
            if field.name not in values and is_needed(field):
                self.missing[*at, key] = "required"
        return values

    def _unknown(self, key: str, known: Mapping[str, Field], at: Location) -> None:
        if not self._ignore_unknown:
            detailed = len(self.problems) < DETAILED_HINTS
            self.problems[*at, key] = unknown_key_hint(key, known) if detailed else "unknown key"

    def _read(self, field: Field, value: Any, at: Location) -> Any:
        if value is None or value == "":
            return None
        try:
            return self._value(field, value, at)
        except _Unfit as unfit:
            node = self._sheet.node(field)
            phrase = ", ".join([noun(node), *limits(node)])
            article = "an" if phrase[0] in "aeioI" else "a"
            self.problems[at] = str(unfit) or f"must be {article} {phrase}"
            return None

    def _value(self, field: Field, value: Any, at: Location) -> Any:
        if field.multiple:
            return [self._choice(field, item) for item in _items(value)]
        if field.is_choice:
            return self._choice(field, value)
        if field.kind == "object":
            if not isinstance(record := _decoded(value), dict):
                raise _Unfit
            return self.record(offered_members(field), record, at)
        if field.kind == "array":
            items = _items(value)
            places = [field.item] * len(items) if field.item else field.parts
            # WTForms drops the entries past its limit without a word.
            most: Any = field.limits.get("maxItems", MOST_ITEMS)
            if len(items) != len(places) or len(items) > most:
                raise _Unfit
            return [self._read(it, items[i], (*at, i)) for i, it in enumerate(places)]
        return _scalar(field.kind, value)

    def _choice(self, field: Field, value: Any) -> str:
        """A listed choice may be given in another letter case, or by its label."""
        text = str(value) if isinstance(value, bool | float) else _scalar("string", value)
        options = self._sheet.listed(field) or ()
        if any(text == option[0] for option in options):
            return text
        # A number that is nobody's id must not be taken for somebody's name.
        for place in (0,) if text.strip().isdecimal() else (0, 1):
            matches = {it[0] for it in options if spelling(it[place]) == spelling(text)}
            if len(matches) == 1:
                return matches.pop()
        return text


def _is_placeholder(field: Field, value: object) -> bool:
    """Null or empty text for a field that can't be emptied."""
    if not (field.required or field.kind in ("boolean", "object")):
        return False
    return value is None or (value == "" and field.kind != "string")


def _items(value: Any) -> list[Any]:
    items = _decoded(value)
    if not isinstance(items, list):
        return [items]
    if len(items) > MOST_ITEMS:
        raise _Unfit(f"must have at most {MOST_ITEMS} items")
    return items


def _scalar(kind: str, value: Any) -> Any:
    if kind == "json":
        return value if isinstance(value, str) else json_text(value)
    if isinstance(value, int | float) and abs(value) > MAX_SAFE_INTEGER:
        raise _Unfit("too large for a JSON number; send it as a string")
    if kind == "boolean" and spelling(value) in _BOOLEANS:
        return _BOOLEANS[spelling(value)]
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise _Unfit
    text = str(value)
    if kind == "string":
        return text
    if kind in ("integer", "number") and _NUMBER.fullmatch(text.strip()):
        number = Decimal(text)
        if kind == "number":
            return number
        if number == number.to_integral_value():
            return int(number)
    if kind in _TEMPORAL and not _NUMBER.fullmatch(text):
        with suppress(ValueError):
            return _TEMPORAL[kind].fromisoformat(text.strip())
    raise _Unfit
