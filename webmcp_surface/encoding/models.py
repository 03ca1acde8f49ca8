"""Pydantic models, dumped by Pydantic: JSON mode, wire names, serializers and exclusions.

A large field is left out of the dump and read lazily, but only where no serializer sees it
whole. Its items are still dumped as their declared type, so a subclass's fields stay behind.
"""

import re
from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal, get_origin

from pydantic import BaseModel, RootModel, TypeAdapter
from pydantic.fields import FieldInfo

from webmcp_surface.encoding.annotations import (
    is_mapped,
    is_model,
    is_untyped,
    item_type,
    members,
    per_type,
    value_type,
)
from webmcp_surface.encoding.scalars import NOT_SCALAR, fixed_point, to_scalar
from webmcp_surface.encoding.sources import Converted, ConvertedValues, is_queryset, to_source
from webmcp_surface.errors import DeclarationError

_MOST_EAGER_VALUES = 100
_SIMPLE = (str, int, float, bool)
_EXPONENT = re.compile(r"E[+-]\d+'")


@dataclass(slots=True)
class Declared:
    """An instance to dump as `model`, with `lazy` values standing in for some of its fields."""

    model: type[BaseModel]
    instance: BaseModel
    lazy: dict[str, object] = field(default_factory=dict)


@per_type
def adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


@per_type
def list_adapter(model: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[model])


@per_type
def separable_fields(model: type[BaseModel]) -> dict[str, Any]:
    """The fields that can be dumped apart from the rest, with their types."""
    decorators = model.__pydantic_decorators__
    serialized = {name for one in decorators.field_serializers.values() for name in one.info.fields}
    if decorators.model_serializers or "*" in serialized or model.model_config.get("json_encoders"):
        return {}
    kinds = {
        name: members(info.annotation)
        for name, info in model.model_fields.items()
        if name not in serialized and _is_dumped_plainly(info)
    }
    return {name: kind for name, (kind, *others) in kinds.items() if not others and _nests(kind)}


def dump_model(declared: Declared) -> object:
    """One level of a model: a mapping, or a root model's value."""
    model, instance = declared.model, declared.instance
    lazy = dict(declared.lazy)
    for name, kind in separable_fields(model).items():
        value = getattr(instance, name, None)
        if name not in lazy and (part := _separately(declared, name, kind, value)) is not None:
            lazy[name] = part
    if not lazy and type(instance) is model:
        return dump(model, instance)
    if issubclass(model, RootModel):
        return lazy["root"] if lazy else dump(model, instance)
    if type(instance) is model:
        dumped = dump(model, instance, exclude=set(lazy))
    else:
        names = {*model.model_fields, *model.model_computed_fields}
        dumped = dump(model, instance, include=names - set(lazy))
    if not lazy:
        return dumped
    in_order = {}
    for name, info in model.model_fields.items():
        key = info.serialization_alias or name
        if name in lazy or key in dumped:
            in_order[key] = lazy[name] if name in lazy else dumped[key]
    return in_order | dumped


def dump(kind: type, value: object, *, many: bool = False, **selection: Any) -> Any:
    """Pydantic's JSON form of one `kind`, or of a list of them, with fixed-point decimals."""
    write = (list_adapter(kind) if many else adapter(kind)).dump_python
    try:
        dumped = write(value, mode="json", by_alias=True, fallback=_known_scalar, **selection)
    except ValueError as error:
        raise DeclarationError(
            f"{kind.__name__} cannot be sent as JSON: {error}. "
            "Give the field a type that Pydantic can serialize, or a serializer."
        ) from error
    if _is_simple(kind) or not _EXPONENT.search(repr(dumped)):
        return dumped
    return _with_fixed_points(dumped, write(value, by_alias=True, **selection))


def needs_care(value: object) -> bool:
    """Whether a value holds many others, or one that is lazy or an ORM's. The walk is bounded."""
    pending = [value]
    for one in pending:
        if one is None or type(one) in _SIMPLE:
            continue
        if isinstance(one, BaseModel):
            one = vars(one)
        if isinstance(one, Iterator) or is_queryset(one) or is_mapped(type(one)):
            return True
        if isinstance(one, dict | list | tuple | set | frozenset):
            if len(pending) + len(one) > _MOST_EAGER_VALUES:
                return True
            pending += one.values() if isinstance(one, dict) else one
    return False


def _separately(owner: Declared, name: str, kind: Any, value: Any) -> object:
    """A lazy stand-in for a field's value, or `None` to dump it with the rest."""
    inner = item_type(kind) or value_type(kind) or kind
    if is_untyped(kind):
        # Pydantic would guess at these, and dump any dataclass, an ORM's included.
        return value
    if not needs_care(value):
        return None
    if is_model(kind):
        return _as_declared(kind, value)

    def dump_part(part: object) -> Any:
        copy = owner.instance.model_copy(update={name: part})
        if isinstance(copy, RootModel):
            return dump(owner.model, copy)
        return dump(owner.model, copy, include={name}).popitem()[1]

    if isinstance(value, Mapping):
        if is_model(inner):
            return ConvertedValues(value, lambda _, item: _as_declared(inner, item))
        return ConvertedValues(value, lambda key, item: dump_part({key: item}).popitem()[1])
    source = to_source(value)
    if source is None:
        return None
    if is_model(inner):
        return Converted(source, lambda items: [_as_declared(inner, item) for item in items])
    if isinstance(value, set | frozenset):
        return Converted(source, lambda items: [dump_part(type(value)([i]))[0] for i in items])
    container: Any = type(value) if isinstance(value, Sized) else iter
    return Converted(source, lambda items: dump_part(container(items)))


def _as_declared(model: type[BaseModel], value: object) -> object:
    return (
        Declared(model, value) if type(value) is not model and isinstance(value, model) else value
    )


def _is_dumped_plainly(info: FieldInfo) -> bool:
    customised = any(hasattr(note, "__get_pydantic_core_schema__") for note in info.metadata)
    return not (info.exclude or info.exclude_if or customised)


def _nests(kind: Any) -> bool:
    return kind in (Any, object) or is_model(kind) or bool(item_type(kind) or value_type(kind))


@per_type
def _is_simple(kind: type) -> bool:
    """Whether no `Decimal` can be in a dump."""
    return (
        is_model(kind)
        and not kind.model_computed_fields
        and all(
            member in _SIMPLE or get_origin(member) is Literal
            for info in kind.model_fields.values()
            for member in members(info.annotation)
        )
    )


def _known_scalar(value: object) -> object:
    scalar = to_scalar(value)
    if scalar is NOT_SCALAR:
        raise ValueError(f"it holds a {type(value).__name__}")
    return scalar


def _with_fixed_points(dumped: Any, original: Any) -> Any:
    """Only the Python-mode dump tells a `Decimal` from text that reads `2E-8`."""
    if isinstance(original, Decimal) and dumped == str(original):
        return fixed_point(original)
    if isinstance(dumped, dict) and isinstance(original, dict) and len(dumped) == len(original):
        fixed = map(_with_fixed_points, dumped.values(), original.values())
        return dict(zip(dumped, fixed, strict=True))
    if isinstance(dumped, list) and isinstance(original, list | tuple):
        return list(map(_with_fixed_points, dumped, original))
    return dumped
