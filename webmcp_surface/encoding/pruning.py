"""Renders a tree in about `room` bytes, marking every cut.

Siblings share the room: small ones stay whole, and large ones split the rest evenly. The result
depends on the data and the room alone. A node that is the start of a continuation always
delivers something, so following markers ends.
"""

from collections.abc import Iterable

from pydantic_core import to_json

from webmcp_surface.encoding.markers import ELLIPSIS, OMITTED, TOO_LARGE, marker
from webmcp_surface.encoding.nodes import Branch, Listing, Node, Record, Text
from webmcp_surface.encoding.positions import cursor_for, position_of
from webmcp_surface.encoding.texts import cut_point, is_identifier
from webmcp_surface.encoding.tokens import LONGEST_TOKEN, TokenCounter

# Sizes in bytes: of a marker; of a value that no marker would beat; and of the least useful
# part of a field and of a list's item.
_MARKER = 30
_TINY = 16
_LEAST_FIELD = 48
_LEAST_ITEM = 320
# A mapping with more keys than this is a collection, not a record with fields.
_MOST_FIELDS = 16
# How many large items of a collection are shown in part at once.
_PARTS = 8

Rendered = tuple[object, int]


class Pruner:
    """One rendering. `cursors` collects those that its markers name."""

    def __init__(self, counter: TokenCounter, origin: str | None = None, scope: str = "") -> None:
        self.cursors: dict[str, str] = {}
        self._counter = counter
        self._origin = origin
        self._scope = scope

    def render(self, node: Node, room: int, *, must_advance: bool = False) -> Rendered:
        """A JSON value for `node`, and its approximate size."""
        limit = max(room, _TINY)
        size = node.size(limit)
        if size > limit:
            if isinstance(node, Text):
                return self._text(node, room, must_advance)
            if isinstance(node, Listing):
                return self._listing(node, room, must_advance)
            if isinstance(node, Record):
                return self._record(node, room, must_advance)
        return node.whole(), size

    def fields(self, children: Iterable[Node], room: int) -> dict[Node, object]:
        """Shares `room` among children that must all appear."""
        claims = {child: min(child.size(_LEAST_FIELD), _LEAST_FIELD) for child in children}
        for child, claim in claims.items():
            spare = room - sum(claims.values())
            if _is_identifier(child) and (size := child.size(claim + spare)) <= claim + spare:
                claims[child] = size
        if sum(claims.values()) > room:
            claims = dict.fromkeys(claims, 0)
        return self._share(claims, room)[0]

    def skip_first(self, node: Text | Branch) -> object:
        """Marks a text, or a branch's first item, that can be neither cut nor fitted."""
        if isinstance(node, Text):
            return ELLIPSIS + marker(node.total() - node.start, TOO_LARGE)
        skipped = [marker(1, TOO_LARGE), *self._rest(node, 1)]
        return dict.fromkeys(skipped, OMITTED) if isinstance(node, Record) else skipped

    def _text(self, node: Text, room: int, must_advance: bool) -> Rendered:
        start = stop = node.start
        if not _is_identifier(node):
            length = max(room - _MARKER, 0)
            sample = node.piece(start + length)
            length = min(length, length * len(sample) // len(to_json(sample)))
            stop = min(start + length, node.total() - 1)
            stop = cut_point(node.text, start, stop, must_advance=must_advance)
        elif must_advance:
            stop = node.total()
        elif self._exceeds_a_reply(node):
            return self.skip_first(node), _MARKER
        text = node.piece(stop)
        if stop < node.total():
            text += ELLIPSIS + self._marker(node, stop)
        return text, len(to_json(text))

    def _exceeds_a_reply(self, node: Text) -> bool:
        budget = node.parent.reach if node.parent else 0
        length = node.total()
        return length > budget and (
            length > LONGEST_TOKEN * budget or self._counter(node.whole()) > budget
        )

    def _listing(self, node: Listing, room: int, must_advance: bool) -> Rendered:
        table = node.table(room)
        count = table.count_within(room - _MARKER)
        size = table.size(count) + _MARKER
        tabular = table.is_shorter(count)
        # Records can do better only if something other than a short row ended the table.
        if not tabular or room - size > _LEAST_ITEM or count == len(table.lines):
            least = max(room // _PARTS, _LEAST_ITEM)
            claims, left = _claims(node, node.children(), room, least, must_advance)
            if not tabular or len(claims) > count:
                values, used = self._share(claims, left)
                items = [*(values[child] for child in claims), *self._rest(node, len(claims))]
                return items, room - left + used
        return table.value(count, *self._rest(node, count)), size

    def _record(self, node: Record, room: int, must_advance: bool) -> Rendered:
        few = node.total() - node.start <= _MOST_FIELDS
        least = _LEAST_FIELD if few else max(room // _PARTS, _LEAST_FIELD)
        claims, left = _claims(node, node.in_delivery_order(), room, least, must_advance)
        values, used = self._share(claims, left)
        rest: dict[str | int, object] = dict.fromkeys(self._rest(node, len(claims)), OMITTED)
        return {**node.arrange(values), **rest}, room - left + used

    def _share(self, claims: dict[Node, int], room: int) -> tuple[dict[Node, object], int]:
        """Each child gets its claim, and an even part of what smaller ones left over."""
        spare = room - sum(claims.values())
        values = {}
        by_need = sorted(claims, key=lambda c: min(c.size(room), room + 1) - claims[c])
        for served, child in enumerate(by_need):
            share = claims[child] + spare // (len(claims) - served)
            values[child], size = self.render(child, share)
            spare -= size - claims[child]
        return values, room - spare

    def _rest(self, node: Branch, shown: int) -> list[str]:
        offset = node.start + shown
        return [self._marker(node, offset)] if node.child(offset) else []

    def _marker(self, node: Text | Branch, offset: int) -> str:
        total = node.total()
        count = None if total is None else max(total - offset, 1)
        if self._origin is None or not (position := position_of(node, offset, self._scope)):
            return marker(count)
        cursor = cursor_for(self._origin, position)
        self.cursors[cursor] = position
        return marker(count, f"more={cursor}")


def _claims(
    node: Branch, children: Iterable[Node], room: int, least: int, must_advance: bool
) -> tuple[dict[Node, int], int]:
    """The leading children that fit, each with the room it must have; and the room for them."""
    claims: dict[Node, int] = {}
    left = room - _MARKER
    free = left
    for child in children:
        overhead = node.overhead(child)
        free -= overhead
        whole_up_to = max(free, 0) if _is_identifier(child) else 2 * least
        claim = size if (size := child.size(whole_up_to)) <= whole_up_to else least
        if claim > free:
            # A last child is shown in part only where much room would go to waste.
            worthwhile = free >= (max(room // _PARTS, _LEAST_ITEM) if claims else _LEAST_FIELD)
            if worthwhile or (must_advance and not claims):
                claims[child] = max(free, 0)
                left -= overhead
            break
        claims[child] = claim
        left -= overhead
        free -= claim
    return claims, left


def _is_identifier(node: Node) -> bool:
    return isinstance(node, Text) and not node.start and is_identifier(node.step, node.text)
