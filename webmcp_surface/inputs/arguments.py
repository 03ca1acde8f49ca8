"""A tool's input: its published schema, and a request's arguments as the view's keywords.

Every way in ends in the same validation. A path parameter takes its value from the path and from
nowhere else.
"""

import warnings
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any
from uuid import UUID

from pydantic import ValidationError
from pydantic_core import to_json

from webmcp_surface.errors import DeclarationWarning
from webmcp_surface.inputs.form_fields import from_text, read_fields
from webmcp_surface.inputs.hints import Hints
from webmcp_surface.inputs.parsing import (
    invalid_input,
    parse_arguments,
    query_arguments,
    require_unicode,
)
from webmcp_surface.inputs.query_writing import write_fields
from webmcp_surface.inputs.references import Schema, alternatives, recursive_definitions, without
from webmcp_surface.inputs.repair import Repair
from webmcp_surface.inputs.schemas import SchemaRewriter, portable_schema
from webmcp_surface.inputs.shapes import ANY_SHAPE, Shape
from webmcp_surface.inputs.signature import Parameter, keywords_adapter, model_adapter
from webmcp_surface.inputs.validation import UNDECIDED, Validation

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class Input:
    """The input of one view on one route.

    `path` has a fallback schema for each of the route's parameters. If the view has one other
    parameter and it is a model, its fields are the tool's arguments.
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        *,
        tool: str,
        path: Mapping[str, Schema] = _NOTHING,
        descriptions: Mapping[str, str] = _NOTHING,
        ignore_unknown: bool = False,
    ) -> None:
        self._tool = tool
        self._path = path
        self._descriptions = descriptions
        self._ignore_unknown = ignore_unknown
        others = [parameter for parameter in parameters if parameter.name not in path]
        model = model_adapter(others[0]) if len(others) == 1 else None
        self._model_name = others[0].name if model else None
        self._body = Validation(model or keywords_adapter(others), tool)
        in_path = [parameter for parameter in parameters if parameter.name in path]
        self._declared = Validation(keywords_adapter(in_path), tool) if in_path else None
        # For each path parameter that is a field of the model, the keys that it is read from.
        self._path_fields = {
            name: keys
            for name in path
            for field, keys in self._body.shape.record.keys.items()
            if model and name in (field, *keys)
        }

    def schema(
        self, omit: frozenset[str] = frozenset(), rewrite: SchemaRewriter = portable_schema
    ) -> Schema:
        """The tool's `inputSchema`, without the path parameters in `omit`."""
        raw = self._body.raw_schema()
        definitions = raw.get("$defs", {})
        objects = alternatives(without(raw, "$defs"), definitions)
        in_path = {n: self._path_schema(n) for n in self._path if n not in omit}
        objects = [self._with_path(option, in_path) for option in objects]
        root = objects[0] if len(objects) == 1 else {"anyOf": objects}
        if definitions:
            root["$defs"] = definitions
        if recursive := recursive_definitions(root):
            warnings.warn(
                f"The input of {self._tool} is recursive ({', '.join(sorted(recursive))}), so its"
                " schema shows only the first levels. Deeper ones are still validated.",
                DeclarationWarning,
                stacklevel=2,
            )
        return rewrite(root)

    def from_json(self, body: bytes, path: Mapping[str, object]) -> dict[str, Any]:
        """The view's keyword arguments for an agent's JSON body."""
        value = UNDECIDED if self._path_fields else self._body.at_once(body or b"{}")
        if value is UNDECIDED:
            return self._from_agent(parse_arguments(body), path)
        return self._plainly_valid(value, path)

    def _plainly_valid(self, value: Any, path: Mapping[str, object]) -> dict[str, Any]:
        keywords: dict[str, Any] = {self._model_name: value} if self._model_name else value
        if self._declared:
            repair = Repair(self._ignore_unknown)
            keywords |= self._path_keywords(path, repair)
            if repair.problems:
                raise invalid_input(repair.problems)
        return keywords

    def from_query(
        self, pairs: Sequence[tuple[str, str]], kinds: str, path: Mapping[str, object]
    ) -> dict[str, Any]:
        """The view's keyword arguments for an agent's GET call."""
        arguments = query_arguments(pairs, kinds)
        value = UNDECIDED if self._path_fields else self._body.at_once(to_json(arguments))
        if value is UNDECIDED:
            return self._from_agent(arguments, path)
        return self._plainly_valid(value, path)

    def from_form(
        self, pairs: Sequence[tuple[str, str]], path: Mapping[str, object]
    ) -> dict[str, Any]:
        """The view's keyword arguments for a person's query string or form post."""
        arguments = without(read_fields(self._body.shape, pairs), *self._path_keys())
        return self._keywords(arguments, path, Repair(ignore_unknown=True))

    def to_query(self, kwargs: Mapping[str, Any]) -> list[tuple[str, str]]:
        """The query from which `from_form` gives these keyword arguments, secrets apart."""
        value = kwargs[self._model_name] if self._model_name else without({**kwargs}, *self._path)
        return write_fields(self._body.shape, value, omit=self._path_keys())

    def repaired(
        self, given: dict[str, Any] | Sequence[tuple[str, str]], path: Mapping[str, object]
    ) -> tuple[dict[str, Any], bool]:
        """For a framework that validates: each parameter's JSON, and whether a fault was seen.

        `given` is an agent's arguments, or the pairs of a person's form.
        """
        repair = Repair(self._ignore_unknown or not isinstance(given, dict))
        if isinstance(given, dict):
            arguments = self._without_path(given, path, repair)
        else:
            arguments = without(read_fields(self._body.shape, given), *self._path_keys())
        self._add_path_fields(arguments, path)
        value = self._body.repaired(arguments, repair)
        return {self._model_name: value} if self._model_name else value, bool(repair.problems)

    def _from_agent(self, arguments: dict[str, Any], path: Mapping[str, object]) -> dict[str, Any]:
        repair = Repair(self._ignore_unknown)
        return self._keywords(self._without_path(arguments, path, repair), path, repair)

    def _without_path(
        self, arguments: dict[str, Any], path: Mapping[str, object], repair: Repair
    ) -> dict[str, Any]:
        if arguments.keys().isdisjoint(self._path):
            arguments = repair.unwrap(self._body.shape.record, arguments)
        for name in self._path:
            for key in (name, *self._path_fields.get(name, ())):
                # Dropping another value in silence would act on a record the agent did not mean.
                if key in arguments and str(arguments.pop(key)) != str(path.get(name)):
                    repair.problems[key,] = "fixed by the page or URL; leave it out"
        return arguments

    def _add_path_fields(self, arguments: dict[str, Any], path: Mapping[str, object]) -> None:
        for name, (key, *_) in self._path_fields.items():
            if name in path:
                text = str(path[name])
                require_unicode(text)
                arguments[key] = from_text(self._body.shape.record.fields[key], text)

    def _keywords(
        self, arguments: dict[str, Any], path: Mapping[str, object], repair: Repair
    ) -> dict[str, Any]:
        self._add_path_fields(arguments, path)
        from_path = self._path_keywords(path, repair)
        value = self._body.validate(arguments, repair)
        return {**({self._model_name: value} if self._model_name else value), **from_path}

    def _path_keywords(self, path: Mapping[str, object], repair: Repair) -> dict[str, Any]:
        """The path parameters that the view declares. Their problems go to `repair`."""
        if self._declared is None:
            return {}
        shape = self._declared.shape
        values = {
            key: _path_value(shape.record.fields[key], path[name], name, repair)
            for name, (key, *_) in shape.record.keys.items()
            if name in path
        }
        try:
            return dict(self._declared.adapter.validator.validate_python(values, strict=False))
        except ValidationError as error:
            Hints(shape, values).add(error, repair.problems)
            return {}

    def _path_keys(self) -> list[str]:
        return [*self._path, *(key for keys in self._path_fields.values() for key in keys)]

    def _path_schema(self, name: str) -> Schema:
        """The declared schema of a path parameter, or else its converter's."""
        field = ANY_SHAPE
        if self._declared and name in (record := self._declared.shape.record).keys:
            field = record.fields[record.keys[name][0]]
        elif name in self._path_fields:
            field = self._body.shape.record.fields[self._path_fields[name][0]]
        if field.anything:
            return self._path[name]
        options = [without(o, "default") for o in field.options if o.get("type") != "null"]
        return options[0] if len(options) == 1 else {"anyOf": options}

    def _with_path(self, option: Schema, in_path: Mapping[str, Schema]) -> Schema:
        taken = self._path_keys()
        properties = {**in_path, **without(option.get("properties", {}), *taken)}
        for name, text in self._descriptions.items():
            key = self._body.shape.record.keys.get(name, [name])[0]
            if key in properties:
                properties[key] = {"description": text, **properties[key]}
        required = [*in_path, *(key for key in option.get("required", ()) if key not in taken)]
        return {**option, "properties": properties, "required": required}


def _path_value(shape: Shape, value: object, name: str, repair: Repair) -> object:
    """Text is read as in a form. What a converter has already made is kept, if it can be."""
    if isinstance(value, int | UUID) and shape.kinds <= {"string", "null"}:
        value = str(value)
    if not isinstance(value, str):
        return value
    require_unicode(value)
    return repair.mend(shape, from_text(shape, value), (name,))
