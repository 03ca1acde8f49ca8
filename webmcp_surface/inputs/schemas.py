"""Pydantic's JSON schema, rewritten into one that hosts and model providers accept.

A rewritten schema has an object at its root, no references, and only keywords from a short list.
A limit that has no keyword on the list moves into the description. The argument is never changed.
"""

import math
import re
from collections.abc import Callable
from typing import Any

from webmcp_surface.inputs.references import (
    Schema,
    alternatives,
    branches,
    definition_name,
    recursive_definitions,
    without,
)
from webmcp_surface.inputs.wording import (
    TEXT_FORMATS,
    choices_of,
    json_text,
    limits,
    listing,
    noun,
    whole,
)

SchemaRewriter = Callable[[Schema], Schema]

MAX_SAFE_INTEGER = 2**53 - 1
_RECURSIVE_LEVELS = 2
_LIMITS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "pattern")
_FORMATS = ("date", "date-time", "time", "duration", "email", "uri", "uuid", "ipv4", "ipv6")
# Pydantic leaves a bound under its own name when it follows a validator.
_BOUND_NAMES = {
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
}
# Lookaround, named groups, inline flags and back-references differ between regex engines.
_UNPORTABLE_PATTERN = re.compile(r"\(\?[^:]|\\[1-9AZzpP]")
_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
    list: "array",
    dict: "object",
}


def portable_schema(schema: Schema) -> Schema:
    """The default: only keywords that OpenAI, Anthropic and Gemini share."""
    root = _Inliner(schema).node(without(schema, "description", "default", "examples"), ())
    objects = branches(root) or [root]
    merged = objects[0] if len(objects) == 1 else _merged(objects)
    return {"type": "object", "properties": {}, **without(merged, "description")}


def minimal_schema(schema: Schema) -> Schema:
    """Only `type`, `properties`, `required`, `items`, `enum` and `description`."""
    return _minimal(portable_schema(schema))


def json_type(value: object) -> str:
    return _JSON_TYPES[type(value)]


def with_standard_bounds(node: Schema) -> Schema:
    """The node with its bounds under their JSON Schema names, inclusive where that is the same."""
    node = {_BOUND_NAMES.get(key, key): value for key, value in node.items()}
    if node.get("type") == "integer":
        if math.isfinite(above := node.pop("exclusiveMinimum", math.inf)):
            node["minimum"] = max(math.floor(above) + 1, node.get("minimum", -math.inf))
        if math.isfinite(below := node.pop("exclusiveMaximum", math.inf)):
            node["maximum"] = min(math.ceil(below) - 1, node.get("maximum", math.inf))
    if node.get("format") in ("uri", "multi-host-uri"):
        node.pop("minLength", None)
    return node


class _Inliner:
    def __init__(self, schema: Schema) -> None:
        self.definitions: Schema = schema.get("$defs", {})
        self.recursive = recursive_definitions(schema)

    def node(self, raw: Any, within: tuple[str, ...]) -> Schema:
        """`within` names the recursive definitions that are being expanded."""
        if not isinstance(raw, dict):
            return {}
        options = _distinct(self._options(raw, within))
        if "default" in raw and raw["default"] is None:
            # Leaving the field out says the same as null.
            options = [option for option in options if option.get("type") != "null"] or options
        first = options[0]
        if "description" in raw:
            first["description"] = raw["description"]
        if _says_something(raw.get("default")) and not any(o.get("writeOnly") for o in options):
            first["default"] = whole(raw["default"])
        if isinstance(raw.get("examples"), list):
            first["notes"].append(f"e.g. {listing(raw['examples'], 3)}")
        if raw.get("deprecated"):
            first["notes"].append("deprecated")
        return _union([_noted(without(o, "notes", "writeOnly"), o["notes"]) for o in options])

    def _options(self, raw: Schema, within: tuple[str, ...]) -> list[Schema]:
        if "$ref" in raw:
            name = definition_name(raw)
            target = {**self.definitions.get(name, {}), **without(raw, "$ref", "description")}
            if name not in self.recursive:
                return self._options(target, within)
            if len(within) < _RECURSIVE_LEVELS:
                return self._options(target, (*within, name))
            kinds = [option.get("type") for option in alternatives(raw, self.definitions)]
            stub = {"type": kinds[0]} if len(set(kinds)) == 1 and kinds[0] == "object" else {}
            return [{**stub, "notes": [f"nested {name}"]}]
        if branches(raw):
            shared = without(raw, "anyOf", "oneOf", "description", "$defs")
            return [o for b in branches(raw) for o in self._options({**shared, **b}, within)]
        if isinstance(raw.get("type"), list):
            return [self._single({**raw, "type": kind}, within) for kind in raw["type"]]
        if (choices := choices_of(raw)) is not None:
            return _choice_options(choices, raw)
        return [self._single(with_standard_bounds(raw), within)]

    def _single(self, raw: Schema, within: tuple[str, ...]) -> Schema:
        node: Schema = {k: raw[k] for k in ("type", "description", "writeOnly") if k in raw}
        notes = node["notes"] = []
        if raw.get("format") in _FORMATS:
            node["format"] = raw["format"]
        elif raw.get("format") not in TEXT_FORMATS or "contentSchema" in raw:
            notes.append(noun(raw))
        if "contentSchema" in raw:
            notes.append(self._summary(raw["contentSchema"], within))
        node |= {key: whole(raw[key]) for key in _LIMITS if key in raw and _portable(raw[key])}
        notes += limits(without(raw, *node))
        if raw.get("type") == "array":
            places = [self.node(item, within) for item in raw.get("prefixItems", ())]
            rest = [self.node(raw["items"], within)] if "items" in raw else []
            options = [option for item in places + rest for option in branches(item) or [item]]
            node["items"] = _union(_distinct(options)) if options else {}
            if len(_distinct(places)) > 1:
                notes.append(f"in order: {', '.join(noun(place) for place in places)}")
        elif raw.get("type") == "object":
            node |= self._members(raw, within)
            notes += self._mapping_notes(raw, within)
        return node

    def _members(self, raw: Schema, within: tuple[str, ...]) -> Schema:
        properties = {k: self.node(v, within) for k, v in raw.get("properties", {}).items()}
        required = [name for name in raw.get("required", ()) if name in properties]
        tag = raw.get("discriminator", {}).get("propertyName")
        if tag in properties and tag not in required:
            # The variant is chosen by its tag, so the tag's default never applies.
            properties[tag] = without(properties[tag], "default")
            required.insert(0, tag)
        return _object_members(properties, required)

    def _mapping_notes(self, raw: Schema, within: tuple[str, ...]) -> list[str]:
        notes = []
        if "propertyNames" in raw:
            notes.append(
                f"keys: {self._summary({'type': 'string', **raw['propertyNames']}, within)}"
            )
        for pattern, values in raw.get("patternProperties", {}).items():
            notes += f"keys matching {pattern}", f"values: {self._summary(values, within)}"
        if isinstance(values := raw.get("additionalProperties"), dict) and values:
            notes.append(f"values: {self._summary(values, within)}")
        return notes

    def _summary(self, raw: Schema, within: tuple[str, ...]) -> str:
        return _in_words(self.node(raw, within))


def _choice_options(choices: list[Any], raw: Schema) -> list[Schema]:
    """Gemini takes `enum` only on strings, and only without the empty one."""
    by_type: dict[str, list[Any]] = {}
    for choice in choices:
        safe = choice if not isinstance(choice, int) or _portable(choice) else str(choice)
        by_type.setdefault(json_type(safe), []).append(safe)
    options: list[Schema] = []
    for kind, values in by_type.items():
        option: Schema = {"type": kind, "notes": []}
        if kind == "string" and "" not in values:
            option["enum"] = values
        elif kind != "null":
            option["notes"].append(f"one of {listing(values, None)}")
        if kind == "array":
            option["items"] = {}
        options.append(option)
    if options and "description" in raw:
        options[0]["description"] = raw["description"]
    return options or [{"notes": ["no choices available"]}]


def _portable(value: object) -> bool:
    if isinstance(value, str):
        return not _UNPORTABLE_PATTERN.search(value)
    return isinstance(value, int | float) and abs(value) <= MAX_SAFE_INTEGER


def _says_something(default: object) -> bool:
    """Null, false and empty values are what a reader assumes of a field that is left out."""
    if isinstance(default, int | float) and not isinstance(default, bool):
        return _portable(default)
    return bool(default)


def _distinct(options: list[Schema]) -> list[Schema]:
    return [option for place, option in enumerate(options) if option not in options[:place]]


def _union(options: list[Schema]) -> Schema:
    """Vertex AI refuses any keyword beside `anyOf`, so descriptions stay in the branches."""
    if len(options) == 1:
        return options[0]
    if all("enum" in option for option in options):
        values = [value for option in options for value in option["enum"]]
        return {**options[0], "enum": list(dict.fromkeys(values))}
    return {"anyOf": options}


def _noted(node: Schema, notes: list[str]) -> Schema:
    if branches(node):
        first, *others = branches(node)
        return {"anyOf": [_noted(first, notes), *others]}
    text, added = " ".join(node.get("description", "").split()), "; ".join(notes)
    description = f"{text} ({added})" if text and added else text or added
    return {**node, "description": description} if description else without(node, "description")


def _object_members(properties: Schema, required: list[str]) -> Schema:
    members = {"properties": properties, "required": required}
    return {key: value for key, value in members.items() if value}


def _merged(objects: list[Schema]) -> Schema:
    """One object for a union of them, noting which variants each property belongs to."""
    members = [option.get("properties", {}) for option in objects]
    names = list(dict.fromkeys(name for properties in members for name in properties))
    required = [name for name in names if all(name in o.get("required", ()) for o in objects)]
    labels = _variant_labels(members)
    merged = {}
    for name in names:
        owners = [place for place, properties in enumerate(members) if name in properties]
        versions = [members[place][name] for place in owners]
        options = _distinct([option for node in versions for option in branches(node) or [node]])
        if len(options) > 1:
            options = _distinct([without(option, "default") for option in options])
        needing = [labels[place] for place in owners if name in objects[place].get("required", ())]
        notes = []
        if len(owners) < len(objects) and len(needing) < len(owners):
            notes.append(f"only for {' or '.join(labels[place] for place in owners)}")
        if needing and name not in required:
            notes.append(f"required for {' or '.join(needing)}")
        merged[name] = _noted(_union(options), notes)
    return _object_members(merged, required)


def _variant_labels(members: list[Schema]) -> list[str]:
    for name in members[0]:
        tags = ["/".join(properties.get(name, {}).get("enum", ())) for properties in members]
        if all(tags) and len(set(tags)) == len(tags):
            return [f"{name}={tag}" for tag in tags]
    return [f"variant {place}" for place in range(1, len(members) + 1)]


def _in_words(node: Schema) -> str:
    if branches(node):
        return " or ".join(_in_words(option) for option in branches(node))
    if node.keys() & {"properties", "items", "description"}:
        return json_text(node)
    if "enum" in node:
        return f"one of {listing(node['enum'], None)}"
    return ", ".join([noun(node), *limits(node)])


def _minimal(node: Schema) -> Schema:
    if branches(node):
        first, *others = branches(node)
        kept = {"description": first.get("description", "")}
        return _noted(kept, [_in_words({"anyOf": [without(first, "description"), *others]})])
    kept = {key: node[key] for key in ("type", "description", "enum", "required") if key in node}
    if "properties" in node:
        kept["properties"] = {name: _minimal(child) for name, child in node["properties"].items()}
    if "items" in node:
        kept["items"] = _minimal(node["items"])
    notes = [noun(node)] if "format" in node else []
    notes += limits(node)
    if "default" in node:
        notes.append(f"default {json_text(node['default'])}")
    return _noted(kept, notes)
