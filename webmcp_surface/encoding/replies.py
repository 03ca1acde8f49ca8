"""Whole replies: a result or an error, the page's state, and a person's JSON."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, to_json

from webmcp_surface.encoding.fitting import Encoded, counted, fit
from webmcp_surface.encoding.markers import ELLIPSIS, OMITTED, TOO_LARGE, marker
from webmcp_surface.encoding.models import dump
from webmcp_surface.encoding.nodes import Atom, Branch, Node, Record, Text
from webmcp_surface.encoding.positions import fingerprint, locate, scope_of
from webmcp_surface.encoding.pruning import Pruner
from webmcp_surface.encoding.scalars import MAX_SAFE_INTEGER, well_formed
from webmcp_surface.encoding.tokens import TokenCounter, count_tokens
from webmcp_surface.encoding.values import is_flat_model

_Root = TypeVar("_Root", bound=Record)

_NEVER_CUT = ("isError", "error", "retry")
_MOST_PLAIN_VALUES = 64
_MOST_PASSED_HINTS = 16
# More bytes a token than prose has, so a digest covers whatever a reply could show.
_DIGEST_BYTES = 6


def encode_reply(
    reply: Mapping[str, object],
    budget: int,
    *,
    counter: TokenCounter = count_tokens,
    origin: str | None = None,
    position: str | None = None,
) -> Encoded:
    """`reply` within `budget` tokens, or with a `position`, `{"result": the next part}`.

    `origin` names the request that gives the rest. Without one, markers have no cursor.
    """
    result = reply.get("result")
    # Pydantic's instance check is slow to say no.
    if type(result) is not dict and isinstance(result, BaseModel) and is_flat_model(type(result)):
        reply = {**reply, "result": dump(type(result), result)}
    if position is None and (json := _plain_json(reply, budget)):
        encoded = counted(json, budget, counter)
        if encoded.tokens is None or encoded.fits(budget):
            return encoded
    return _encode_by_parts(reply, budget, counter, origin, position)


def _encode_by_parts(
    reply: Mapping[str, object],
    budget: int,
    counter: TokenCounter,
    origin: str | None,
    position: str | None,
) -> Encoded:
    root = _root(reply, budget, _Envelope)
    if position is not None:
        return _part(locate(root, position), "result", budget, counter, origin, resumed=True)

    def prune(room: int) -> tuple[object, dict[str, str]]:
        pruner = Pruner(counter, origin)
        return root.prune(pruner, room), pruner.cursors

    return fit(root, lambda value: value, prune, budget, counter)


def encode_state(
    slices: Mapping[str, object],
    budget: int,
    *,
    counter: TokenCounter = count_tokens,
    origin: str,
    position: str | None = None,
    known: Mapping[str, str] | None = None,
    digest_budget: int | None = None,
) -> Encoded:
    """`{"result": slices}`, or given the `known` digests, `{"state": those that changed}`."""
    reach = budget if digest_budget is None else digest_budget
    root = _root(slices, max(budget, reach), _State)
    digests = {
        key: fingerprint(to_json(Pruner(counter).render(node, reach * _DIGEST_BYTES)[0]))
        for key, node in zip(slices, root.entries(), strict=True)
    }
    if position is not None:
        scope = scope_of(position)
        node = locate(root.only(scope), position)
        encoded = _part(node, "result", budget, counter, origin, scope, resumed=True)
    elif known is None:
        encoded = _part(root, "result", budget, counter, origin)
    elif changed := sum(1 << at for at, key in enumerate(slices) if known.get(key) != digests[key]):
        scope = f"{changed:x}"
        encoded = _part(root.only(scope), "state", budget, counter, origin, scope)
    else:
        encoded = counted(b"{}", budget, counter)
    encoded.digests = digests
    return encoded


class _Envelope(Record):
    """A reply's own keys, all of which stay."""

    __slots__ = ()

    def adopt(self, step: str | int, original: object, opened: Any) -> Node:
        if step in _NEVER_CUT and type(opened) is str:
            return Atom(self, step, well_formed(opened))
        if step == "problems" and isinstance(opened, Mapping):
            return _Problems(self, step, original, opened)
        return super().adopt(step, original, opened)

    def prune(self, pruner: Pruner, room: int) -> object:
        values: dict[Node, object] = {}
        others = []
        for child in self.entries():
            room -= self.overhead(child)
            if isinstance(child, Atom):
                values[child] = child.whole()
                room -= child.size(room)
            else:
                others.append(child)
        for child in others:
            if isinstance(child, _Problems):
                values[child] = child.within(room // len(others))
                room -= len(to_json(values[child]))
            elif child.step == "url" and isinstance(child, Text) and child.size(room) > room:
                values[child] = ELLIPSIS + marker(child.total(), TOO_LARGE)
        values |= pruner.fields((child for child in others if child not in values), room)
        return self.arrange(values)


class _Problems(Record):
    """Retry hints. Each is whole or absent, and may hold a `+N more` of its own."""

    __slots__ = ()

    def adopt(self, step: str | int, original: object, opened: Any) -> Node:
        if type(opened) is str:
            return Atom(self, step, well_formed(opened))
        return super().adopt(step, original, opened)

    def within(self, room: int) -> object:
        kept: dict[str | int, object] = {}
        for examined, hint in enumerate(self.entries()):
            # One long hint must not hide the short ones after it.
            if (size := self.overhead(hint) + hint.size(room)) <= room:
                kept[hint.step] = hint.whole()
                room -= size
            elif examined - len(kept) > _MOST_PASSED_HINTS:
                break
        if missing := self.total() - len(kept):
            kept[marker(missing)] = OMITTED
        return kept


class _State(Record):
    __slots__ = ()

    def only(self, scope: str) -> Record:
        """The slices whose bits are set in `scope`, keeping what was already read of them."""
        if not scope:
            return self
        bits = int(scope, 16)
        chosen = {
            key: node
            for at, (key, node) in enumerate(zip(self.mapping, self.entries(), strict=True))
            if bits >> at & 1
        }
        return _root(chosen, self.reach, _Chosen)


class _Chosen(Record):
    """A record over nodes that already exist."""

    __slots__ = ()

    def open(self, step: str, value: Any) -> Any:
        return value.text if isinstance(value, Text) else value

    def adopt(self, step: str | int, original: Any, opened: Any) -> Node:
        node: Node = original
        node.parent, node.step = self, step
        return node


def _root(mapping: Mapping[str, object], reach: int, kind: type[_Root]) -> _Root:
    root = kind(None, "", mapping, mapping)
    root.reach = reach
    return root


def _part(
    node: Text | Branch,
    key: str,
    budget: int,
    counter: TokenCounter,
    origin: str | None,
    scope: str = "",
    *,
    resumed: bool = False,
) -> Encoded:
    def prune(room: int) -> tuple[object, dict[str, str]]:
        pruner = Pruner(counter, origin, scope)
        return pruner.render(node, room, must_advance=resumed)[0], pruner.cursors

    encoded = fit(node, lambda value: {key: value}, prune, budget, counter)
    if resumed and not encoded.fits(budget):
        pruner = Pruner(counter, origin, scope)
        encoded = counted(to_json({key: pruner.skip_first(node)}), budget, counter)
        encoded.cursors = pruner.cursors
    return encoded


def _plain_json(reply: Mapping[str, object], budget: int) -> bytes | None:
    """The JSON of a short reply that needs no conversion, table or escape."""
    pending: list[Any] = [reply]
    for value in pending:
        kind = type(value)
        if kind is dict:
            if len(pending) + len(value) > _MOST_PLAIN_VALUES:
                return None
            for key in value:
                if type(key) is not str or len(key) > budget:
                    return None
            pending += value.values()
        elif kind is int or kind is float:
            if not -MAX_SAFE_INTEGER <= value <= MAX_SAFE_INTEGER:
                return None
        elif kind is str:
            if len(value) > budget:
                return None
        elif kind is list:
            count = len(value)
            if len(pending) + count > _MOST_PLAIN_VALUES or (count > 1 and type(value[0]) is dict):
                return None
            pending += value
        elif kind is not bool and value is not None:
            return None
    try:
        json = to_json(reply)
    except PydanticSerializationError:  # A lone surrogate.
        return None
    return None if json.find(b"more") >= 0 or json.find(b"columns") >= 0 else json
