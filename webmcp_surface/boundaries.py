"""Groups of actions and state that a page has only when its tag names them."""

from collections.abc import Callable
from typing import Any

from webmcp_surface.errors import raise_mistakes
from webmcp_surface.inputs.wording import nearest
from webmcp_surface.names import name_mistakes

Condition = Callable[[Any], object]

_declared: dict[str, "AgentBoundary"] = {}


class AgentBoundary:
    """In `AgentBoundary("cart")`, the tool `add` is `cart_add` and the key `items` is `cart.items`.

    A tag that names a boundary also gets those nested in it. `when(request)` applies to
    everything inside, nested boundaries included.
    """

    def __init__(
        self, name: str, *, parent: "AgentBoundary | None" = None, when: Condition | None = None
    ) -> None:
        mistakes = name_mistakes("name", name) + condition_mistakes(when)
        if not isinstance(parent, AgentBoundary | None):
            mistakes.append("Its parent must be an AgentBoundary.")
        raise_mistakes(f"AgentBoundary({name!r})", mistakes)
        self.name = name
        self.parts: tuple[str, ...] = (*(parent.parts if parent else ()), name)
        self.path = ".".join(self.parts)
        self.conditions: tuple[Condition, ...] = conditions_of(parent, when)
        _declared[self.path] = self

    def __repr__(self) -> str:
        return f"AgentBoundary({self.path!r})"

    def is_within(self, other: "AgentBoundary") -> bool:
        return self.parts[: len(other.parts)] == other.parts


def conditions_of(boundary: AgentBoundary | None, when: Condition | None) -> tuple[Condition, ...]:
    """Everything that must hold for a member of `boundary`, outermost first."""
    return (*(boundary.conditions if boundary else ()), *([when] if when else ()))


def condition_mistakes(when: object) -> list[str]:
    if when is None or callable(when):
        return []
    return ["`when` must be a function of the request, such as `lambda request: ...`."]


def find_boundary(
    boundary: AgentBoundary | str | None, mistakes: list[str]
) -> AgentBoundary | None:
    """Look a boundary up by its dotted path, or by its own name where only one has it."""
    if boundary is None or isinstance(boundary, AgentBoundary):
        return boundary
    if boundary in _declared:
        return _declared[boundary]
    namesakes = [path for path, known in _declared.items() if known.name == boundary]
    if len(namesakes) == 1:
        return _declared[namesakes[0]]
    near = namesakes or list(filter(None, [nearest(str(boundary), _declared)]))
    mistakes.append(
        f"The boundary {boundary!r} is unknown. "
        + (f"Did you mean {' or '.join(map(repr, near))}? If not, declare" if near else "Declare")
        + f" AgentBoundary({boundary!r}) first, in a module that the app imports."
    )
    return None
