"""Where a cut was made, in a form that a later request can check and resume.

A position reads `SCOPE:INDEX.INDEX.OFFSET:CHECK`. The check covers the keys on the way, the
length of what was cut and the items on both sides of the cut, so a shifted list is noticed.
Positions come from the client. They select only from data that its own request produced.
"""

import re
from hashlib import blake2b
from itertools import islice

from webmcp_surface.encoding.nodes import MAX_DEPTH, Atom, Branch, Listing, Node, Record, Text
from webmcp_surface.encoding.sources import MAX_SKIP
from webmcp_surface.errors import InvalidInput

_POSITION = re.compile(
    rf"([0-9a-f]{{0,256}}):((?:[0-9]{{1,12}}\.){{0,{MAX_DEPTH + 1}}}[0-9]{{1,12}}):[0-9a-f]{{12}}"
)
_STALE = "The data has changed since this cursor was given. Repeat the first call."
_UNKNOWN = "Not a cursor from this site. Repeat the first call and use the cursor it gives."
_GLANCE = 64


def fingerprint(data: bytes, size: int = 6) -> str:
    return blake2b(data, digest_size=size).hexdigest()


def cursor_for(origin: str, position: str) -> str:
    """Nine digits, which are always three tokens."""
    return f"{int(fingerprint(ascii((origin, position)).encode()), 16) % 10**9:09}"


def position_of(node: Text | Branch, offset: int, scope: str) -> str | None:
    """The position of `node`'s items from `offset` on, or `None` if it is out of reach."""
    indexes, evidence = [offset], [_around(node, offset)]
    skipped = offset if _is_one_shot(node) else 0
    child: Node = node
    while parent := child.parent:
        if isinstance(parent, Record):
            indexes.append(parent.index_of(child))
            evidence.append(child.step)
        else:
            indexes.append(int(child.step))
            evidence.append(_identity(child))
        skipped += indexes[-1] if _is_one_shot(parent) else 0
        child = parent
    if skipped > MAX_SKIP:
        return None
    path = ".".join(map(str, reversed(indexes)))
    return f"{scope}:{path}:{fingerprint(ascii((path, evidence)).encode())}"


def scope_of(position: str) -> str:
    return _parse(position)[0]


def locate(root: Branch, position: str) -> Text | Branch:
    """The node that `position` points into, set to start there."""
    scope, (*path, offset) = _parse(position)
    node: Node | None = root
    skipped = 0
    for depth, index in enumerate((*path, offset)):
        skipped += index if _is_one_shot(node) else 0
        if skipped > MAX_SKIP or not isinstance(node, Text | Branch):
            break
        if depth < len(path):
            node = node.child(index) if isinstance(node, Branch) else None
            # Sampled now, before a jump further down leaves its first items behind.
            _identity(node)
        elif _has_item(node, offset) and position_of(node, offset, scope) == position:
            node.resume(offset)
            return node
    raise InvalidInput({"more": _STALE})


def _parse(position: str) -> tuple[str, list[int]]:
    parts = _POSITION.fullmatch(position)
    if not parts:
        raise InvalidInput({"more": _UNKNOWN})
    return parts[1], list(map(int, parts[2].split(".")))


def _is_one_shot(node: Node | None) -> bool:
    return isinstance(node, Listing) and node.source.one_shot


def _has_item(node: Text | Branch, offset: int) -> bool:
    if isinstance(node, Text):
        return offset < node.total()
    # The item before is read first, since a source cannot go back.
    return bool(node.child(max(offset - 1, 0)) and node.child(offset))


def _around(node: Text | Branch, offset: int) -> object:
    """What must be unchanged for the part from `offset` to follow on. A first part always does."""
    if not offset:
        return type(node).__name__
    if isinstance(node, Text):
        return node.total(), node.text[max(offset - _GLANCE, 0) : offset + _GLANCE]
    sides = filter(None, (node.child(offset - 1), node.child(offset)))
    if isinstance(node, Record):
        return node.total(), [side.step for side in sides]
    return None if _is_one_shot(node) else node.total(), list(map(_identity, sides))


def _identity(node: Node | None, levels: int = 2) -> object:
    """A bounded sample of an item. An `id` is enough, and lets the other fields change."""
    if isinstance(node, Atom):
        return node.value
    if isinstance(node, Text):
        return node.text[:_GLANCE]
    if isinstance(node, Listing) and levels:
        return [_identity(node.child(index), levels - 1) for index in range(4)]
    if isinstance(node, Record) and levels:
        sample = []
        for entry in islice(node.entries(), 8):
            sample.append((entry.step, _identity(entry, levels - 1)))
            if entry.step in ("id", "pk"):
                return sample[-1]
        return sample
    return None
