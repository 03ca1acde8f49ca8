"""Following `$ref` in a JSON schema.

Only schema positions are visited: property names, defaults and examples are data.
"""

from collections.abc import Iterator
from typing import Any

Schema = dict[str, Any]


def definition_name(node: Schema) -> str:
    return str(node.get("$ref", "")).rpartition("/")[2]


def resolve(node: Schema, definitions: Schema) -> Schema:
    """The node with its reference replaced. Its own keywords win over the definition's."""
    while "$ref" in node:
        own = {key: value for key, value in node.items() if key != "$ref"}
        node = {**definitions.get(definition_name(node), {}), **own}
    return node


def branches(node: Schema) -> list[Schema]:
    return [*node.get("anyOf", ()), *node.get("oneOf", ())]


def without(node: Schema, *keys: str) -> Schema:
    return {key: value for key, value in node.items() if key not in keys}


def alternatives(node: Schema, definitions: Schema) -> list[Schema]:
    """The node's unions flattened. Each branch inherits the keywords beside its union."""
    node = resolve(node, definitions)
    if not branches(node):
        return [node]
    shared = without(node, "anyOf", "oneOf", "$defs")
    return [
        {**shared, **option, **_joined_tags(shared, option)}
        for branch in branches(node)
        for option in alternatives(branch, definitions)
    ]


def _joined_tags(outer: Schema, inner: Schema) -> Schema:
    tags = [*outer.get("x-tags", ()), *inner.get("x-tags", ())]
    return {"x-tags": tags} if tags else {}


def recursive_definitions(schema: Schema) -> set[str]:
    """The names of the definitions that can contain themselves."""
    uses = {name: set(_references(node)) for name, node in schema.get("$defs", {}).items()}
    recursive = set()
    for name, direct in uses.items():
        reached, frontier = set(), direct
        while frontier:
            reached |= frontier
            frontier = {further for used in frontier for further in uses.get(used, ())} - reached
        if name in reached:
            recursive.add(name)
    return recursive


def _references(node: object) -> Iterator[str]:
    if not isinstance(node, dict):
        return
    if "$ref" in node:
        yield definition_name(node)
    for child in (
        *branches(node),
        *node.get("prefixItems", ()),
        *node.get("properties", {}).values(),
        *node.get("patternProperties", {}).values(),
        node.get("items"),
        node.get("additionalProperties"),
        node.get("contentSchema"),
    ):
        yield from _references(child)
