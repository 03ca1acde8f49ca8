"""What Pydantic knows about a type, through its public schema generator and core schema."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaWarningKind
from pydantic_core import core_schema

from webmcp_surface.inputs.references import Schema, branches


class Unpublishable(Exception):
    """A type that Pydantic accepts and that no agent could send. The text is the repair."""


class PublishedSchema(GenerateJsonSchema):
    """Pydantic's schema, with a decimal as a plain number and every secret marked."""

    ignored_warning_kinds: set[JsonSchemaWarningKind] = {
        "skipped-choice",
        "skipped-discriminator",
        "non-serializable-default",
    }

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> Schema:
        generated = super().decimal_schema(schema)
        return next((b for b in branches(generated) if b.get("type") == "number"), generated)

    def json_or_python_schema(self, schema: core_schema.JsonOrPythonSchema) -> Schema:
        generated = super().json_or_python_schema(schema)
        # Unlike SecretStr, Secret[T] shows itself only by the serializer that masks it.
        serializer = schema.get("serialization", {}).get("function")
        is_secret = "secret" in getattr(serializer, "__name__", "")
        return {**generated, "writeOnly": True} if is_secret else generated


class AnnotatedSchema(PublishedSchema):
    """Adds what repairs and hints need to know, under keys that are never published.

    `x-fields` lists each field's Python name and the keys that it is read from. `x-class` is an
    object's class name, and `x-tags` a tagged union's tags: both appear in error locations.
    """

    _config_in_force: Mapping[str, Any] = {}

    def generate_inner(self, schema: Any) -> Schema:
        outer = self._config_in_force
        self._config_in_force = schema.get("config", outer)
        try:
            generated = super().generate_inner(schema)
        finally:
            self._config_in_force = outer
        binary = generated.get("format") == "binary" or "octet-stream" in generated.get(
            "contentMediaType", ""
        )
        if binary and schema["type"] == "function-plain":
            raise Unpublishable(NO_FILES)
        return generated

    def decimal_schema(self, schema: core_schema.DecimalSchema) -> Schema:
        return {**super().decimal_schema(schema), "x-decimal": True}

    def tagged_union_schema(self, schema: core_schema.TaggedUnionSchema) -> Schema:
        tags = [str(getattr(tag, "value", tag)) for tag in schema["choices"]]
        return {**super().tagged_union_schema(schema), "x-tags": tags}

    def generator_schema(self, schema: core_schema.GeneratorSchema) -> Schema:
        raise Unpublishable("an iterable is validated only once the view runs; use a list")

    def is_subclass_schema(self, schema: core_schema.IsSubclassSchema) -> Schema:
        raise Unpublishable("a class can't be sent as JSON; use a Literal of names")

    def get_default_value(self, schema: core_schema.WithDefaultSchema) -> Any:
        factory: Any = schema.get("default_factory")
        return factory() if factory in _EMPTY_FACTORIES else super().get_default_value(schema)

    def model_fields_schema(self, schema: core_schema.ModelFieldsSchema) -> Schema:
        generated = super().model_fields_schema(schema)
        return self._with_fields(generated, schema["fields"], schema.get("model_name"))

    def typed_dict_schema(self, schema: core_schema.TypedDictSchema) -> Schema:
        name = getattr(schema.get("cls"), "__name__", None)
        return self._with_fields(super().typed_dict_schema(schema), schema["fields"], name)

    def dataclass_args_schema(self, schema: core_schema.DataclassArgsSchema) -> Schema:
        fields = {field["name"]: field for field in schema["fields"] if field.get("init", True)}
        generated = super().dataclass_args_schema(schema)
        return self._with_fields(generated, fields, schema["dataclass_name"])

    def _with_fields(self, node: Schema, fields: Mapping[str, Any], name: str | None) -> Schema:
        listed = [[field, *self._keys(field, schema)] for field, schema in fields.items()]
        return {**node, "x-class": name, "x-fields": listed}

    def _keys(self, name: str, field: Mapping[str, Any]) -> list[str]:
        alias = field.get("validation_alias")
        if alias is None or not self._config_in_force.get("validate_by_alias", True):
            return [name]
        if isinstance(alias, str):
            alias = [alias]
        paths = alias if isinstance(alias[0], list) else [alias]
        keys = [path[0] for path in paths if len(path) == 1]
        if self._config_in_force.get("validate_by_name"):
            keys.append(name)
        if not keys:
            raise Unpublishable(f"`{name}` is read only through an AliasPath; add a plain alias")
        return keys + [path[0] for path in paths if len(path) > 1]


NO_FILES = "an agent can't upload a file; take its text or its URL"
_EMPTY_FACTORIES = (list, dict, set, tuple, frozenset)
_NOT_VALIDATION = {"metadata", "default", "serialization", "computed_fields", "config", "function"}
_INPUT_VALIDATORS = {"function-before", "function-wrap", "function-plain"}
# Strict validation of these accepts nothing that `repair` would change or refuse, bar the
# numbers that `validation` looks for in the body. None of them nests without bound.
_SELF_CHECKING = {
    *("model", "model-fields", "model-field", "typed-dict", "typed-dict-field"),
    *("dataclass", "dataclass-args", "dataclass-field", "default", "nullable"),
    *("str", "int", "float", "bool", "none", "uuid", "literal", "enum"),
    *("list", "set", "frozenset", "tuple"),
}


class Traits(NamedTuple):
    self_checking: bool
    """One strict pass decides a call, and runs none of the app's code."""
    reads_raw_input: bool
    """The app's validators see values before Pydantic does, and may accept other forms."""
    allows_extra: bool


def traits_of(schema: Mapping[str, Any]) -> Traits:
    nodes = list(_core_nodes(schema))
    allows_extra = any(
        "allow" in (node.get("extra_behavior"), node.get("config", {}).get("extra_fields_behavior"))
        for node in nodes
    )
    return Traits(
        self_checking=not allows_extra and all(map(_is_self_checking, nodes)),
        reads_raw_input=any(map(_reads_raw_input, nodes)),
        allows_extra=allows_extra,
    )


def _reads_raw_input(node: Mapping[str, Any]) -> bool:
    if node["type"] not in _INPUT_VALIDATORS:
        return bool(node.get("custom_init"))
    # Pydantic builds URLs and secrets with such validators too.
    module = getattr(node["function"]["function"], "__module__", None) or ""
    return not module.startswith("pydantic.")


def _is_self_checking(node: Mapping[str, Any]) -> bool:
    # Even strict validation takes `true` for the choice 1.
    choices = [*node.get("expected", ()), *(member.value for member in node.get("members", ()))]
    return (
        node["type"] in _SELF_CHECKING
        and all(isinstance(choice, str) for choice in choices)
        and not (node.get("post_init") or node.get("custom_init"))
        and node.get("default_factory", list) in _EMPTY_FACTORIES
        and not (node["type"] in ("list", "set", "frozenset") and "items_schema" not in node)
        and not isinstance(node.get("validation_alias"), list)
    )


def _core_nodes(value: object) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, dict):
        is_node = isinstance(value.get("type"), str)
        if is_node:
            yield value
        for key, child in value.items():
            if not (is_node and key in _NOT_VALIDATION):
                yield from _core_nodes(child)
    elif isinstance(value, list | tuple):
        for child in value:
            yield from _core_nodes(child)
