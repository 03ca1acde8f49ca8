"""A return annotation as a filter: only the fields that its Pydantic models declare go out.

Collections are filtered as they are read, so a queryset still costs one LIMIT and one COUNT.
"""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, RootModel, ValidationError
from pydantic.fields import FieldInfo

from webmcp_surface.encoding.annotations import (
    bare_members,
    is_mapped,
    is_model,
    item_type,
    lineage,
    per_type,
    value_type,
)
from webmcp_surface.encoding.models import Declared, list_adapter, needs_care, separable_fields
from webmcp_surface.encoding.scalars import NOT_SCALAR, to_scalar
from webmcp_surface.encoding.sources import (
    Converted,
    ConvertedValues,
    Query,
    is_manager,
    to_source,
)
from webmcp_surface.errors import DeclarationError

_READING: dict[str, Any] = {"from_attributes": True, "by_name": True, "extra": "ignore"}
_ABSENT = object()


def output_filter(annotation: object) -> Callable[[object], object] | None:
    """The filter for a return annotation, or `None` if it holds no Pydantic model."""
    return _Filter(annotation) if _holds_model(annotation, ()) else None


class _Filter:
    """Picks the member of a union that a value's shape calls for."""

    def __init__(self, annotation: object) -> None:
        self._members = bare_members(annotation)
        self._models = list(filter(is_model, self._members))
        self._items = _union(map(item_type, self._members))
        self._values = _union(map(value_type, self._members))
        self._records = [
            (member, _field_types(member))
            for member in self._members
            if _holds_model(member, ()) and (_field_types(member) or get_origin(member) is tuple)
        ]
        # In `list[Model] | list[str]`, being a list is no reason to pass unfiltered.
        self._untouched = {
            get_origin(member) or member
            for member in self._members
            if not _holds_model(member, ())
            and not (self._items and item_type(member))
            and not (self._values and value_type(member))
        } - {object}
        self._parts: dict[int, _Filter | None] = {}

    def __call__(self, value: Any) -> object:
        if value is None:
            return None
        for model in (*(m for m in self._models if m is type(value)), *self._models):
            if isinstance(value, model):
                return _declared(model, value)
        if not self._untouched.isdisjoint(type(value).__mro__):
            return value
        if (filtered := self._container(value)) is not _ABSENT:
            return filtered
        if self._members != self._models and to_scalar(value) is not NOT_SCALAR:
            return value
        if self._models:
            return self._best_model(value)
        raise DeclarationError(
            f"A {type(value).__name__} was returned where the annotation says "
            f"{' | '.join(map(str, self._members))}. Return that, or change the annotation."
        )

    def _each(self, values: list[Any]) -> list[Any]:
        if len(self._members) == 1 and self._models and _is_flat(model := self._models[0]):
            if set(map(type, values)) == {model}:
                return values
            if not any(value is None or isinstance(value, BaseModel) for value in values):
                return _validated(model, list_adapter(model).validate_python, values)  # type: ignore[no-any-return]
        return list(map(self, values))

    def _part(self, annotation: Any) -> "_Filter | None":
        """Made on first use, since a type may contain itself. Annotations need not be hashable."""
        key = id(annotation)
        if key not in self._parts:
            self._parts[key] = _Filter(annotation) if _holds_model(annotation, ()) else None
        return self._parts[key]

    def _apply(self, annotation: Any, value: object) -> object:
        part = self._part(annotation)
        return part(value) if part else value

    def _container(self, value: Any) -> object:
        for member, fields in self._records:
            found = {name: item for name in fields if (item := _get(value, name)) is not _ABSENT}
            if found:
                return {name: self._apply(fields[name], item) for name, item in found.items()}
            if not fields and not item_type(member) and isinstance(value, tuple | list):
                return list(map(self._apply, get_args(member), value))
        if self._values and isinstance(value, Mapping):
            return ConvertedValues(value, lambda _, item: self._apply(self._values, item))
        if (part := self._part(self._items)) and (source := to_source(value)):
            if isinstance(source, Query) and part._models:
                source.columns = min(len(model.model_fields) for model in part._models)
            return Converted(source, part._each)
        return _ABSENT

    def _best_model(self, value: object) -> object:
        read, failure = [], None
        for model in self._models:
            try:
                read.append(self._read(model, value))
            except DeclarationError as error:
                failure = failure or error
        if failure and not read:
            raise failure
        return max(read, key=lambda declared: len(declared.instance.model_fields_set))

    def _read(self, model: type[BaseModel], value: Any) -> Declared:
        lazy: dict[str, object] = {}
        emptied: dict[str, object] = {}
        for name in _lazy_fields(model):
            info = model.model_fields[name]
            key, items = ("", value) if issubclass(model, RootModel) else _field(value, name, info)
            if isinstance(source := to_source(items), Query) or (source and needs_care(items)):
                lazy[name], emptied[key] = self._apply(info.annotation, source), []
        if emptied:
            value = [] if issubclass(model, RootModel) else _overlaid(value, emptied)
        try:
            value = _with_related_rows(model, value)
        except RecursionError:
            raise DeclarationError(
                f"{model.__name__} follows relations in a circle. Leave one of them out."
            ) from None
        return Declared(model, _validated(model, model.model_validate, value), lazy)


class _Overlay:
    """An object with some attributes replaced."""

    def __init__(self, original: object, replaced: dict[str, object]) -> None:
        vars(self).update(replaced, _overlaid_object=original)

    def __getattr__(self, name: str) -> object:
        return getattr(vars(self)["_overlaid_object"], name)


def _overlaid(value: object, replaced: dict[str, object]) -> object:
    return {**value, **replaced} if isinstance(value, Mapping) else _Overlay(value, replaced)


def _union(annotations: Iterable[Any]) -> Any:
    """The union of those that are given, if it holds a model."""
    given = tuple(filter(None, annotations))
    return Union[given] if any(_holds_model(one, ()) for one in given) else None  # noqa: UP007


def _declared(model: type[BaseModel], value: BaseModel) -> object:
    return value if type(value) is model and not is_mapped(model) else Declared(model, value)


def _validated(model: type[BaseModel], validate: Callable[..., Any], value: object) -> Any:
    try:
        return validate(_readable(value), **_READING)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        # Not chained: Pydantic's own message would put the data in the log.
        raise DeclarationError(
            f"The returned value does not match {model.__name__} ({'; '.join(faults)}). "
            "Return what the annotation says, or change the annotation."
        ) from None


def _readable(value: Any) -> object:
    if type(value) is list and value and _is_sqlite_row(value[0]):
        return list(map(_readable, value))
    return dict(value) if _is_sqlite_row(value) else value


def _is_sqlite_row(value: object) -> bool:
    return "sqlite3.Row" in lineage(type(value))


def _with_related_rows(annotation: Any, value: Any) -> object:
    """`value` with Django's related managers, which are not iterable, replaced by their rows."""
    if value is None or isinstance(value, BaseModel | str):
        return value
    value = value.all() if is_manager(value) else _readable(value)
    for member in bare_members(annotation):
        if is_model(member) and issubclass(member, RootModel):
            return _with_related_rows(member.model_fields["root"].annotation, value)
        if is_model(member) and not _is_flat(member):
            replaced = {}
            for name, info in _nested_fields(member).items():
                key, item = _field(value, name, info)
                if item is not _ABSENT:
                    replaced[key] = _with_related_rows(info.annotation, item)
            return _overlaid(value, replaced) if replaced else value
        if (inner := value_type(member)) and isinstance(value, Mapping):
            return {key: _with_related_rows(inner, item) for key, item in value.items()}
        if (inner := item_type(member)) and _holds_model(inner, ()) and to_source(value):
            return [_with_related_rows(inner, item) for item in value]
    return value


def _get(value: Any, name: str) -> Any:
    return value.get(name, _ABSENT) if isinstance(value, Mapping) else getattr(value, name, _ABSENT)


def _field(value: object, name: str, info: FieldInfo) -> tuple[str, Any]:
    alias = info.validation_alias
    if isinstance(alias, str) and (item := _get(value, alias)) is not _ABSENT:
        return alias, item
    return name, _get(value, name)


@per_type
def _nested_fields(model: type[BaseModel]) -> dict[str, FieldInfo]:
    return {
        name: info
        for name, info in model.model_fields.items()
        if _holds_model(info.annotation, ()) or any(map(item_type, bare_members(info.annotation)))
    }


def _is_flat(model: type[BaseModel]) -> bool:
    return not _nested_fields(model) and not is_mapped(model)


@per_type
def _lazy_fields(model: type[BaseModel]) -> list[str]:
    """The lists of models that no validator, constraint or computed field needs to see whole."""
    decorators = model.__pydantic_decorators__
    validated = {name for one in decorators.field_validators.values() for name in one.info.fields}
    hooked = model.model_post_init is not BaseModel.model_post_init
    if decorators.model_validators or model.model_computed_fields or validated or hooked:
        return []
    return [
        name
        for name, kind in separable_fields(model).items()
        if is_model(item_type(kind)) and not model.model_fields[name].metadata
    ]


def _field_types(annotation: Any) -> dict[str, Any]:
    """The fields of a dataclass, a `TypedDict` or a `NamedTuple`."""
    if not isinstance(annotation, type):
        return {}
    if dataclasses.is_dataclass(annotation):
        names = [field.name for field in dataclasses.fields(annotation)]
    elif issubclass(annotation, dict | tuple):
        names = list(getattr(annotation, "__annotations__", ()))
    else:
        return {}
    try:
        hints = get_type_hints(annotation)
    except NameError:  # Names imported for type checking only, as in a response class.
        return {}
    return {name: hints[name] for name in names}


def _holds_model(annotation: Any, seen: tuple[object, ...]) -> bool:
    if annotation in seen:
        return False
    return any(
        is_model(member)
        or any(
            _holds_model(part, (*seen, annotation))
            for part in (*get_args(member), *_field_types(member).values())
        )
        for member in bare_members(annotation)
    )
