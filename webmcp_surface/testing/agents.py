"""What a test can ask of an agent, with or without a browser."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from webmcp_surface.encoding import Marker, decode_tables
from webmcp_surface.names import STATE_TOOL

Reply = dict[str, Any]


class Agent(ABC):
    @abstractmethod
    def tools(self) -> dict[str, dict[str, Any]]:
        """The page's tools by name, each with `description`, `inputSchema` and `annotations`."""

    @abstractmethod
    def call_raw(self, name: str, arguments: Mapping[str, Any]) -> Reply:
        """The reply exactly as an agent gets it."""

    def call(self, name: str, arguments: Mapping[str, Any] | None = None, /, **named: Any) -> Reply:
        """The reply, with its tables decoded to records. An error is a reply too."""
        return decode_tables(self.call_raw(name, {**(arguments or {}), **named}))  # type: ignore[no-any-return]

    def state(self) -> dict[str, Any]:
        """The page's slices, within the budget."""
        return self._result(self.call(STATE_TOOL))  # type: ignore[no-any-return]

    def more(self, cursor: str) -> Reply:
        return self.call(STATE_TOOL, more=cursor)

    def whole(self, value: Any) -> Any:
        """A decoded reply, or a part of one, with every marker that has a cursor followed."""
        if isinstance(value, Marker):
            kept = [value.kept or ""]
            while isinstance(value, Marker) and value.cursor:
                value = self._rest(value)
                kept.append(
                    value.kept or "" if isinstance(value, Marker) and value.cursor else value
                )
            return "".join(kept) if len(kept) > 1 else value
        if isinstance(value, list):
            items = list(value)
            while items and _is_cut(items[-1]):
                items += self._rest(items.pop())
            return list(map(self.whole, items))
        if isinstance(value, dict):
            entries = list(value.items())
            while entries and _is_cut(entries[-1][0]):
                entries += self._rest(entries.pop()[0]).items()
            return {key: self.whole(item) for key, item in entries}
        return value

    def _rest(self, marker: Marker) -> Any:
        return self._result(self.more(marker.cursor or ""))

    def _result(self, reply: Reply) -> Any:
        if reply.get("isError"):
            raise AssertionError(f"{STATE_TOOL} failed: {reply}")
        return reply["result"]

    def _missing(self, name: str) -> LookupError:
        return LookupError(f"The page has no tool {name!r}. It has {', '.join(self.tools())}.")


def _is_cut(value: object) -> bool:
    return isinstance(value, Marker) and value.kept is None and value.cursor is not None
