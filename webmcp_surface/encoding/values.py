"""Reads one level of any supported value: it becomes a scalar, a mapping or a `Source`.

Only types whose fields were declared as data are opened. Any other object is refused.
"""

import dataclasses
from collections.abc import Mapping
from enum import Enum
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from webmcp_surface.encoding.annotations import is_mapped, is_model, lineage, per_type
from webmcp_surface.encoding.models import Declared, dump, dump_model, separable_fields
from webmcp_surface.encoding.scalars import NOT_SCALAR, to_scalar
from webmcp_surface.encoding.sources import is_manager, is_queryset, to_source
from webmcp_surface.errors import DeclarationError

_ANNOTATE = "annotate the function's return type with a Pydantic model that lists them"


Path = tuple[str | int, ...]


class _Unsupported(Exception):
    """A value that cannot be sent, and the repair. Its path is added further up."""


def open_at(path: Path, value: object) -> Any:
    try:
        return _open(value)
    except _Unsupported as error:
        raise _refusal(path, *error.args) from None


def open_all(path: Path, values: list[Any], start: int) -> list[Any]:
    """Opens a list's items from index `start`; a run of dicts or flat models in a single step."""
    kinds = set(map(type, values))
    if kinds == {dict}:
        return values
    if len(kinds) == 1 and is_flat_model(kind := kinds.pop()):
        return list(map(_open, dump(kind, values, many=True)))
    return [open_at((*path, index), value) for index, value in enumerate(values, start)]


def key_text(path: Path, key: object) -> str:
    scalar = to_scalar(key)
    if scalar is NOT_SCALAR:
        raise _refusal((*path, "<key>"), key, "Use text or numbers as keys.")
    return scalar if isinstance(scalar, str) else to_json(scalar).decode()


def same_key(path: Path, key: object) -> DeclarationError:
    return _refusal(path, key, "Two keys have this text. Rename one.")


@per_type
def is_flat_model(kind: type) -> bool:
    """Whether instances are dumped in one piece."""
    return is_model(kind) and not separable_fields(kind) and not is_mapped(kind)


def _refusal(path: Path, value: object, repair: str) -> DeclarationError:
    where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return DeclarationError(f"Cannot send the {value.__class__.__name__} at {where[1:]}. {repair}")


def _open(value: Any) -> Any:
    if type(value) is dict:
        return value
    scalar = to_scalar(value)
    if scalar is not NOT_SCALAR:
        return scalar
    if type(value) is list:
        return to_source(value)
    if isinstance(value, Declared):
        return _open(dump_model(value))
    if not is_mapped(type(value)):
        opened = _open_container(value)
        if opened is not NOT_SCALAR:
            return opened
    if isinstance(value, bytes | bytearray | memoryview):
        raise _Unsupported(value, "Decode it to text, or return a URL for it.")
    raise _Unsupported(value, f"Return a dict of the fields that may be seen, or {_ANNOTATE}.")


def _open_container(value: Any) -> Any:
    kind = type(value)
    if isinstance(value, BaseModel):
        return _open(dump_model(Declared(value.__class__, value)))
    if isinstance(value, Enum):
        return _open(value.value)
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(kind):
        from pydantic.dataclasses import is_pydantic_dataclass

        if is_pydantic_dataclass(kind):
            return _open(dump(kind, value))
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    if "sqlite3.Row" in lineage(kind):
        return _row(value, value.keys())
    if "sqlalchemy.Row" in lineage(kind) or (isinstance(value, tuple) and hasattr(kind, "_fields")):
        return _row(value, value._fields)
    if is_manager(value) or (is_queryset(value) and value._fields is None):
        raise _Unsupported(value, f"Pick the fields with .values(...), or {_ANNOTATE}.")
    return to_source(value) or NOT_SCALAR


def _row(row: Any, names: Any) -> dict[str, object]:
    record = dict(zip(names, row, strict=True))
    if len(record) < len(names):
        raise _Unsupported(row, "Two of its columns have one name. Give each its own label.")
    return record
