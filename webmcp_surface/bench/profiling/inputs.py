"""Seeded inputs for a tool's JSON Schema: plain values, as an agent would send.

Every input is checked against the schema. The schema is a page's, so the work on it is bounded
and a reference is followed only within it. An optional text with no clue to its content is left
out: a made-up filter or cursor would measure an empty result.
"""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from random import Random
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import UnknownType
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012
from rstr.xeger import Xeger

_TRIES = 20
_MAX_VALUES = 2000
_MAX_TEXT = 10_000
_OPTIONAL_DEPTH = 3
_CLUES = ("const", "enum", "examples", "format", "pattern")
_WORDS = ("test", "sample", "blue", "small", "home", "one")
_FORMATS = {
    "date": "2030-01-15",
    "date-time": "2030-01-15T10:00:00Z",
    "time": "10:00:00",
    "duration": "PT1H",
    "email": "buyer@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
# What a malformed or unsatisfiable schema raises on the way.
_UNUSABLE = (
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
    *(RecursionError, re.error, UnknownType, Unresolvable),
)


def generate_inputs(schema: dict[str, Any], count: int, seed: str) -> list[dict[str, Any]]:
    """`count` valid inputs, or none if it finds none. The first has only what is required."""
    found: list[dict[str, Any]] = []
    validator = Draft202012Validator(schema, registry=Registry())
    for attempt in range(count + _TRIES):
        with suppress(*_UNUSABLE):
            maker = _Maker(schema, Random(f"{seed}/{attempt}"), lean=attempt == 0)
            candidate = maker.value({"type": "object", **schema}, 0)
            if isinstance(candidate, dict) and validator.is_valid(candidate):
                found.append(candidate)
        if len(found) == count:
            break
    return [found[index % len(found)] for index in range(count)] if found else []


class _PatternRandom(Random):
    """Keeps the text for a pattern short, and the same in every process."""

    room = _MAX_TEXT

    def randint(self, a: int, b: int) -> int:
        repeats = a + self.randrange(4) if b > a + 3 or b < a else super().randint(a, b)
        self.room -= repeats
        if self.room < 0:
            raise ValueError("the pattern needs too long a text")
        return repeats

    def choice(self, seq: Any) -> Any:
        # The members of a negated class come in the order of a set.
        return super().choice(sorted(seq, key=str))


class _Maker:
    def __init__(self, root: dict[str, Any], random: Random, *, lean: bool) -> None:
        self.resolver = Registry().resolver_with_root(DRAFT202012.create_resource(root))
        self.random = random
        self.lean = lean
        self.room = _MAX_VALUES

    def value(self, given: Any, depth: int) -> Any:
        schema = self.flatten(given)
        if "const" in schema:
            return schema["const"]
        if choices := schema.get("examples") or schema.get("enum"):
            return self.random.choice(choices)
        match _type_of(schema):
            case "object":
                return self.mapping(schema, depth)
            case "array":
                return self.array(schema, depth)
            case "integer" | "number" as kind:
                return self.number(schema, whole=kind == "integer")
            case "boolean":
                return self.random.random() < 0.5
            case "null":
                return None
            case _:
                return self.text(schema)

    def flatten(self, given: Any) -> dict[str, Any]:
        """One plain schema: references followed, `allOf` merged, one branch of a union chosen."""
        self.room -= 1
        if self.room < 0:
            raise ValueError("the schema needs too large an input")
        schema = dict(given) if isinstance(given, Mapping) else {}
        others = list(schema.pop("allOf", []))
        if "$ref" in schema:
            others.append(self.resolver.lookup(schema.pop("$ref")).contents)
        if branches := schema.pop("anyOf", None) or schema.pop("oneOf", None):
            useful = [branch for branch in branches if branch != {"type": "null"}]
            others.append(self.random.choice(useful or branches))
        for other in map(self.flatten, others):
            properties = {**other.get("properties", {}), **schema.get("properties", {})}
            required = [*other.get("required", []), *schema.get("required", [])]
            schema = {**other, **schema, "properties": properties, "required": required}
        return schema

    def mapping(self, schema: dict[str, Any], depth: int) -> dict[str, Any]:
        properties = schema.get("properties", {})
        wanted = {name: properties.get(name) for name in schema.get("required", [])}
        if not self.lean and depth < _OPTIONAL_DEPTH:
            for name in properties:
                if name not in wanted and self.random.random() < 0.5:
                    option = self.flatten(properties[name])
                    if _type_of(option) != "string" or any(clue in option for clue in _CLUES):
                        wanted[name] = option
        return {name: self.value(member, depth + 1) for name, member in wanted.items()}

    def array(self, schema: dict[str, Any], depth: int) -> list[Any]:
        items = [self.value(item, depth + 1) for item in schema.get("prefixItems", [])]
        some = self.random.randint(1, 2) if depth < _OPTIONAL_DEPTH and not items else 0
        length = max(schema.get("minItems", 0), min(some, schema.get("maxItems", some)))
        while len(items) < length:
            item = self.value(schema.get("items"), depth + 1)
            if not (schema.get("uniqueItems") and item in items):
                items.append(item)
        return items

    def number(self, schema: dict[str, Any], *, whole: bool) -> Any:
        low = schema.get("minimum", schema.get("exclusiveMinimum"))
        high = schema.get("maximum", schema.get("exclusiveMaximum"))
        if low is None:
            low = 1 if high is None or high > 1 else high - 10
        # Near the low end, where ids exist and quantities are in stock.
        high = min(math.inf if high is None else high, low + 10)
        step = schema.get("multipleOf", 1 if whole or high - low >= 2 else (high - low) / 8 or 1)
        steps = range(math.ceil(low / step), math.floor(high / step) + 1)[:1000]
        excluded = (schema.get("exclusiveMinimum"), schema.get("exclusiveMaximum"))
        choices = [count * step for count in steps if count * step not in excluded]
        return self.random.choice(choices or [low])

    def text(self, schema: dict[str, Any]) -> str:
        if schema.get("format") in _FORMATS:
            return _FORMATS[schema["format"]]
        if pattern := schema.get("pattern"):
            return Xeger(_PatternRandom(self.random.random())).xeger(pattern)
        shortest = min(schema.get("minLength", 0), _MAX_TEXT)
        return self.random.choice(_WORDS).ljust(shortest, "x")[: schema.get("maxLength")]


def _type_of(schema: Mapping[str, Any]) -> str:
    declared = schema.get("type", "object" if schema.get("properties") else "string")
    types = [declared] if isinstance(declared, str) else declared
    return next((kind for kind in types if kind != "null"), "null")
