"""Names that every host and model provider accepts."""

import re
from typing import Any

STATE_TOOL = "get_page_state"
_PORTABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


def name_mistakes(kind: str, name: object) -> list[str]:
    if isinstance(name, str) and _PORTABLE.fullmatch(name):
        return []
    return [
        f"The {kind} {name!r} is not portable. Use 1 to 64 ASCII letters, digits, '_' or '-', "
        "starting with a letter or '_'."
    ]


def dotted_name(function: Any) -> str:
    """Where a developer finds a view or a provider."""
    function = getattr(function, "view_class", function)
    return f"{function.__module__}.{getattr(function, '__qualname__', repr(function))}"
