"""Bodies and query pairs as JSON values, within the nesting limit."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json

from webmcp_surface.errors import InvalidInput, TooLarge
from webmcp_surface.inputs.shapes import Location

MAX_DEPTH = 32
"""How many objects and arrays may lie within each other, the arguments themselves included."""

MAX_FAULTS = 100_000
"""A megabyte of empty objects can hold millions of faults, which take gigabytes to list."""

WHOLE_INPUT = "arguments"
_LONGEST_KEY_SHOWN = 40
_TOO_DEEP = f"Arguments may nest at most {MAX_DEPTH} levels deep."


def parse_arguments(body: bytes) -> dict[str, Any]:
    """The JSON object in a call's body. An empty body is an empty object."""
    try:
        value = parse_json(body or b"{}", depth=0)
    except ValueError as error:
        raise InvalidInput({WHOLE_INPUT: f"must be valid JSON: {error}"}) from None
    if not isinstance(value, dict):
        raise InvalidInput({WHOLE_INPUT: "must be a JSON object"})
    return value


def query_arguments(pairs: Sequence[tuple[str, str]], kinds: str) -> dict[str, Any]:
    """The arguments of a GET call. `kinds` has `t` for each text pair and `j` for each JSON one.

    Pairs beyond the letters, such as one that a proxy appended, are text.
    """
    if len(kinds) > len(pairs) or kinds.strip("tj"):
        raise InvalidInput({WHOLE_INPUT: "the query does not match its WebMCP-Kinds header"})
    require_unicode(*map("".join, pairs))
    arguments: dict[str, Any] = {}
    problems: dict[Location, str] = {}
    for (key, text), kind in zip(pairs, kinds.ljust(len(pairs), "t"), strict=True):
        if key in arguments:
            problems[key,] = "must be given once"
        try:
            arguments[key] = parse_json(text.encode(), depth=1) if kind == "j" else text
        except ValueError:
            problems[key,] = "must be valid JSON"
    if problems:
        raise invalid_input(problems)
    return arguments


def require_unicode(*texts: str) -> None:
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise InvalidInput({WHOLE_INPUT: "must be valid Unicode text"}) from None


def parse_json(text: bytes, depth: int) -> Any:
    """A value that will lie within `depth` containers. Raises ValueError if it is not JSON."""
    try:
        value = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        if str(error).startswith("recursion limit"):
            raise TooLarge(_TOO_DEEP) from None
        raise
    if depth + text.count(b"[") + text.count(b"{") > MAX_DEPTH:
        level = [value]
        while level := [inner for inner in level if isinstance(inner, dict | list)]:
            depth += 1
            check_depth(depth)
            level = [v for c in level for v in (c.values() if isinstance(c, dict) else c)]
    return value


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise TooLarge(_TOO_DEEP)


def check_faults(count: int) -> None:
    if count > MAX_FAULTS:
        raise TooLarge(
            f"The arguments have over {MAX_FAULTS} faults. Check them against the schema."
        )


def invalid_input(problems: dict[Location, str]) -> InvalidInput:
    """One entry for each location, under its dotted path."""
    named: dict[str, str] = {}
    for location, hint in problems.items():
        path = ".".join(map(_shown, location)) if location else WHOLE_INPUT
        while path in named:
            path += f"#{len(named) + 1}"
        named[path] = hint
    return InvalidInput(named)


def _shown(key: str | int) -> str:
    text = str(key)
    return text if len(text) <= _LONGEST_KEY_SHOWN else f"{text[:_LONGEST_KEY_SHOWN]}…"
