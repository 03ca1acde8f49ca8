"""The one reader of users' JSON files: tasks, budgets, cases, reports and saved logins.

Whatever is wrong with a file is a `SetupError` that names the file and the cause. A repeated key
is refused, since either value could be the intended one.
"""

import json
import math
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from webmcp_surface.bench.errors import SetupError

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 64
_PROBLEMS_SHOWN = 8

Shape = TypeVar("Shape")


def read_json(path: str | Path, *, max_bytes: int = MAX_BYTES) -> Any:
    """The value in a UTF-8, UTF-16 or UTF-32 file, with or without a byte order mark."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > max_bytes:
        raise SetupError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
    return parse_json(content, str(path))


def read_as(shape: type[Shape], path: str | Path, *, max_bytes: int = MAX_BYTES) -> Shape:
    """A file's value, validated as a Pydantic model or any other type."""
    try:
        return TypeAdapter(shape).validate_python(read_json(path, max_bytes=max_bytes))
    except ValidationError as error:
        raise SetupError(f"{path} is not valid:\n{_problems(error)}") from None


def parse_json(content: str | bytes, source: str) -> Any:
    """The value in some JSON. `source` says in messages where it came from."""
    too_deep = SetupError(f"{source} is nested deeper than the limit of {MAX_DEPTH} levels.")
    try:
        value = json.loads(
            content, object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite
        )
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{source}, line {line}: not UTF-8. Save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise SetupError(f"{source} {_syntax_problem(error)}") from None
    except ValueError as error:
        raise SetupError(f"{source}: {error}.") from None
    except RecursionError:
        raise too_deep from None
    if _deeper_than(value, MAX_DEPTH):
        raise too_deep
    return value


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r:.60} appears twice in one object. Keep one")
    return members


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text:.40} is not a finite number")
    return number


def _deeper_than(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return any(isinstance(item, dict | list) for item in level)


def _syntax_problem(error: json.JSONDecodeError) -> str:
    if not error.doc.strip():
        return "is empty."
    rest = error.doc[error.pos : error.pos + 30]
    if rest.startswith(("//", "/*", "#")):
        cause = "JSON has no comments; remove this one"
    elif rest.startswith(("}", "]")) and error.doc[: error.pos].rstrip().endswith(","):
        cause = "remove the trailing comma before this bracket"
    elif rest.startswith(("'", "“", "”", "‘", "’")):
        cause = 'JSON needs straight double quotes (")'
    elif rest.startswith("```"):
        cause = "remove the Markdown code fence around the JSON"
    elif "escape" in error.msg:
        cause = r"write each backslash twice, as in \\d"
    elif not rest:
        cause = "the text ends too early"
    else:
        cause = error.msg.removesuffix(" at")
    near = f" (at {rest!r})" if rest else ""
    return f"is not valid JSON: line {error.lineno}, column {error.colno}: {cause}{near}."


def _problems(error: ValidationError) -> str:
    lines = [
        f"  {'.'.join(map(str, problem['loc'])) or 'the file':.120}: "
        + (
            "must be a JSON object"
            if problem["type"] in ("model_type", "dict_type")
            else problem["msg"].removeprefix("Value error, ")
        )
        for problem in error.errors()[:_PROBLEMS_SHOWN]
    ]
    if error.error_count() > _PROBLEMS_SHOWN:
        lines.append(f"  and {error.error_count() - _PROBLEMS_SHOWN} more")
    return "\n".join(lines)
