"""What each place in the arguments accepts, read from the annotated schema.

A shape stands for all the alternatives at one place, so a value is walked once however many
unions lie above it. Shapes are made on demand and shared, which ends recursion and keeps their
number independent of what callers send.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from webmcp_surface.inputs.references import Schema, alternatives
from webmcp_surface.inputs.schemas import json_type, with_standard_bounds
from webmcp_surface.inputs.wording import TEXT_FORMATS, choices_of, json_text

Location = tuple[str | int, ...]

_ANYTHING: Schema = {}
_ALL_KINDS = ("string", "boolean", "integer", "number", "null", "array", "object")
_SECRET_NAME = re.compile(
    r"pass(word|wd|phrase|code)|secret(?!ar)|(api|private)[_-]?key|(access|auth|refresh)[_-]?token"
    r"|card[_-]?number|(^|_)(pin|otp|cvv|cvc)$|^token$",
    re.IGNORECASE,
)


def is_secret_name(key: str) -> bool:
    return _SECRET_NAME.search(key) is not None


def spelling(value: object) -> str:
    """A choice as it is compared when letter case and quoting are forgiven."""
    return value.strip().casefold() if isinstance(value, str) else json_text(value)


class Shapes:
    """The shapes of one schema."""

    def __init__(self, schema: Schema) -> None:
        self.definitions: Schema = schema.get("$defs", {})
        self._made: dict[tuple[int, ...], Shape] = {}
        self.root = self.of([schema])

    def of(self, nodes: Sequence[Any]) -> "Shape":
        distinct = {id(n): n for n in (n if isinstance(n, dict) else _ANYTHING for n in nodes)}
        key = tuple(distinct)
        if key not in self._made:
            self._made[key] = Shape(list(distinct.values()), self)
        return self._made[key]


class Shape:
    def __init__(self, nodes: list[Schema], shapes: Shapes) -> None:
        self.nodes = nodes
        self._shapes = shapes
        self.options = [
            with_standard_bounds(typed)
            for node in nodes
            for option in alternatives(node, shapes.definitions)
            for typed in _one_type_each(option)
        ]
        listed = [choice for option in self.options for choice in choices_of(option) or ()]
        self.choices = list({json_text(choice): choice for choice in listed}.values())
        self.open_options = [option for option in self.options if choices_of(option) is None]
        self.anything = any("type" not in option for option in self.open_options)
        # The JSON types that are accepted beyond a list of choices.
        self.open_kinds = set(
            _ALL_KINDS if self.anything else (o["type"] for o in self.open_options)
        )
        self.kinds = self.open_kinds | {json_type(choice) for choice in self.choices}
        self.formats = {o.get("format") for o in self.open_options if o.get("type") == "string"}
        self.free_text = self.anything or bool(self.formats & TEXT_FORMATS)
        self.decimal = any("x-decimal" in option for option in self.options)
        self.secret = any(o.get("writeOnly") or o.get("format") == "password" for o in self.options)
        self.tags = {tag for option in self.options for tag in option.get("x-tags", ())}
        self._arrays = [option for option in self.options if option.get("type") == "array"]
        self._objects = [option for option in self.options if option.get("type") == "object"]
        self._records: dict[tuple[int, ...], Record] = {}

    @cached_property
    def choices_by_spelling(self) -> dict[str, list[Any]]:
        grouped: dict[str, list[Any]] = {}
        for choice in self.choices:
            grouped.setdefault(spelling(choice), []).append(choice)
        return grouped

    def item(self, index: int) -> "Shape":
        return self._items[min(index, len(self._items) - 1)]

    @cached_property
    def _items(self) -> list["Shape"]:
        """A shape for each place of the longest tuple, then one for all later items."""
        rows = [[*a.get("prefixItems", ()), a.get("items")] for a in self._arrays]
        if self.anything or not rows:
            rows.append([_ANYTHING])
        return [
            self._shapes.of([row[min(index, len(row) - 1)] for row in rows])
            for index in range(max(map(len, rows)))
        ]

    @cached_property
    def record(self) -> "Record":
        """All the objects that are accepted here, as one."""
        objects = [*self._objects, _ANYTHING] if self.anything else self._objects
        return Record(objects or [_ANYTHING], self._shapes)

    @cached_property
    def variants(self) -> list["Record"]:
        return [Record([option], self._shapes) for option in self._objects]

    def record_for(self, value: Mapping[str, Any]) -> "Record":
        """The objects that fit the value best: by their tags, then by their keys."""
        if len(self._objects) < 2 or self.anything:
            return self.record
        tags = {key: spelling(value[key]) for key in self.tag_keys if key in value}
        scores = [variant.fit(value, tags) for variant in self.variants]
        top = max(scores)
        if tags and not top[0]:
            return self.record
        best = tuple(place for place, score in enumerate(scores) if score == top)
        if best not in self._records:
            self._records[best] = Record([self._objects[place] for place in best], self._shapes)
        return self._records[best]

    @cached_property
    def tag_keys(self) -> list[str]:
        """The keys whose choices can tell the variants apart."""
        if len(self.variants) < 2:
            return []
        return [
            key
            for key in self.record.fields
            if all(key in v.fields and v.fields[key].choices for v in self.variants)
        ]


class Record:
    """The keys of an object, or of several that can't be told apart."""

    def __init__(self, objects: list[Schema], shapes: Shapes) -> None:
        self.classes: list[str | None] = [option.get("x-class") for option in objects]
        self.names = list(dict.fromkeys(name for o in objects for name in o.get("properties", ())))
        # For each Python name, the keys that it is read from. The published one is first.
        self.keys: dict[str, list[str]] = {}
        nodes: dict[str, list[Any]] = {}
        required: list[set[str]] = []
        for option in objects:
            properties = option.get("properties", {})
            own, needed = dict(properties), set(option.get("required", ()))
            for name, *keys in option.get("x-fields", ()):
                self.keys.setdefault(name, keys)
                own |= {key: properties.get(keys[0]) for key in keys if key not in properties}
                needed.update(keys if keys[0] in needed else ())
            for key, node in own.items():
                nodes.setdefault(key, []).append(node)
            required.append(needed)
        self.required = set.intersection(*required)
        extras = [node for option in objects for node in _extra_values(option)]
        self.extra = shapes.of(extras) if extras else None
        mappings = [node for o in objects if "properties" not in o for node in _extra_values(o)]
        self.fields = {key: shapes.of(found + mappings) for key, found in nodes.items()}

    def get(self, key: str) -> Shape | None:
        return self.fields.get(key, self.extra)

    def fit(self, value: Mapping[str, Any], tags: Mapping[str, str]) -> tuple[int, int, int]:
        matched = sum(tag in self.fields[key].choices_by_spelling for key, tag in tags.items())
        unknown = 0 if self.extra else sum(key not in self.fields for key in value)
        return matched, -unknown, -len(self.missing(value))

    def missing(self, value: Mapping[str, Any]) -> list[str]:
        return [
            keys[0]
            for keys in self.keys.values()
            if keys[0] in self.required and not any(key in value for key in keys)
        ]


def _one_type_each(option: Schema) -> list[Schema]:
    kinds = option.get("type")
    return [{**option, "type": kind} for kind in kinds] if isinstance(kinds, list) else [option]


def _extra_values(option: Schema) -> list[Any]:
    if "patternProperties" in option:
        return list(option["patternProperties"].values())
    values = option.get("additionalProperties", "properties" not in option)
    return [] if values is False else [values]


ANY_SHAPE = Shapes(_ANYTHING).root
