"""Check tool definitions against Chrome's advice on size, and what model providers refuse.

A `fail` is reported to stop a whole request. `advice` costs tokens, or troubles only some hosts.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from webmcp_surface.bench.host import Tool
from webmcp_surface.bench.profiling.findings import Finding
from webmcp_surface.bench.profiling.formats import printable

_MAX_TOOLS = 40
_MAX_NAME = 30
_MAX_DESCRIPTION = 500
_MAX_PARAMETER_DESCRIPTION = 150
_PORTABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_LOOKAROUND = re.compile(r"\(\?<?[=!]")
_UNIONS = ("anyOf", "oneOf", "allOf")
_KEYWORDS = {
    "$ref": ("Some hosts drop $defs, so $ref points at nothing", "Inline the definition."),
    "const": ("Gemini refuses const", "Use an enum of one value."),
    "exclusiveMinimum": ("Gemini refuses exclusiveMinimum", "Use minimum."),
    "exclusiveMaximum": ("Gemini refuses exclusiveMaximum", "Use maximum."),
}

Problem = tuple[Literal["fail", "advice"], str, str]


def lint(tools: Sequence[Tool]) -> list[Finding]:
    problems: list[tuple[str | None, Problem]] = [
        (printable(tool.name), problem) for tool in tools for problem in _of_tool(tool)
    ]
    if len(tools) > _MAX_TOOLS:
        message = f"{len(tools)} tools; Lighthouse warns above {_MAX_TOOLS}."
        problems.append((None, ("advice", message, "Offer each page only the tools it needs.")))
    return [
        Finding(severity, "lint", tool, "payload", printable(message), fix)
        for tool, (severity, message, fix) in problems
    ]


def _of_tool(tool: Tool) -> Iterator[Problem]:
    if not _PORTABLE_NAME.fullmatch(tool.name):
        fix = "Use at most 64 letters, digits, _ and -, and begin with a letter."
        yield "fail", "Providers refuse this name.", fix
    yield from _too_long("The name", tool.name, _MAX_NAME)
    yield from _too_long("The description", tool.description, _MAX_DESCRIPTION)
    schema: Any = tool.input_schema
    if not isinstance(schema, dict) or schema.get("type") != "object":
        yield "fail", "Providers need an object at the schema's root.", 'Add "type": "object".'
    elif any(union in schema for union in _UNIONS):
        yield "fail", "Anthropic refuses a union at the root.", "Merge it, or make two tools."
    for path, node in _walk(schema, "input"):
        yield from _of_node(path, node)


def _too_long(what: str, text: object, limit: int) -> Iterator[Problem]:
    if isinstance(text, str) and len(text) > limit:
        yield (
            "advice",
            f"{what} has {len(text):,} characters; Chrome advises {limit}.",
            "Shorten it.",
        )


def _of_node(path: str, node: dict[str, Any]) -> Iterator[Problem]:
    description = node.get("description")
    yield from _too_long(f"The description of {path}", description, _MAX_PARAMETER_DESCRIPTION)
    for name in _member(node, "properties", dict):
        yield from _too_long(f"The name {path}.{name}", name, _MAX_NAME)
    for keyword, (message, fix) in _KEYWORDS.items():
        if keyword in node:
            yield "advice", f"{message}, at {path}.", fix
    if any(not isinstance(choice, str) for choice in _member(node, "enum", list)):
        fix = "List the choices in the description."
        yield "advice", f"Gemini refuses an enum that is not all text, at {path}.", fix
    if node.get("type") == "null" or "null" in _member(node, "type", list):
        yield "advice", f"Gemini refuses null as a type, at {path}.", "Make it optional instead."
    if _LOOKAROUND.search(_member(node, "pattern", str)):
        yield "advice", f"Some providers can't compile lookaround, at {path}.", "Simplify it."


def _walk(node: Any, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Every schema within a schema. Property names and default values are not keywords."""
    if not isinstance(node, dict):
        return
    yield path, node
    for group in ("properties", "$defs"):
        for name, child in _member(node, group, dict).items():
            yield from _walk(child, f"{path}.{name}")
    for group in (*_UNIONS, "prefixItems"):
        for child in _member(node, group, list):
            yield from _walk(child, path)
    for single in ("items", "additionalProperties"):
        yield from _walk(node.get(single), f"{path}[]")


def _member(node: dict[str, Any], key: str, kind: type) -> Any:
    """A keyword's value, or an empty one: browsers register any schema, however malformed."""
    return node[key] if isinstance(node.get(key), kind) else kind()
