"""Pydantic's errors as retry hints: one for each real path, saying what would be accepted.

Hints are worded from the declaration. Where a validator's own message is passed on, secrets and
long values are taken out of it first. Each fault past the first few costs constant time.
"""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from pydantic_core import ErrorDetails, ValidationError

from webmcp_surface.inputs.references import Schema
from webmcp_surface.inputs.shapes import ANY_SHAPE, Location, Record, Shape, is_secret_name
from webmcp_surface.inputs.wording import limits, listing, noun, with_guess

DETAILED_HINTS = 100
"""Later faults get no guess and no validator's message; a reply has no room for so many."""

_LONGEST_ECHO = 40
_LONGEST_MESSAGE = 200
_RECOGNISABLE_START = 16
_SHORTEST_UNMISTAKABLE = 4
_STATED_BY_SCHEMA = re.compile(
    r".*_(type|parsing)|literal_error|enum|none_required|int_from_float|finite_number"
    r"|(string_|bytes_)?too_(short|long)|string_pattern_mismatch|date_from_datetime_inexact"
)
_WRONG_TYPE = re.compile(r".*_type|literal_error|enum")
_BOUND_ERRORS = {"greater_than", "greater_than_equal", "less_than", "less_than_equal"}
_MISSING = {"missing", "missing_argument"}
_TAG_ERRORS = {"union_tag_invalid", "union_tag_not_found"}


@lru_cache(maxsize=1024)
def accepted(shape: Shape) -> str:
    """What the shape accepts, as a phrase without an article."""
    phrases = [_phrase(option, shape) for option in shape.open_options]
    if len(phrases) > 1 or shape.choices:
        optional = any("default" in node for node in shape.nodes)
        phrases = [phrase for phrase in phrases if not (optional and phrase == "null")]
    if shape.choices:
        phrases.insert(0, f"one of {listing(shape.choices)}")
    return " or ".join(dict.fromkeys(phrases))


def _phrase(option: Schema, shape: Shape) -> str:
    text = noun(option)
    if option.get("type") == "array" and "items" in option and not shape.item(0).anything:
        item = shape.item(0)
        nouns = dict.fromkeys(noun(inner) for inner in item.options)
        text += f" of {listing(item.choices) if item.choices else '/'.join(nouns)}"
    elif option.get("required"):
        text += f" with {listing(option['required'])}"
    return ", ".join([text, *limits(option)])


@lru_cache(maxsize=1024)
def expectation(shape: Shape) -> str:
    phrase = accepted(shape)
    if phrase.startswith(("one of", "null")):
        return f"must be {phrase}"
    return f"must be {'an' if phrase[:1] in 'aeioI' else 'a'} {phrase}"


def _requirement(shape: Shape) -> str:
    if shape.anything:
        return "required"
    return f"required{',' if shape.choices else ''} {accepted(shape)}"


class _Place(NamedTuple):
    at: Location
    shape: Shape
    value: Any


class Hints:
    """The hints for one set of arguments."""

    def __init__(self, shape: Shape, arguments: dict[str, Any]) -> None:
        self._root = _Place((), shape, arguments)
        # Many faults can share one large object, whose variant is worked out once.
        self._records: dict[int, Record] = {}

    def add(self, error: ValidationError, problems: dict[Location, str]) -> None:
        """Add a hint for each path that has none yet."""
        found = [
            (place, detail)
            for detail in error.errors(include_url=False, include_input=False)
            if (place := self._locate(detail)) is not None
        ]
        # Where one branch of a union got further, the others' objections to its type are noise.
        explained = {place.at[:end] for place, _ in found for end in range(len(place.at))}
        explained |= {place.at for place, detail in found if not _is_type_error(detail)}
        for place, detail in found:
            if place.at not in problems and not (place.at in explained and _is_type_error(detail)):
                problems[place.at] = self._hint(place, detail, len(problems) < DETAILED_HINTS)

    def _locate(self, detail: ErrorDetails) -> _Place | None:
        """Follow the location through the arguments, passing over the labels of unions.

        None means that the fault is in a variant that the caller did not mean.
        """
        at, shape, value = self._root
        steps = detail["loc"]
        tags = shape.tags
        for count, step in enumerate(steps, 1):
            absent = count == len(steps) and detail["type"] in _MISSING
            if str(step) in tags:
                tags = tags - {str(step)}
                continue
            if isinstance(value, list) and isinstance(step, int) and (absent or step < len(value)):
                at, shape, value = (*at, step), shape.item(step), None if absent else value[step]
            elif isinstance(value, dict):
                if id(value) not in self._records:
                    self._records[id(value)] = shape.record_for(value)
                record, key = self._records[id(value)], str(step)
                if key not in value and key not in record.names and key in record.keys:
                    keys = record.keys[key]
                    key = next((given for given in keys if given in value), keys[0])
                if key not in value and not absent:
                    if _names_other_variant(key, shape, record.classes[0]):
                        return None
                    continue
                at, shape, value = (*at, key), record.get(key) or ANY_SHAPE, value.get(key)
            else:
                continue
            tags = shape.tags
        if detail["type"] in _TAG_ERRORS and isinstance(value, dict):
            for key in re.findall(r"'([^']+)'", detail["ctx"]["discriminator"])[::-1]:
                if key in shape.record.fields:
                    return _Place((*at, key), shape.record.fields[key], value.get(key))
        return _Place(at, shape, value)

    def _hint(self, place: _Place, detail: ErrorDetails, detailed: bool) -> str:
        kind, shape = detail["type"], place.shape
        if kind in _MISSING or kind == "union_tag_not_found":
            return _requirement(shape)
        if kind == "extra_forbidden":
            return "not accepted together with the other keys; leave it out"
        about_key = _is_about_key(detail)
        if not about_key and not shape.anything and _schema_states(detail, shape):
            if detailed and not shape.secret:
                return with_guess(expectation(shape), place.value, shape.choices)
            return expectation(shape)
        if not detailed:
            return "not accepted"
        message = re.sub(r"^(Value error|Assertion failed), ", "", detail["msg"])
        message = re.sub(r"^(\w+ )?[Ii]nput should", "must", message)
        return ("key " if about_key else "") + self._scrubbed(message) or "not accepted"

    def _scrubbed(self, message: str) -> str:
        message = message[: 5 * _LONGEST_MESSAGE]
        for text in self._private_texts:
            if text[:_RECOGNISABLE_START] not in message:
                continue
            if len(text) < _SHORTEST_UNMISTAKABLE:
                message = re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", "…", message)
            else:
                kept, cut, _ = message.replace(text, "…").partition(text[:_RECOGNISABLE_START])
                message = f"{kept}…" if cut else kept
        return message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]}…"

    @cached_property
    def _private_texts(self) -> list[str]:
        texts = set(_private_values(self._root.shape, self._root.value, secret=False))
        texts |= {repr(text)[1:-1] for text in texts}
        return sorted(texts - {""}, key=lambda text: (-len(text), text))


def _is_type_error(detail: ErrorDetails) -> bool:
    return _WRONG_TYPE.fullmatch(detail["type"]) is not None and not _is_about_key(detail)


def _is_about_key(detail: ErrorDetails) -> bool:
    return detail["loc"][-1:] == ("[key]",)


def _schema_states(detail: ErrorDetails, shape: Shape) -> bool:
    kind = detail["type"]
    if kind in _BOUND_ERRORS or kind == "multiple_of":
        return bool(shape.kinds & {"integer", "number"}) and any(map(limits, shape.options))
    if kind == "value_error":
        return "reason" in detail.get("ctx", ()) and bool(shape.formats & {"email", "name-email"})
    if kind.endswith(("too_short", "too_long")):
        return any(map(limits, shape.options))
    return kind == "union_tag_invalid" or _STATED_BY_SCHEMA.fullmatch(kind) is not None


def _names_other_variant(label: str, shape: Shape, meant: str | None) -> bool:
    words = set(re.findall(r"\w+", label))
    return meant not in words and not words.isdisjoint(shape.record.classes)


def _private_values(shape: Shape, value: Any, secret: bool) -> Iterator[str]:
    secret = secret or shape.secret
    if isinstance(value, dict):
        for key, item in value.items():
            field = shape.record.get(key) or ANY_SHAPE
            yield from _private_values(field, item, secret or is_secret_name(key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _private_values(shape.item(index), item, secret)
    elif value is not None and (secret or len(str(value)) > _LONGEST_ECHO):
        yield str(value).strip()
