"""A person's query string or form post as arguments, and arguments as such a query.

The shape decides how text is read. Unknown names are passed over, and an empty field counts as
left out. A name that ends in `:json` carries JSON whatever its type, for the few values that
plain text can't express.
"""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from webmcp_surface.inputs.parsing import check_depth, parse_json, require_unicode
from webmcp_surface.inputs.references import without
from webmcp_surface.inputs.repair import Repair
from webmcp_surface.inputs.schemas import MAX_SAFE_INTEGER
from webmcp_surface.inputs.shapes import ANY_SHAPE, Record, Shape, is_secret_name
from webmcp_surface.inputs.wording import json_text, whole

_JSON_SUFFIX = ":json"
_ABSENT: Any = object()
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
        _Entry(
            name.removesuffix(_JSON_SUFFIX).removesuffix("[]"), text, name.endswith(_JSON_SUFFIX)
        )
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
            return [item for item in items if item is not _ABSENT] or _ABSENT
        if "object" in shape.kinds:
            given, blank = _read_object(shape, nested, depth + 1)
            return _filled(shape, given, blank) if given or required else _ABSENT
    own = [entry for entry in entries if not entry.name]
    if own and own[-1].is_json:
        with suppress(ValueError):
            return parse_json(own[-1].text.encode(), depth)
    return _read_texts(shape, [entry.text for entry in own], depth)


def _read_texts(shape: Shape, texts: list[str], depth: int) -> Any:
    only_array = shape.kinds - {"null"} == {"array"}
    if not only_array and not ("array" in shape.kinds and len(texts) > 1):
        # The last one wins, so a hidden input can stand in for an unticked checkbox.
        return from_text(shape, texts[-1]) if texts and _has_value(shape, texts[-1]) else _ABSENT
    if len(texts) == 1 and texts[0].startswith("[") and not shape.item(0).free_text:
        return texts[0]
    check_depth(depth + 1)
    given = [text for index, text in enumerate(texts) if _has_value(shape.item(index), text)]
    return [from_text(shape.item(index), text) for index, text in enumerate(given)] or _ABSENT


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
            if value is _ABSENT:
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


def write_fields(shape: Shape, value: object, omit: Sequence[str]) -> list[tuple[str, str]]:
    """The pairs that `read_fields` turns back into this value, less its defaults and secrets."""
    arguments = without(_as_arguments(shape, value), *omit)
    return list(_object_pairs(shape.record_for(arguments), arguments, ""))


def _as_arguments(shape: Shape, value: Any) -> Any:
    """A validated value as the JSON that would give it, whatever its serializers do."""
    if shape.secret or hasattr(value, "get_secret_value"):
        return _ABSENT
    if any("contentSchema" in option for option in shape.options) and value is not None:
        return json_text(value)
    if isinstance(value, BaseModel):
        if type(value).__pydantic_root_model__:
            return _as_arguments(shape, dict(value)["root"])
        members = {name: item for name, item in value if name in value.model_fields_set}
    elif dataclasses.is_dataclass(value):
        members = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    elif isinstance(value, Mapping):
        members = dict(zip(to_jsonable_python(dict.fromkeys(value)), value.values(), strict=True))
    elif isinstance(value, list | tuple | set | frozenset):
        items = [_as_arguments(shape.item(index), item) for index, item in enumerate(value)]
        if any(item is _ABSENT for item in items):
            return _ABSENT
        return sorted(items, key=json_text) if isinstance(value, set | frozenset) else items
    else:
        return _plain(value)
    own = [variant for variant in shape.variants if type(value).__name__ in variant.classes]
    # A variant's tag is needed even where it has a default.
    tagged = {name: item for name, item in value if own} if _is_variant(shape, value) else {}
    return _members_as_arguments(own[0] if own else shape.record, members, tagged)


def _is_variant(shape: Shape, value: object) -> bool:
    return len(shape.variants) > 1 and isinstance(value, BaseModel)


def _members_as_arguments(
    record: Record, members: dict[str, Any], variant_members: dict[str, Any]
) -> dict[str, Any]:
    arguments = {}
    for name, item in {**variant_members, **members}.items():
        key = record.keys.get(name, [name])[0]
        field = record.get(key) or ANY_SHAPE
        is_tag = name in variant_members and len(field.choices) == 1
        if is_secret_name(key) or not (is_tag or name in members):
            continue
        node = field.nodes[0]
        if is_tag or "default" not in node or node["default"] != _plain(item):
            arguments[key] = _as_arguments(field, item)
    return {key: item for key, item in arguments.items() if item is not _ABSENT}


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
            yield name + _JSON_SUFFIX, json_text(_exact(item))


def _reads_back(shape: Shape, texts: list[str], value: object) -> bool:
    read = _read_texts(shape, texts, depth=1)
    repair = Repair(ignore_unknown=False)
    return read is not _ABSENT and repair.mend(shape, read, ()) == value and not repair.problems


def _text(value: object) -> str:
    return value if isinstance(value, str) else json_text(whole(value))


def _exact(value: Any) -> Any:
    """Integers past JavaScript's range as strings, since as JSON numbers they are refused."""
    if isinstance(value, dict):
        return {key: _exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_exact(item) for item in value]
    return str(value) if isinstance(value, int) and abs(value) > MAX_SAFE_INTEGER else value
