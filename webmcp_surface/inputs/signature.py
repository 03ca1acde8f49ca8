"""A view's parameters as Pydantic types, and the ones that can't be published."""

import dataclasses
import inspect
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import pydantic
from pydantic import BaseModel, Field, PydanticUserError, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import SchemaError
from typing_extensions import TypedDict, is_typeddict

from webmcp_surface.inputs.introspection import NO_FILES, AnnotatedSchema, Unpublishable
from webmcp_surface.inputs.references import alternatives

_EMPTY = inspect.Parameter.empty
_PLAIN = (str, int, float, bool)


class Parameter(NamedTuple):
    name: str
    annotation: Any
    """Resolved, with its `Annotated` extras."""
    default: Any = _EMPTY
    """A value, or a Pydantic `Field`."""


def schema_problem(parameter: Parameter) -> str | None:
    """Why the parameter can have no JSON schema and what to do about it, if so."""
    annotation = parameter.annotation
    extras = (*getattr(annotation, "__metadata__", ()), parameter.default)
    if any(isinstance(extra, FieldInfo) and type(extra).__name__ == "File" for extra in extras):
        repair = NO_FILES
    elif annotation is _EMPTY or annotation in _PLAIN:
        return None
    else:
        try:
            keywords_adapter([parameter]).json_schema(schema_generator=AnnotatedSchema)
        except Unpublishable as error:
            repair = str(error)
        except (PydanticUserError, SchemaError, TypeError) as error:
            repair = _repair_for(error)
        else:
            return None
    shown = inspect.formatannotation(_bare(annotation))
    return f"Parameter `{parameter.name}` of type {shown} has no JSON schema: {repair}."


def _repair_for(error: Exception) -> str:
    code = getattr(error, "code", None)
    if code == "typed-dict-version":
        return "import TypedDict from typing_extensions, as Pydantic needs before Python 3.12"
    if code == "class-not-fully-defined":
        return "it names a class that is not defined yet; define that class above the view"
    if code in ("schema-for-unknown-type", "invalid-for-json-schema"):
        return "use JSON types or a Pydantic model of them, or take an id and look the object up"
    return str(error).partition("\n")[0].rstrip(".")


def keywords_adapter(parameters: Sequence[Parameter]) -> TypeAdapter[Any]:
    """Validates an object into keyword arguments, with defaults filled in and copied."""
    # A TypedDict, unlike a model, has no reserved field names and needs no unpacking.
    make_type: Any = TypedDict
    return TypeAdapter(make_type("Arguments", {p.name: _field_type(p) for p in parameters}))


def _field_type(parameter: Parameter) -> Any:
    _, annotation, default = parameter
    if annotation is _EMPTY:
        annotation = type(default) if type(default) in _PLAIN else Any
    if default is _EMPTY:
        return annotation
    return Annotated[annotation, default if isinstance(default, FieldInfo) else Field(default)]


def model_adapter(parameter: Parameter) -> TypeAdapter[Any] | None:
    """An adapter for a parameter whose fields can stand as the tool's arguments."""
    bare = _bare(parameter.annotation)
    cls = get_origin(bare) or bare
    is_model = isinstance(cls, type) and issubclass(cls, BaseModel)
    if not (is_model or dataclasses.is_dataclass(cls) or is_typeddict(cls)):
        return None
    # A `Field`, or FastAPI's `Body`, describes a parameter that is no longer there.
    extras = getattr(parameter.annotation, "__metadata__", ())
    validators = [extra for extra in extras if not isinstance(extra, FieldInfo)]
    adapter: TypeAdapter[Any] = TypeAdapter(Annotated[bare, *validators] if validators else bare)
    if is_model and is_root_model(cls):
        schema = adapter.json_schema(schema_generator=AnnotatedSchema)
        if not all(
            "x-fields" in option for option in alternatives(schema, schema.get("$defs", {}))
        ):
            return None
    return adapter


def is_root_model(cls: type[BaseModel]) -> bool:
    # Importing RootModel builds a model, which would slow the start of apps that have none.
    return cls.model_fields.keys() == {"root"} and issubclass(cls, pydantic.RootModel)


def _bare(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
