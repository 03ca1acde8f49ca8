"""An agent that plays a script. It knows only what the page has told it, and stops at an error."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from webmcp_surface.bench.host import Host, compact_json
from webmcp_surface.bench.running.conversation import (
    Answer,
    Call,
    Conversation,
    Json,
    Observation,
    RunFailed,
)
from webmcp_surface.bench.running.tasks import (
    ElementLookup,
    Lookup,
    MatchLookup,
    PathLookup,
    Step,
    as_lookup,
)
from webmcp_surface.encoding import decode_tables

_REF = re.compile(r"\[ref=(\w+)\]")


class ScriptedAgent:
    def __init__(self, script: Sequence[Step], host: Host) -> None:
        self._script = script
        self._host = host

    def answer(self, conversation: Conversation, definitions: list[Json]) -> Answer:
        opening, *results = conversation.observations()
        # The prompt is no evidence of what the page did.
        seen = [Observation("", snapshot=opening.snapshot), *results]
        done = len(conversation.turns)
        if seen[-1].is_error:
            raise RunFailed(f"Step {done} of the script got an error: {seen[-1].text:.300}")
        step = self._script[done]
        if step.seen and self._host.search(step.seen, seen[-1].whole) is None:
            raise RunFailed(f"Step {done + 1} of the script did not see {step.seen}")
        call = Call(f"call_{done + 1}", step.call, compact_json(self._resolve(step.input, seen)))
        return Answer({}, [call])

    def _resolve(self, value: Any, seen: list[Observation]) -> Any:
        if lookup := as_lookup(value):
            for found in self._candidates(lookup, seen):
                return found
            raise RunFailed(f"The script found nothing for {compact_json(value)}")
        if isinstance(value, dict):
            return {key: self._resolve(child, seen) for key, child in value.items()}
        if isinstance(value, list):
            return [self._resolve(child, seen) for child in value]
        return value

    def _candidates(self, lookup: Lookup, seen: list[Observation]) -> Iterator[Any]:
        match lookup:
            case ElementLookup(text=text, after=after, nth=nth):
                snapshot = seen[-1].snapshot
                below = snapshot.partition(after)[2] if after else snapshot
                yield from [ref for ref, line in elements(below) if text in line][nth - 1 : nth]
            case PathLookup(path=wanted):
                for result in reversed(seen):
                    yield from (value for path, value in leaves(result) if path == wanted)
            case MatchLookup(pattern=pattern):
                for result in reversed(seen):
                    if (found := self._host.search(pattern, result.whole)) is not None:
                        yield found


def elements(snapshot: str) -> Iterator[tuple[str, str]]:
    """Each ref in a snapshot, with its line."""
    for line in snapshot.splitlines():
        if match := _REF.search(line):
            yield match[1], line


def leaves(result: Observation) -> Iterator[tuple[str, Any]]:
    """Each plain value in a JSON result, with its dotted path. Tables read as lists of records."""
    try:
        value, _ = json.JSONDecoder().raw_decode(result.text)
    except ValueError:
        return
    yield from _leaves(decode_tables(value), ())


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(child, (*path, str(key)))
    else:
        yield ".".join(path), value
