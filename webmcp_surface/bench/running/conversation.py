"""The messages of one run, and what each request costs in exact `o200k_base` tokens.

An agent's message is replayed as it came, unknown fields included. Only the latest snapshot is
sent, unless `keep_snapshots` is set; the transcript keeps them all.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from webmcp_surface.bench.host import compact_json
from webmcp_surface.encoding import count_tokens

SOURCES = ("definitions", "prompt", "calls", "results", "snapshots")
_MESSAGE_FRAME = 4
_REPLY_FRAME = 3

Json = dict[str, Any]


class RunFailed(Exception):
    """This run cannot go on. The benchmark can."""


@dataclass(frozen=True)
class Observation:
    """What an agent is told after a call."""

    text: str
    is_error: bool = False
    snapshot: str = ""

    @property
    def whole(self) -> str:
        return "\n".join(filter(None, (self.text, self.snapshot)))

    @cached_property
    def text_tokens(self) -> int:
        return count_tokens(self.text)

    @cached_property
    def snapshot_tokens(self) -> int:
        return count_tokens(self.whole) - self.text_tokens if self.snapshot else 0


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: str


@dataclass(frozen=True)
class Answer:
    """An agent's message. `usage` is the provider's own, untouched."""

    message: Json
    calls: list[Call]
    usage: Json | None = None
    model_ms: float = 0

    @property
    def text(self) -> str:
        content = self.message.get("content") or ""
        return content if isinstance(content, str) else compact_json(content)

    @cached_property
    def tokens(self) -> int:
        parts = [self.text, *(part for call in self.calls for part in (call.name, call.arguments))]
        return sum(map(count_tokens, parts))


@dataclass
class Turn:
    answer: Answer
    request_tokens: Counter[str]
    results: list[Observation] = field(default_factory=list)


@dataclass
class Conversation:
    instructions: str
    opening: Observation
    keep_snapshots: bool
    turns: list[Turn] = field(default_factory=list)

    def observations(self) -> list[Observation]:
        return [self.opening, *(result for turn in self.turns for result in turn.results)]

    def messages(self) -> list[Json]:
        sent = self._sent_snapshots()

        def content(seen: Observation) -> str:
            text = seen.whole if id(seen) in sent else seen.text
            return text.encode(errors="replace").decode()  # A page can cut an emoji in half.

        messages: list[Json] = [
            {"role": "system", "content": self.instructions},
            {"role": "user", "content": content(self.opening)},
        ]
        for turn in self.turns:
            senders = [{"role": "tool", "tool_call_id": call.id} for call in turn.answer.calls]
            messages.append(turn.answer.message)
            for sender, result in zip(senders or [{"role": "user"}], turn.results, strict=True):
                messages.append({**sender, "content": content(result)})
        return messages

    def request_tokens(self, definitions: list[Json]) -> Counter[str]:
        """The size of the next request, by where its tokens come from."""
        opening, *results = self.observations()
        return Counter(
            definitions=count_tokens(compact_json(definitions)),
            prompt=count_tokens(self.instructions)
            + opening.text_tokens
            + 2 * _MESSAGE_FRAME
            + _REPLY_FRAME,
            calls=sum(turn.answer.tokens + _MESSAGE_FRAME for turn in self.turns),
            results=sum(result.text_tokens + _MESSAGE_FRAME for result in results),
            snapshots=sum(seen.snapshot_tokens for seen in self._sent_snapshots().values()),
        )

    def _sent_snapshots(self) -> dict[int, Observation]:
        taken = [seen for seen in self.observations() if seen.snapshot]
        return {id(seen): seen for seen in (taken if self.keep_snapshots else taken[-1:])}


class Agent(Protocol):
    def answer(self, conversation: Conversation, definitions: list[Json]) -> Answer: ...
