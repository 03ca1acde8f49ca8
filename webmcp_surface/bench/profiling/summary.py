"""Figures derived from spans. The owners of a call's time add up to its wall time."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from webmcp_surface.bench.profiling.formats import (
    Ledger,
    Phases,
    Profile,
    Session,
    Span,
    ToolRow,
    Totals,
)

MIXED = "mixed"
_OWNERS = {
    "page": "Page",
    "queue": "Queue",
    "network": "Network",
    "validate": "Validation",
    "view": "View",
    "encode": "Encoding",
    "framework": "Rest of the server",
    "host": "Host and model",
}


def percentile(values: Iterable[float], share: float) -> float:
    """By nearest rank, as the page's profiler does it."""
    ranked = sorted(values)
    return ranked[math.ceil(share * len(ranked)) - 1]


def by_tool(spans: Iterable[Span]) -> dict[str, list[Span]]:
    groups = defaultdict(list)
    for span in spans:
        groups[span.tool].append(span)
    return dict(groups)


def split(span: Span) -> dict[str, float]:
    """Milliseconds for each owner, the wait for the host before the call included."""
    queue = min(span.queue_delay_ms or 0, span.wall_ms)
    request = min(span.fetch_ms or 0, span.wall_ms - queue)
    phases = span.server or Phases()
    server = {"validate": phases.validation, "view": phases.view, "encode": phases.encode}
    server["framework"] = max(0, (phases.total or 0) - sum(server.values()))
    # Requests that ran side by side report more server time than passed.
    reported = sum(server.values())
    scale = request / reported if reported > request else 1
    return {
        "page": span.wall_ms - queue - request,
        "queue": queue,
        "network": max(0, request - reported),
        **{phase: ms * scale for phase, ms in server.items()},
        "host": span.gap_since_prev_call_ms or 0,
    }


def owners(spans: Iterable[Span]) -> dict[str, float]:
    splits = [split(span) for span in spans]
    return {owner: round(sum(one[owner] for one in splits), 3) for owner in _OWNERS}


def labels(spans: Iterable[Span]) -> dict[str, str]:
    """The owners' names. A server that reports no timing can't be told from the network."""
    unsplit = any(span.fetch_ms and not span.server for span in spans)
    return _OWNERS | ({"network": "Network and server"} if unsplit else {})


def tool_rows(spans: Iterable[Span]) -> list[ToolRow]:
    return [_row(tool, calls) for tool, calls in by_tool(spans).items()]


def _row(tool: str, calls: Sequence[Span]) -> ToolRow:
    times = [span.wall_ms for span in calls]
    methods = {span.token_method for span in calls}
    # Not validated: a sum of bounded numbers may pass the bound.
    return ToolRow.model_construct(
        tool=tool,
        calls=len(calls),
        errors=sum(span.is_error for span in calls),
        min_ms=min(times),
        p50_ms=percentile(times, 0.5),
        p95_ms=percentile(times, 0.95),
        max_ms=max(times),
        blocking_ms=round(sum(span.blocking_ms for span in calls), 3),
        last_result_bytes=calls[-1].result_bytes,
        total_bytes=sum(span.result_bytes for span in calls),
        est_tokens=sum(span.est_tokens for span in calls),
        token_method=methods.pop() if len(methods) == 1 else MIXED,
    )


def assemble(session: Session, ledger: Ledger, spans: list[Span]) -> Profile:
    """A profile of spans that were gathered outside the page."""
    totals = Totals.model_construct(
        calls=len(spans),
        errors=sum(span.is_error for span in spans),
        wall_ms=round(sum(span.wall_ms for span in spans), 3),
        blocking_ms=round(sum(span.blocking_ms for span in spans), 3),
        result_bytes=sum(span.result_bytes for span in spans),
        est_tokens=sum(span.est_tokens for span in spans),
        host_gap_ms=owners(spans)["host"],
    )
    calls = {
        "totals": totals,
        "first_call_at": min((span.invoked_at for span in spans), default=None),
        "last_settled_at": max((span.settled_at for span in spans), default=None),
    }
    return Profile(
        format="webmcp-perf-report/1",
        session=session,
        ledger=ledger.model_copy(update=calls),
        tools=tool_rows(spans),
        spans=spans,
    )


def onto_clock(span: Span, source: Session, target: Session) -> Span:
    """A span of one session, with its times counted from the start of another."""
    shift = (source.started_at or 0) - (target.started_at or 0)
    times = {"invoked_at": span.invoked_at + shift, "settled_at": span.settled_at + shift}
    return span.model_copy(update=times)
