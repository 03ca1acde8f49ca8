"""More actions, to fill a page and to make an app large."""

from collections.abc import Callable, Iterator
from typing import Any

from bench import shop
from webmcp_surface import AgentBoundary, agent_action

_ELSEWHERE = AgentBoundary("elsewhere")


def extra_actions(
    on_page: int, off_page: int, *, takes_request: bool
) -> Iterator[tuple[str, Callable[..., Any]]]:
    for number in range(on_page + off_page):

        def with_request(request: Any, line: shop.Line) -> None: ...

        def without_request(line: shop.Line) -> None: ...

        options: Any = {"boundary": _ELSEWHERE} if number >= on_page else {}
        declare = agent_action(name=f"action{number}", description=shop.ADD, **options)
        yield f"action{number}", declare(with_request if takes_request else without_request)
