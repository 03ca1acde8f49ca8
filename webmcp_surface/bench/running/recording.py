"""Turn a successful run into a script, which looks refs and ids up instead of repeating them."""

import json
import re
from typing import Any

from webmcp_surface.bench.running.conversation import Conversation, Json, Observation
from webmcp_surface.bench.running.scripted import elements, leaves
from webmcp_surface.bench.running.tasks import COMPLETE

_ROLE_AND_NAME = re.compile(r'\w+( "(?:[^"\\]|\\.)*")?')
_IDENTIFIER = re.compile(r"(^|[_.])(id|ref|sku|key|code|slug|uuid|token)s?$|[a-z]Ids?$")


def as_script(conversation: Conversation, outcome: str | None) -> list[Json]:
    """One step for each call that worked. `outcome` is a pattern that the last result matched."""
    steps: list[Json] = []
    seen = [conversation.opening]
    for turn in conversation.turns:
        earlier = list(seen)
        for call, result in zip(turn.answer.calls, turn.results, strict=False):
            if result.is_error and not result.snapshot:
                continue
            if not result.is_error:
                arguments = json.loads(call.arguments.strip() or "{}")
                steps.append({"call": call.name, "input": _general("", arguments, earlier)})
            if call.name == COMPLETE:
                steps[-1]["seen"] = outcome or _landmark(seen[-1])
                return steps
            seen.append(result)
    return steps


def _general(key: str, value: Any, seen: list[Observation]) -> Any:
    if isinstance(value, dict):
        return {name: _general(name, child, seen) for name, child in value.items()}
    if isinstance(value, list):
        return [_general(key, child, seen) for child in value]
    if key in ("ref", "click") and (lookup := _element_lookup(value, seen[-1].snapshot)):
        return lookup
    if _IDENTIFIER.search(key):
        for result in reversed(seen[1:]):
            for path, known in leaves(result):
                if known == value and _IDENTIFIER.search(path):
                    return {"$path": path}
    return value


def _element_lookup(ref: object, snapshot: str) -> Json | None:
    lines = dict(elements(snapshot))
    if not (match := _ROLE_AND_NAME.search(lines.get(str(ref), ""))):
        return None
    nth = [other for other, line in lines.items() if match[0] in line].index(str(ref)) + 1
    return {"$ref": match[0], "nth": nth} if nth > 1 else {"$ref": match[0]}


def _landmark(result: Observation) -> str:
    """A part of a result that should not change between runs: its last key, or its first word."""
    words = re.findall(r'"\w+":', result.text)[-1:] or re.findall(r"[^\W\d]+", result.text)
    return words[0] if words else r"\S"
