"""Token counts. What a provider does not report is unknown, never zero."""

from collections import Counter
from collections.abc import Iterable, Sequence

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.running.conversation import SOURCES, Json, Turn

_FIELDS = ("promptTokens", "cachedTokens", "completionTokens", "totalTokens")


class Spend:
    """The whole benchmark's tokens, against `--max-tokens-total`."""

    def __init__(self, cap: int | None) -> None:
        self.cap = cap
        self.tokens = 0

    def allow(self, request_tokens: int) -> None:
        if self.cap is not None and self.tokens + request_tokens > self.cap:
            raise SetupError(
                f"The next request, of about {request_tokens:,} tokens, would pass "
                f"--max-tokens-total {self.cap:,}. Spent: {self.tokens:,}."
            )

    def add(self, turn: Turn) -> None:
        self.tokens += _reported(turn)["totalTokens"] or _counted(turn)["totalTokens"] or 0


def run_tokens(turns: Sequence[Turn], *, scripted: bool) -> Json:
    """A run's totals, and our own count of where they went."""
    counts = [_counted(turn) if scripted else _reported(turn) for turn in turns]
    sources: Counter[str] = Counter(calls=sum(turn.answer.tokens for turn in turns))
    for turn in turns:
        sources.update(turn.request_tokens)
    return {
        **{name: _total(count[name] for count in counts) for name in _FIELDS},
        "countedTokens": sources.total(),
        "tokensBySource": {source: sources[source] for source in SOURCES},
    }


def _counted(turn: Turn) -> dict[str, int | None]:
    prompt, completion = turn.request_tokens.total(), turn.answer.tokens
    return dict(zip(_FIELDS, (prompt, None, completion, prompt + completion), strict=True))


def _reported(turn: Turn) -> dict[str, int | None]:
    usage = turn.answer.usage
    prompt, completion = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    # Cached tokens are part of the prompt's. Hidden reasoning can put the total above the sum.
    cached = _count(usage and usage.get("prompt_tokens_details"), "cached_tokens")
    total = _count(usage, "total_tokens") or _total([prompt, completion])
    if not total:  # No request is free: a server that says so does not count.
        return dict.fromkeys(_FIELDS)
    return dict(zip(_FIELDS, (prompt, cached, completion, total), strict=True))


def _count(usage: object, key: str) -> int | None:
    value = usage.get(key) if isinstance(usage, dict) else None
    return value if isinstance(value, int) else None


def _total(counts: Iterable[int | None]) -> int | None:
    listed = list(counts)
    return None if None in listed else sum(filter(None, listed))
