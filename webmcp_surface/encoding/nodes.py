"""A value as a tree that is read only as far as it is measured.

`size(limit)` is a node's approximate length as JSON when that is at most `limit`, and otherwise
some larger number. Whatever was read is kept, so a one-shot iterator can be rendered many times.
A node covers its items from `start` on; only a continuation moves `start`.
"""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from pydantic_core import to_json

from webmcp_surface.encoding import markers
from webmcp_surface.encoding.scalars import Scalar, well_formed
from webmcp_surface.encoding.sources import Source
from webmcp_surface.encoding.tables import Table
from webmcp_surface.encoding.texts import names_identifier
from webmcp_surface.encoding.values import Path, key_text, open_all, open_at, same_key

MAX_DEPTH = 64
# Rows already in memory are first read as if each took this many bytes, which often saves a pass.
_LONG_LINE = 96
_LARGEST_GUESS = 128
_FIRST_WINDOW = 4
_MOST_RANKED = 256
_SMALL = 200


class Node:
    """`step` is the key or index under `parent`."""

    __slots__ = ("parent", "start", "step")

    def __init__(self, parent: "Branch | None", step: str | int) -> None:
        self.parent = parent
        self.step = step
        self.start = 0

    def size(self, limit: int) -> int:
        raise NotImplementedError

    def whole(self) -> object:
        """The node's JSON value. Call it only after `size` has come within a limit."""
        raise NotImplementedError

    def resume(self, start: int) -> None:
        self.start = start


class Atom(Node):
    """A value that is never cut."""

    __slots__ = ("value",)

    def __init__(self, parent: "Branch | None", step: str | int, value: Scalar) -> None:
        super().__init__(parent, step)
        self.value = value

    def size(self, limit: int) -> int:
        return len(to_json(self.value))

    def whole(self) -> Scalar:
        return self.value


class Text(Node):
    __slots__ = ("text",)

    def __init__(self, parent: "Branch | None", step: str | int, text: str) -> None:
        super().__init__(parent, step)
        self.text = text

    def total(self) -> int:
        return len(self.text)

    def size(self, limit: int) -> int:
        length = len(self.text) - self.start
        return length if length > limit else len(to_json(self.whole()))

    def whole(self) -> str:
        return self.piece(len(self.text))

    def piece(self, stop: int) -> str:
        return markers.escape(well_formed(self.text[self.start : stop]))


class Branch(Node):
    """A node with children, which are numbered in the order that pages deliver them.

    `reach` is the budget being filled.
    """

    __slots__ = ("_at_least", "_children", "_exact", "original", "path", "reach")

    def __init__(self, parent: "Branch | None", step: str | int, original: object) -> None:
        super().__init__(parent, step)
        self.original = original
        self.path: Path = (*parent.path, step) if parent else ()
        self.reach: int = parent.reach if parent else 0
        self._children: dict[int, Node] = {}
        self._at_least = 0
        self._exact = False

    def total(self) -> int | None:
        raise NotImplementedError

    def child(self, index: int) -> Node | None:
        raise NotImplementedError

    def overhead(self, child: Node) -> int:
        """What a child costs beyond its own size."""
        return 1

    def children(self) -> Iterator[Node]:
        index = self.start
        while child := self.child(index):
            yield child
            index += 1

    def size(self, limit: int) -> int:
        if not self._exact and self._at_least <= limit:
            self._at_least = self._measure(limit)
            self._exact = self._at_least <= limit
        return self._at_least

    def resume(self, start: int) -> None:
        self.start, self._at_least, self._exact = start, 0, False

    def _measure(self, limit: int) -> int:
        size = 2
        for child in self.children():
            size += self.overhead(child)
            if size <= limit:
                size += child.size(limit - size)
            if size > limit:
                break
        return size

    def open(self, step: str, value: object) -> Any:
        return open_at((*self.path, step), value)

    def adopt(self, step: str | int, original: object, opened: Any) -> Node:
        if type(opened) is str:
            return Text(self, step, opened)
        if opened is None or type(opened) in (int, float, bool):
            return Atom(self, step, opened)
        ancestor: Branch | None = self
        while ancestor and ancestor.original is not original:
            ancestor = ancestor.parent
        if ancestor or len(self.path) >= MAX_DEPTH:
            return Atom(self, step, markers.unreachable(circular=ancestor is not None))
        if isinstance(opened, Source):
            return Listing(self, step, original, opened)
        return Record(self, step, original, opened)


class Listing(Branch):
    __slots__ = ("_base", "_ended", "_opened", "_originals", "_table", "source")

    def __init__(self, parent: Branch, step: str | int, original: object, source: Source) -> None:
        super().__init__(parent, step, original)
        self.source = source
        self._base = 0
        self._ended = False
        self._originals: list[Any] = []
        self._opened: list[Any] = []
        self._table: Table | None = None

    def total(self) -> int | None:
        """The number of items, if the source can say or has run out."""
        if self._ended and (self._opened or not self._base):
            return self._base + len(self._opened)
        return self.source.total()

    def child(self, index: int) -> Node | None:
        if index not in self._children:
            if not self._load(index, index + 1):
                return None
            at = index - self._base
            self._children[index] = self.adopt(index, self._originals[at], self._opened[at])
        return self._children[index]

    def resume(self, start: int) -> None:
        super().resume(start)
        self._table = None

    def table(self, limit: int) -> Table:
        """The leading like records, until their size passes `limit`."""
        if self._table is None:
            first = self._load(self.start, self.start + 1)
            self._table = Table(first[0] if first else None)
        table = self._table
        while table.open and (size := table.size(count := len(table.lines))) <= limit:
            line_size = (size - table.size(0)) // count if count else limit + 1
            # Trust the average only so far: later rows may be much longer.
            wanted = min((limit - size) // line_size, 32 * count) + _FIRST_WINDOW
            if not count and type(self.original) is list:
                wanted = min(limit // _LONG_LINE, _LARGEST_GUESS) + _FIRST_WINDOW
            records = self._load(self.start + count, self.start + count + wanted)
            if not records:
                break
            table.extend(records)
        return table

    def whole(self) -> object:
        table = self.table(self._at_least)
        if self._is_tabular(table):
            return table.value(len(table.lines))
        return [child.whole() for child in self.children()]

    def _measure(self, limit: int) -> int:
        table = self.table(limit)
        if self._is_tabular(table):
            return table.size(len(table.lines))
        return super()._measure(limit)

    def _is_tabular(self, table: Table) -> bool:
        return table.open and table.is_shorter(len(table.lines))

    def _load(self, start: int, stop: int) -> list[Any]:
        """The opened items in a range. A jump forward forgets those before it."""
        loaded = self._base + len(self._opened)
        if stop > loaded and not self._ended:
            if start > loaded:
                self._base, self._originals, self._opened, loaded = start, [], [], start
            wanted = max(stop - loaded, _FIRST_WINDOW, len(self._opened) // 4)
            window = self.source.read(loaded, loaded + wanted, self.reach)
            self._ended = len(window) < wanted
            self._originals += window
            self._opened += open_all(self.path, window, loaded)
        return self._opened[start - self._base : stop - self._base]


class Record(Branch):
    """A mapping. In one of ordinary size, identifiers and small values are delivered first."""

    __slots__ = ("_entries", "_names", "_ranked", "mapping")

    def __init__(
        self, parent: Branch | None, step: str | int, original: object, mapping: Mapping[Any, Any]
    ) -> None:
        super().__init__(parent, step, original)
        self.mapping = mapping
        self._entries: tuple[int, Iterator[Any]] = (0, iter(mapping))
        self._names: dict[str | int, int] = {}
        self._ranked: list[Node] | None = None

    def total(self) -> int:
        return len(self.mapping)

    def overhead(self, child: Node) -> int:
        return len(str(child.step)) + len('"":,')

    def child(self, index: int) -> Node | None:
        if len(self.mapping) > _MOST_RANKED:
            return self.entry(index)
        if self._ranked is None:
            self._ranked = sorted(self.entries(), key=_rank)
        return self._ranked[index] if index < len(self._ranked) else None

    def index_of(self, child: Node) -> int:
        if len(self.mapping) > _MOST_RANKED:
            return self._names[child.step]
        return next(index for index in range(len(self.mapping)) if self.child(index) is child)

    def children(self) -> Iterator[Node]:
        # The order matters only to a cut, and ranking would measure every value.
        return super().children() if self.start else self.entries()

    def in_delivery_order(self) -> Iterator[Node]:
        return super().children()

    def entries(self) -> Iterator[Node]:
        """The children in the mapping's own order."""
        return filter(None, map(self.entry, range(len(self.mapping))))

    def entry(self, index: int) -> Node | None:
        if index not in self._children:
            if index >= len(self.mapping):
                return None
            at, keys = self._entries if self._entries[0] <= index else (0, iter(self.mapping))
            key = next(islice(keys, index - at, None) if index > at else keys)
            self._entries = (index + 1, keys)
            self._children[index] = self._make_entry(index, key)
        return self._children[index]

    def whole(self) -> dict[str | int, object]:
        if self.start:
            return self.arrange({child: child.whole() for child in self.children()})
        return {child.step: child.whole() for child in self.entries()}

    def arrange(self, values: dict[Node, object]) -> dict[str | int, object]:
        """The given children's values by name, in the mapping's own order."""
        return {c.step: values[c] for c in sorted(values, key=lambda c: self._names[c.step])}

    def _make_entry(self, index: int, key: object) -> Node:
        name = key if type(key) is str else key_text(self.path, key)
        value = self.mapping[key]
        opened = self.open(name, value)
        like_table = name == "columns" and type(opened) is str and "rows" in self.mapping
        name = markers.escape_key(well_formed(name), like_table=like_table)
        if self._names.setdefault(name, index) != index:
            raise same_key((*self.path, name), key)
        return self.adopt(name, value, opened)


def _rank(child: Node) -> int:
    if child.size(_SMALL) > _SMALL:
        return 3
    if names_identifier(child.step):
        return 0
    return 1 if isinstance(child, Atom) else 2
