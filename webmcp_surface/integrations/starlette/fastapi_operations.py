"""A FastAPI path operation's parameters, and an agent's arguments as the request that it expects.

Only the view's own parameters and the path's are arguments, under the names that they have on the
wire. An agent can't reach a parameter that only a dependency declares.
"""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

from fastapi import params
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel, Field
from pydantic_core import to_json
from starlette.routing import compile_path

from webmcp_surface.inputs import Parameter
from webmcp_surface.routes import Route


class Argument(NamedTuple):
    keyword: str
    parameter: Parameter
    # "path", "query", "form" or "json"
    place: str
    is_model: bool


@dataclass(slots=True)
class Translation:
    """A call's arguments, where FastAPI looks for them."""

    query: list[tuple[str, str]] = field(default_factory=list)
    body: bytes = b""
    # As text, a wrong value can look right: a list given for a string, say.
    is_doubtful: bool = False
    # Arguments that hold what text can't say, such as null, and that FastAPI takes as left out.
    unsaid: set[str] = field(default_factory=set)


class Operation:
    """`api_route` is an `APIRoute`, or what stands for one in an included router."""

    def __init__(self, api_route: Any, template: str) -> None:
        self.api_route = api_route
        self._pattern, _, self._convertors = compile_path(template)
        body = api_route.body_field
        self.takes_form = body is not None and isinstance(body.field_info, params.Form)
        own = list(self._declared_by(api_route.dependant))
        needed = [
            pair for one in _dependencies(api_route.dependant) for pair in self._declared_by(one)
        ]
        self._is_embedded = all(it is not body for it, _ in (*own, *needed))
        in_path = [(it, place) for it, place in needed if place == "path"]
        self.arguments = {
            _wire_name(it.name, it.field_info): _argument(it, place)
            for it, place in (*in_path, *own)
            if it.field_info.is_required() or getattr(it.field_info, "include_in_schema", True)
        }
        self.has_input = any(place != "path" for _, place in own)
        # FastAPI refuses every form that is posted to such an operation.
        self.needs_json_object = any(
            place == "json" and it.field_info.is_required() and _model_of(it.field_info.annotation)
            for it, place in own
        )
        self._needed = [(it, place) for it, place in needed if place != "path"]
        self._shared = {key for it, place in self._needed for key in _keys(it, place)}
        self._own = {(key, place) for it, place in own for key in _keys(it, place)}

    def _declared_by(self, dependant: Dependant) -> Iterator[tuple[Any, str]]:
        yield from ((it, "path") for it in dependant.path_params)
        yield from ((it, "query") for it in dependant.query_params)
        yield from ((it, "form" if self.takes_form else "json") for it in dependant.body_params)

    def mistakes(self) -> list[str]:
        mistakes = [
            f"A dependency requires {key!r}, and its parameters are not a tool's arguments. "
            f"Declare {key!r} on the view too, or give it a default."
            for it, place in self._needed
            for key, is_required in _keys(it, place).items()
            if is_required and (key, place) not in self._own
        ]
        view = inspect.unwrap(self.api_route.endpoint)
        if inspect.isgeneratorfunction(view) or inspect.isasyncgenfunction(view):
            mistakes.append("It yields, so FastAPI streams it. Return a list or an iterator.")
        return list(dict.fromkeys(mistakes))

    def path_params(self, path: str) -> dict[str, Any]:
        match = self._pattern.match(path)
        texts = match.groupdict() if match else {}
        return {name: self._convertors[name].convert(text) for name, text in texts.items()}

    def translate(self, values: Mapping[str, Any]) -> Translation:
        """`values` has the JSON of each argument that was given."""
        translation = Translation()
        posted: list[tuple[str, str]] = []
        members = {}
        for name, argument in self.arguments.items():
            if name not in values or argument.place == "path":
                continue
            value = values[name]
            if argument.place == "json":
                members[name] = value
                continue
            is_spread = argument.is_model and isinstance(value, dict)
            translation.is_doubtful |= argument.is_model and not is_spread
            pairs, blanks = (posted, ("",)) if argument.place == "form" else (translation.query, ())
            for key, item in value.items() if is_spread else [(name, value)]:
                items = item if isinstance(item, list) else [item]
                pairs += [(key, _text(one)) for one in items if one is not None]
                is_unsaid = not items or None in items or item in blanks
                translation.is_doubtful |= is_unsaid or not isinstance(item, str | int)
                # The view must not get another value than the dependency that checked it.
                if is_unsaid and key not in self._shared:
                    translation.unsaid.add(name)
        if self.takes_form:
            translation.body = urlencode(posted).encode()
        elif self._is_embedded or members:
            translation.body = to_json(members if self._is_embedded else members.popitem()[1])
        return translation


@dataclass(frozen=True, slots=True, kw_only=True)
class OperationRoute(Route):
    operation: Operation


def _dependencies(dependant: Dependant) -> Iterator[Dependant]:
    for dependency in dependant.dependencies:
        yield dependency
        yield from _dependencies(dependency)


def _wire_name(name: str, info: Any) -> str:
    aliases = (*getattr(info.validation_alias, "choices", [info.validation_alias]), info.alias)
    return next((alias for alias in aliases if alias and isinstance(alias, str)), name)


def _model_of(annotation: Any) -> type[BaseModel] | None:
    members = (annotation, *getattr(annotation, "__args__", ()))
    return next((it for it in members if inspect.isclass(it) and issubclass(it, BaseModel)), None)


def _keys(declared: Any, place: str) -> dict[str, bool]:
    """The names that a parameter is read from, and whether each is required."""
    info = declared.field_info
    model = None if place == "json" else _model_of(info.annotation)
    fields = model.model_fields if model else {declared.name: info}
    return {_wire_name(n, it): it.is_required() and info.is_required() for n, it in fields.items()}


def _argument(declared: Any, place: str) -> Argument:
    info = declared.field_info
    annotation: Any = info.annotation
    extras = (*getattr(annotation, "__metadata__", ()), *info.metadata)
    if hasattr(annotation, "__metadata__"):
        annotation = annotation.__origin__
    kept = [extra for extra in extras if not isinstance(extra, params.Param | params.Body)]
    default = {"default_factory": info.default_factory} if info.default_factory else {}
    described = Field(
        description=info.description,
        discriminator=info.discriminator,
        **(default or {"default": info.default}),
    )
    name = _wire_name(declared.name, info)
    parameter = Parameter(name, Annotated[annotation, *kept] if kept else annotation, described)
    return Argument(declared.name, parameter, place, _model_of(annotation) is not None)


def _text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value).decode()
