"""Reads one level of any supported value: it becomes a scalar, a mapping or a `Source`.

Only types whose fields were declared as data are opened. Any other object is refused.
"""

import dataclasses
from collections.abc import Mapping
from enum import Enum
from typing import Any

from pydantic import BaseModel

from webmcp_surface.encoding.annotations import is_model
from webmcp_surface.encoding.models import Declared, dump, dump_model, separable_fields
from webmcp_surface.encoding.scalars import NOT_SCALAR, lineage, to_scalar
from webmcp_surface.encoding.sources import is_manager, is_queryset, to_source

_ANNOTATE = "annotate the function's return type with a Pydantic model that lists them"


class Unsupported(Exception):
    """A value that cannot be sent. Whoever knows its path raises the `DeclarationError`."""

    def __init__(self, value: object, repair: str) -> None:
        super().__init__(repair)
        self.kind = value.__class__.__name__
        self.repair = repair


def open_value(value: Any) -> Any:
    if type(value) is dict:
        return value
    scalar = to_scalar(value)
    if scalar is not NOT_SCALAR:
        return scalar
    if type(value) is list:
        return to_source(value)
    if isinstance(value, Declared):
        return open_value(dump_model(value))
    if not is_mapped(type(value)):
        opened = _open_container(value)
        if opened is not NOT_SCALAR:
            return opened
    if isinstance(value, bytes | bytearray | memoryview):
        raise Unsupported(value, "Decode it to text, or return a URL for it.")
    raise Unsupported(value, f"Return a dict of the fields that may be seen, or {_ANNOTATE}.")


def open_alike(values: list[Any]) -> list[Any] | None:
    """Opens a run of dicts, or of flat models of one class, in a single step."""
    kinds = set(map(type, values))
    if len(kinds) != 1:
        return None
    (kind,) = kinds
    if kind is dict:
        return values
    if is_model(kind) and not separable_fields(kind) and not is_mapped(kind):
        return list(map(open_value, dump(kind, values, many=True)))
    return None


def is_mapped(kind: type) -> bool:
    """SQLAlchemy's classes may be dataclasses or models too, yet they list every column."""
    return any("__mapper__" in vars(base) for base in kind.__mro__)


def _open_container(value: Any) -> Any:
    kind = type(value)
    if isinstance(value, BaseModel):
        return open_value(dump_model(Declared(value.__class__, value)))
    if isinstance(value, Enum):
        return open_value(value.value)
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(kind):
        from pydantic.dataclasses import is_pydantic_dataclass

        if is_pydantic_dataclass(kind):
            return open_value(dump(kind, value))
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    if "sqlite3.Row" in lineage(kind):
        return _row(value, value.keys())
    if "sqlalchemy.Row" in lineage(kind) or (isinstance(value, tuple) and hasattr(kind, "_fields")):
        return _row(value, value._fields)
    if is_manager(value) or (is_queryset(value) and value._fields is None):
        raise Unsupported(value, f"Pick the fields with .values(...), or {_ANNOTATE}.")
    return to_source(value) or NOT_SCALAR


def _row(row: Any, names: Any) -> dict[str, object]:
    record = dict(zip(names, row, strict=True))
    if len(record) < len(names):
        raise Unsupported(row, "Two of its columns have one name. Give each its own label.")
    return record
