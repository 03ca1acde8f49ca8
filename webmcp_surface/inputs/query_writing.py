"""Validated arguments as the query that a person's URL would have.

`form_fields` reads the query back to the same values. Defaults and secrets are left out.
"""

import dataclasses
from base64 import b64encode, urlsafe_b64encode
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from webmcp_surface.inputs.form_fields import ABSENT, JSON_SUFFIX, read_texts
from webmcp_surface.inputs.references import without
from webmcp_surface.inputs.repair import Repair
from webmcp_surface.inputs.schemas import MAX_SAFE_INTEGER
from webmcp_surface.inputs.shapes import ANY_SHAPE, Record, Shape, is_secret_name
from webmcp_surface.inputs.signature import is_root_model
from webmcp_surface.inputs.wording import json_text, whole


def write_fields(shape: Shape, value: object, omit: Sequence[str]) -> list[tuple[str, str]]:
    arguments = without(_as_arguments(shape, value), *omit)
    return list(_object_pairs(shape.record_for(arguments), arguments, ""))


def _as_arguments(shape: Shape, value: Any) -> Any:
    """A validated value as the JSON that would give it, whatever its serializers do."""
    if shape.secret or hasattr(value, "get_secret_value"):
        return ABSENT
    if value is not None and any("contentSchema" in option for option in shape.options):
        return json_text(value)
    if isinstance(value, str | bytes) and shape.formats & {"base64", "base64url"}:
        encode = b64encode if "base64" in shape.formats else urlsafe_b64encode
        return encode(value.encode() if isinstance(value, str) else value).decode()
    if isinstance(value, list | tuple | set | frozenset | deque):
        items = [_as_arguments(shape.item(index), item) for index, item in enumerate(value)]
        if any(item is ABSENT for item in items):
            return ABSENT
        return sorted(items, key=json_text) if isinstance(value, set | frozenset) else items
    if isinstance(value, BaseModel) and is_root_model(type(value)):
        return _as_arguments(shape, dict(value)["root"])
    if isinstance(value, BaseModel | Mapping) or dataclasses.is_dataclass(value):
        return _object_as_arguments(shape, value)
    return _plain(value)


def _object_as_arguments(shape: Shape, value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        members = dict(zip(_plain(dict.fromkeys(value)), value.values(), strict=True))
    elif isinstance(value, BaseModel):
        members = dict(value)
    else:
        members = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    was_set = getattr(value, "model_fields_set", members)
    own = (variant for variant in shape.variants if type(value).__name__ in variant.classes)
    record = next(own, shape.record)
    arguments = {}
    for name, item in members.items():
        key = record.keys.get(name, [name])[0]
        field = record.get(key) or ANY_SHAPE
        is_default = name not in was_set or all(
            "default" in node and node["default"] == _plain(item) for node in field.nodes
        )
        # A variant's tag is needed even where it has a default.
        if not is_secret_name(key) and (key in shape.tag_keys or not is_default):
            arguments[key] = _as_arguments(field, item)
    return {key: item for key, item in arguments.items() if item is not ABSENT}


def _plain(value: object) -> Any:
    return to_jsonable_python(value, by_alias=True, fallback=str)


def _object_pairs(record: Record, value: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, item in value.items():
        name, field = prefix + key, record.fields.get(key)
        if field and isinstance(item, dict) and item and item.keys() <= field.record.fields.keys():
            yield from _object_pairs(field.record_for(item), item, f"{name}.")
            continue
        texts = [_text(part) for part in (item if isinstance(item, list) else [item])]
        if field and _reads_back(field, texts, item):
            yield from ((name, text) for text in texts)
        else:
            yield name + JSON_SUFFIX, json_text(_exact(item))


def _reads_back(shape: Shape, texts: list[str], value: object) -> bool:
    read = read_texts(shape, texts, depth=1)
    repair = Repair(ignore_unknown=False)
    return read is not ABSENT and repair.mend(shape, read, ()) == value and not repair.problems


def _text(value: object) -> str:
    return (
        value
        if isinstance(value, str)
        else json_text(_exact(value) if isinstance(value, dict | list) else whole(value))
    )


def _exact(value: Any) -> Any:
    """Integers past JavaScript's range as strings, since as JSON numbers they are refused."""
    if isinstance(value, dict):
        return {key: _exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_exact(item) for item in value]
    return str(value) if isinstance(value, int) and abs(value) > MAX_SAFE_INTEGER else value
