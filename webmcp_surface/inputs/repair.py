"""One walk over the arguments: mend what the type makes unambiguous, refuse what would mislead.

A value that its type accepts as it stands is never changed. The walk refuses only what Pydantic
would let through with a wrong meaning; every other fault is left for Pydantic to find.
"""

import math
import re
from typing import Any

from webmcp_surface.errors import TooLarge
from webmcp_surface.inputs.hints import DETAILED_HINTS, expectation
from webmcp_surface.inputs.parsing import check_faults, parse_json
from webmcp_surface.inputs.schemas import MAX_SAFE_INTEGER
from webmcp_surface.inputs.shapes import Location, Record, Shape, spelling
from webmcp_surface.inputs.wording import unknown_key_hint

# Pydantic copies a key into every error beneath it.
MAX_KEY_LENGTH = 256

_UNSAFE_INTEGER = "too large for a JSON number; send it as a string"
_LONG_INTEGER = re.compile(r"-?[0-9]{16,300}")
_HUGE_EXPONENT = re.compile(r"[eE]-[\d_]{4}")
_NUMERIC = re.compile(r"[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?")
_DATES = frozenset({"date", "date-time"})


class Repair:
    """The findings of one call."""

    __slots__ = ("_missing", "ignore_unknown", "made", "problems")

    def __init__(self, ignore_unknown: bool) -> None:
        self.ignore_unknown = ignore_unknown
        self._missing = 0
        self.made: set[str] = set()
        self.problems: dict[Location, str] = {}

    def unwrap(self, record: Record, arguments: dict[str, Any]) -> dict[str, Any]:
        """The contents of a lone key such as `params`, if they are this tool's fields."""
        if len(arguments) != 1:
            return arguments
        [(key, inner)] = arguments.items()
        if record.get(key):
            return arguments
        if isinstance(inner, str):
            inner = _decoded(inner, depth=0)
        if isinstance(inner, dict) and inner.keys() <= record.fields.keys():
            self.made.add("wrapper key")
            return inner
        return arguments

    def mend(self, shape: Shape, value: Any, at: Location) -> Any:
        if isinstance(value, str):
            return value if shape.free_text else self._text(shape, value, at)
        if isinstance(value, dict):
            return self._object(shape, value, at) if "object" in shape.kinds else value
        if isinstance(value, list):
            if "array" not in shape.kinds:
                return value
            return [self.mend(shape.item(i), item, (*at, i)) for i, item in enumerate(value)]
        if isinstance(value, bool):
            if "boolean" in shape.kinds:
                return value
            return self._choice(shape, value) or self._refuse(shape, value, at)
        return value if value is None else self._number(shape, value, at)

    def _object(self, shape: Shape, value: dict[str, Any], at: Location) -> dict[str, Any]:
        record = shape.record_for(value)
        mended = {}
        for key, item in value.items():
            field = record.get(key)
            if field is None:
                self._unknown(record, key, at)
                continue
            if len(key) > MAX_KEY_LENGTH and not field.anything:
                raise TooLarge(f"A key may have at most {MAX_KEY_LENGTH} characters.")
            optional = key in record.fields and key not in record.required
            if optional and _is_placeholder(field, item):
                self.made.add("placeholder")
            else:
                mended[key] = self.mend(field, item, (*at, key))
        if len(mended) < len(record.required):
            self._missing += len(record.missing(mended))
            check_faults(self._missing)
        return mended

    def _unknown(self, record: Record, key: str, at: Location) -> None:
        if self.ignore_unknown:
            self.made.add("unknown key")
            return
        detailed = len(self.problems) < DETAILED_HINTS
        place: Location = (*at, key)
        self.problems[place] = unknown_key_hint(key, record.names) if detailed else "unknown key"

    def _text(self, shape: Shape, text: str, at: Location) -> Any:
        if text in shape.choices:
            return text
        if len(matches := shape.choices_by_spelling.get(spelling(text), [])) == 1:
            self.made.add("choice")
            return matches[0]
        if shape.formats and shape.formats <= _DATES and _NUMERIC.fullmatch(text):
            # Pydantic would read 20270115 as seconds since 1970.
            if not shape.kinds & {"integer", "number"}:
                return self._refuse(shape, text, at)
        elif "number" in shape.kinds and _is_beyond_floats(text):
            return self._refuse(shape, text, at)
        if "integer" in shape.kinds and _LONG_INTEGER.fullmatch(text):
            return int(text)
        decoded = _decoded(text, len(at))
        kind = "object" if isinstance(decoded, dict) else "array"
        if (decoded is not None and kind in shape.kinds) or (
            text == "null" and "null" in shape.kinds
        ):
            self.made.add("JSON in a string")
            return self.mend(shape, decoded, at)
        return text

    def _number(self, shape: Shape, number: float, at: Location) -> Any:
        if abs(number) > MAX_SAFE_INTEGER:
            if abs(number) > 1e308:
                self.problems[at] = "must be a finite number"
                return number
            approximate = isinstance(number, float) or "integer" not in shape.kinds
            if not (approximate and "number" in shape.kinds and not shape.decimal):
                self.problems[at] = _UNSAFE_INTEGER
            return number
        if "integer" in shape.kinds or "number" in shape.kinds:
            return number
        if shape.formats & _DATES and not shape.free_text:
            return self._refuse(shape, number, at)
        # 1.10 has already become 1.1, so only an integer's text is certain.
        if shape.free_text and isinstance(number, int):
            self.made.add("number for text")
            return str(number)
        return self._choice(shape, number) or number

    def _choice(self, shape: Shape, value: object) -> Any:
        """The text choice that a number or boolean spells, such as "2" for 2."""
        matches = shape.choices_by_spelling.get(spelling(value), [])
        if len(matches) != 1:
            return None
        self.made.add("choice")
        return matches[0]

    def _refuse(self, shape: Shape, value: Any, at: Location) -> Any:
        self.problems[at] = expectation(shape)
        return value


def _is_placeholder(shape: Shape, value: object) -> bool:
    if value is None:
        return "null" not in shape.kinds
    return value == "" and not shape.free_text and "" not in shape.choices


def _decoded(text: str, depth: int) -> Any:
    """The array or object that the text spells, or None."""
    if not text.lstrip().startswith(("[", "{")):
        return None
    try:
        return parse_json(text.encode(), depth)
    except ValueError:
        return None


def _is_beyond_floats(text: str) -> bool:
    try:
        return not math.isfinite(float(text)) or _HUGE_EXPONENT.search(text) is not None
    except ValueError:
        return False
