"""Finds how many bytes a token budget holds, from a few exact counts.

Only a reply that was counted, or whose length in bytes is within the budget, is returned.
"""

from collections.abc import Callable

from pydantic_core import to_json

from webmcp_surface.encoding.nodes import Node
from webmcp_surface.encoding.tokens import LONGEST_TOKEN, TokenCounter, count_tokens

# Bytes a token: what most data stays under, and a first guess.
_USUAL_MOST = 4
_GUESS = 3
_AIM = 0.99
_GOOD_ENOUGH = 0.96
_MOST_GUESSES = 4


class Encoded:
    """A reply as compact UTF-8 JSON. `tokens` is `None` where it was too short to need a count."""

    __slots__ = ("cursors", "digests", "json", "tokens")

    def __init__(self, json: bytes, tokens: int | None) -> None:
        self.json = json
        self.tokens = tokens
        self.cursors: dict[str, str] = {}
        self.digests: dict[str, str] = {}

    def fits(self, budget: int) -> bool:
        return self.tokens is None or self.tokens <= budget


def counted(json: bytes, budget: int, counter: TokenCounter) -> Encoded:
    # No token is shorter than a byte.
    certain = len(json) <= budget and counter is count_tokens
    return Encoded(json, None if certain else counter(json.decode()))


def fit(
    node: Node,
    wrap: Callable[[object], object],
    prune: Callable[[int], tuple[object, dict[str, str]]],
    budget: int,
    counter: TokenCounter,
) -> Encoded:
    """`wrap(node)` whole if it fits, else the fullest `prune(room)` that does, else the least."""

    def whole_within(limit: int) -> Encoded | None:
        if node.size(limit) > limit:
            return None
        return counted(to_json(wrap(node.whole())), budget, counter)

    def pruned(room: int) -> tuple[Encoded, int]:
        value, cursors = prune(room)
        json = to_json(wrap(value))
        encoded = Encoded(json, tokens := counter(json.decode()))
        encoded.cursors = cursors
        return encoded, tokens

    whole = whole_within(_USUAL_MOST * budget)
    if whole and whole.fits(budget):
        return whole
    best, room = _search(pruned, budget)
    # Markers cost tokens too, so a little more data may fit where it needs none.
    whole = whole or whole_within(room + room // 8 + 128)
    return whole if whole and whole.fits(budget) else best


def _search(pruned: Callable[[int], tuple[Encoded, int]], budget: int) -> tuple[Encoded, int]:
    best: Encoded | None = None
    best_tokens = -1
    low, high = 0, LONGEST_TOKEN * budget
    room, guesses, overshot = _GUESS * budget, 0, False
    while high - low > 1 + low // 64:
        encoded, tokens = pruned(room)
        if tokens > budget:
            high, overshot = room, True
        else:
            low = room
            if tokens > best_tokens:
                best, best_tokens = encoded, tokens
            if tokens >= _GOOD_ENOUGH * budget:
                break
        guesses += 1
        room = int(room * min(_AIM * budget / max(tokens, 1), 4))
        if guesses >= _MOST_GUESSES or not low < room < high:
            room = (low + high) // 2 if overshot else min(2 * low, (low + high) // 2)
    return best or pruned(0)[0], low
