"""The table that `manage.py webmcp` and `flask webmcp` print."""

from pydantic_core import to_json

from webmcp_surface.surface import Surface
from webmcp_surface.tools import Tool

_READ_BY_MODELS = ("name", "description", "inputSchema")


def listing(surface: Surface) -> str:
    """Raises DeclarationError for the app's mistakes."""
    surface.check()
    rows = [_row(surface, tool) for tool in surface.tools.values()]
    total = sum(int(row[-1]) for row in rows)
    table = [("Tool", "Route", "Hints", "Tokens"), *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    keys = ", ".join(provider.key for provider in surface.providers())
    return "\n".join(
        [*lines, "", f"Tools: {len(rows)}, {total} tokens.", f"State: {keys or 'none'}."]
    )


def _row(surface: Surface, tool: Tool) -> tuple[str, str, str, str]:
    definition, action = tool.definition(), tool.action
    hints = [hint.removesuffix("Hint") for hint in definition["annotations"]]
    hints += [key for key in ("confirm", "price") if key in definition]
    hints += ["when"] if action.conditions else []
    hints += [f"boundary={action.boundary.path}"] if action.boundary else []
    text = to_json({key: definition[key] for key in _READ_BY_MODELS}).decode()
    tokens = surface.settings.token_counter(text)
    return tool.name, f"{tool.method} {tool.route.url}", " ".join(hints) or "-", str(tokens)
