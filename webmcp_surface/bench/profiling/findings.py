"""Grade a profile: what is over budget, who owns it, and what would fix it.

Times are judged at the 75th percentile, so one stall of the machine fails nothing; sizes at the
largest. Only a real agent's calls are searched for habits such as repeating itself.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from webmcp_surface.bench.profiling.budgets import Budget, Limits
from webmcp_surface.bench.profiling.formats import EXACT, Profile, Span
from webmcp_surface.bench.profiling.summary import by_tool, labels, owners, percentile

_TYPICAL = 0.75
_CHATTY_CALLS = 4
_SMALL_TOKENS = 200
_CALLS_TO_JUDGE_USE = 10
_CRASHES = {"thrown", "server_error", "unreachable", "outcome_unknown"}
_SLOW_FIXES = {
    "page": "Look at the tool's own script, and at whatever it waits for.",
    "queue": "It waits behind other calls or a page update. Make those quicker.",
    "network": "Send Server-Timing (server_timing=True) to tell the server from the network.",
    "validate": "Move slow checks out of the model's validators.",
    "view": "Profile the view, starting with its queries.",
    "encode": "Return fewer rows, or a lazy iterator that can stop at the budget.",
    "framework": "Look at the middleware that runs around the view.",
}


@dataclass(frozen=True)
class Finding:
    """A `fail` is over budget or broken, and sets the exit status. `advice` does not."""

    severity: Literal["fail", "advice"]
    kind: str
    tool: str | None
    owner: str
    message: str
    fix: str
    measured: float | None = None
    limit: float | None = None


def grade(profile: Profile, budget: Budget) -> list[Finding]:
    found = list(_registration(profile, budget))
    for tool, calls in by_tool(profile.spans).items():
        limits = budget.of(tool)
        found += [*_size(tool, calls, limits), *_time(tool, calls, limits), *_errors(tool, calls)]
    live = [span for span in profile.spans if not span.synthetic]
    found += [*_repeats(live), *_chatter(live), *_unused(profile, live)]
    return sorted(found, key=lambda finding: finding.severity != "fail")


def _size(tool: str, calls: Sequence[Span], limits: Limits) -> Iterator[Finding]:
    image = max(span.image_bytes for span in calls)
    if image > limits.image_bytes:
        message = (
            f"A result holds {image:,} bytes of image; the budget is {limits.image_bytes:,.0f}."
        )
        fix = "Return a smaller JPEG or WebP, or a link to the image."
        yield Finding(
            "fail", "oversized_image", tool, "payload", message, fix, image, limits.image_bytes
        )
    # A result that is heavy only for its oversized image is reported once.
    rest = [
        span
        for span in calls
        if span.image_bytes <= limits.image_bytes
        or span.result_bytes - span.image_bytes > 4 * limits.result_tokens
    ]
    largest = max(rest, key=lambda span: span.est_tokens, default=None)
    if largest and (tokens := largest.est_tokens) > limits.result_tokens:
        about = "" if largest.token_method == EXACT else "about "
        message = (
            f"A result is {about}{tokens:,} tokens; the budget is {limits.result_tokens:,.0f}."
        )
        fix = "Return fewer fields or rows, and page the rest."
        yield Finding(
            "fail", "oversized_result", tool, "payload", message, fix, tokens, limits.result_tokens
        )


def _time(tool: str, calls: Sequence[Span], limits: Limits) -> Iterator[Finding]:
    def over(kind: str, owner: str, what: str, ms: float, limit: float, fix: str) -> Finding:
        message = f"{what} {ms:,.0f} ms; the budget is {limit:,g}."
        return Finding("fail", kind, tool, owner, message, fix, ms, limit)

    blocking = percentile((span.blocking_ms for span in calls), _TYPICAL)
    if blocking > limits.blocking_ms:
        fix = "Split the work, yield between the pieces, or move it to a worker."
        yield over("blocking", "page", "The page freezes for", blocking, limits.blocking_ms, fix)
    view = percentile((span.server.view if span.server else 0 for span in calls), _TYPICAL)
    if view > limits.view_ms:
        yield over("slow_view", "view", "The view takes", view, limits.view_ms, _SLOW_FIXES["view"])
    wall = percentile((span.wall_ms for span in calls), _TYPICAL)
    if wall > limits.wall_ms:
        owner = max(_SLOW_FIXES, key=owners(calls).__getitem__)
        what = f"A call, whose largest part is {labels(calls)[owner].lower()}, takes"
        yield over("slow_call", owner, what, wall, limits.wall_ms, _SLOW_FIXES[owner])


def _errors(tool: str, calls: Sequence[Span]) -> Iterator[Finding]:
    if crashes := [span for span in calls if span.error in _CRASHES]:
        message = f"{len(crashes)} of {len(calls)} calls broke ({crashes[0].error})."
        fix = "Mend the cause. Return expected failures with isError: a thrown message is lost."
        owner = "page" if crashes[0].error == "thrown" else "view"
        yield Finding("fail", "errors", tool, owner, message, fix, len(crashes), 0)
    elif all(span.is_error and span.synthetic for span in calls):
        message = f"Every call was refused ({calls[0].error}), so only the refusal was measured."
        fix = "Pin real inputs with --cases, or give a login with --storage-state."
        yield Finding("advice", "always_refused", tool, "page", message, fix)
    if misfits := sum(span.schema_valid is False for span in calls):
        message = f"{misfits} of {len(calls)} inputs did not fit its schema."
        fix = (
            "Correct the pinned cases." if calls[0].synthetic else "Describe the parameters better."
        )
        yield Finding("advice", "invalid_inputs", tool, "host", message, fix, misfits)


def _registration(profile: Profile, budget: Budget) -> Iterator[Finding]:
    for entry in profile.ledger.registrations:
        size, limit = entry.schema_bytes, budget.of(entry.tool).schema_bytes
        if size > limit:
            message = f"Its definition is {size:,} bytes on every turn; the budget is {limit:,.0f}."
            fix = "Shorten descriptions, drop rare parameters, and look up long lists of choices."
            yield Finding("fail", "heavy_schema", entry.tool, "payload", message, fix, size, limit)
        if entry.error:
            message = f"The host refused to register it ({entry.error})."
            fix = "Run `await __webmcpPerf.status()` in the page for the cause."
            yield Finding("fail", "registration_failed", entry.tool, "page", message, fix)
    lag, limit = profile.ledger.registration_lag_ms or 0, budget.registration_ms
    if lag > limit:
        message = (
            f"The first tool came {lag:,.0f} ms after page and host; the budget is {limit:,g}."
        )
        fix = "Register tools first, and load their data when they are called."
        yield Finding("fail", "late_registration", None, "page", message, fix, lag, limit)


def _repeats(live: Sequence[Span]) -> Iterator[Finding]:
    for tool, calls in by_tool(live).items():
        wasted = [s.est_tokens for s in calls if s.repeated and s.est_tokens > _SMALL_TOKENS]
        if len(wasted) > 1:
            message = f"{len(wasted)} results repeated the one before: {sum(wasted):,} tokens."
            fix = "Have writes return what changed, so that the agent need not read again."
            yield Finding("advice", "repeated_results", tool, "payload", message, fix, sum(wasted))


def _chatter(live: Sequence[Span]) -> Iterator[Finding]:
    longest: dict[str, list[Span]] = {}
    for tool, group in groupby(live, key=lambda span: span.tool):
        small = [span for span in group if span.est_tokens <= _SMALL_TOKENS]
        longest[tool] = max(longest.get(tool, []), small, key=len)
    for tool, run in longest.items():
        if len(run) >= _CHATTY_CALLS:
            waited = owners(run[1:])["host"]
            message = f"{len(run)} small calls in a row, with {waited:,.0f} ms of waiting between."
            fix = "Accept a list, so that one call does them all."
            yield Finding("advice", "chatty_sequence", tool, "host", message, fix, len(run))


def _unused(profile: Profile, live: Sequence[Span]) -> Iterator[Finding]:
    # Once the ring buffer has dropped calls, a tool without spans may still have been used.
    if len(live) < max(_CALLS_TO_JUDGE_USE, profile.ledger.totals.calls):
        return
    used = {span.tool for span in live}
    for tool in profile.ledger.registered_tools:
        if tool not in used:
            message = f"None of {len(live)} calls used it, yet every turn pays for its definition."
            fix = "Offer it only on the pages, or in the states, that need it."
            yield Finding("advice", "unused_tool", tool, "payload", message, fix)
