"""The run report. Raw runs are stored, and every summary is derived from the successful ones."""

import math
import os
import platform
import re
import statistics
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from webmcp_surface.bench.running.benchmark import Benchmark, Series
from webmcp_surface.bench.running.conversation import SOURCES, Json

FORMAT = "webmcp-bench-report/1"
_MEASURES = (
    "totalTokens",
    "promptTokens",
    "cachedTokens",
    "completionTokens",
    "countedTokens",
    "turns",
    "wallClockMs",
    "modelMs",
    "browserMs",
)
_SECRET_NAME = re.compile(r"key|token|secret|password|auth", re.IGNORECASE)
_SHORTEST_KEY = 8  # Anything shorter is a placeholder, such as "x", and is found in ordinary text.
_FEW_RUNS = 5
_Z_95 = 1.96


def build_report(benchmark: Benchmark, started_at: str, stopped: str | None) -> Json:
    model = benchmark.model
    report = {
        "format": FORMAT,
        "task": benchmark.task.as_json(exclude={"script", "alternatives", "url"}),
        "url": benchmark.url,
        "scripted": model is None,
        "model": model.name if model else "scripted",
        "requestOptions": _shown_option("", model.options) if model else {},
        "keepSnapshots": benchmark.keep_snapshots,
        "startedAt": started_at,
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "page": benchmark.page,
        "stopped": stopped,
        "tokensSpent": benchmark.spend.tokens,
        "caveats": list(_caveats(benchmark, stopped)),
        "lanes": [_summarise(series) for series in benchmark.series if not series.name],
        "alternatives": [_summarise(series) for series in benchmark.series if series.name],
        "unfinishedRun": benchmark.unfinished,
    }
    scrubbed: Json = scrub(report, benchmark)
    return scrubbed


def scrub(value: Any, benchmark: Benchmark) -> Any:
    """A copy without the API key or the URL's password, which an error may echo."""
    if isinstance(value, dict):
        return {name: scrub(child, benchmark) for name, child in value.items()}
    if isinstance(value, list):
        return [scrub(child, benchmark) for child in value]
    if not isinstance(value, str):
        return value
    if password := urlsplit(benchmark.url).password:
        value = value.replace(f":{password}@", "@")
    key = benchmark.model.key if benchmark.model else ""
    return value.replace(key, "[key]") if len(key) >= _SHORTEST_KEY else value


def _shown_option(name: str, value: Any) -> Any:
    if _SECRET_NAME.search(name) and not isinstance(value, int | float):
        return "[hidden]"
    if isinstance(value, dict):
        return {inner: _shown_option(inner, child) for inner, child in value.items()}
    return [_shown_option(name, child) for child in value] if isinstance(value, list) else value


def _summarise(series: Series) -> Json:
    runs = series.runs
    passed = [run for run in runs if run["success"]]
    spread = {name: _spread([run[name] for run in passed]) for name in _MEASURES}
    return {
        "lane": series.lane,
        "label": series.label,
        "successes": len(passed),
        "successRate": len(passed) / len(runs) if runs else None,
        "successInterval": _wilson_interval(len(passed), len(runs)) if runs else None,
        "medianTotalTokens": spread["totalTokens"]["median"],
        "medianTurns": spread["turns"]["median"],
        "medianWallClockMs": spread["wallClockMs"]["median"],
        "spread": spread,
        "meanTokensBySource": {
            source: _spread([run["tokensBySource"][source] for run in passed])["mean"]
            for source in SOURCES
        },
        "runs": runs,
    }


def _spread(values: list[float | None]) -> Json:
    known = [value for value in values if value is not None]
    if not known:
        return dict.fromkeys(("median", "mean", "min", "max"))
    median, mean = statistics.median(known), round(statistics.mean(known), 1)
    return {"median": median, "mean": mean, "min": min(known), "max": max(known)}


def _wilson_interval(successes: int, runs: int) -> list[float]:
    centre = successes + _Z_95**2 / 2
    margin = _Z_95 * math.sqrt(successes * (runs - successes) / runs + _Z_95**2 / 4)
    return [abs(round((centre + side * margin) / (runs + _Z_95**2), 3)) for side in (-1, 1)]


def _caveats(benchmark: Benchmark, stopped: str | None) -> Iterator[str]:
    runs = [run for series in benchmark.series for run in series.runs]
    if stopped:
        yield "The benchmark stopped early. Only finished runs are counted."
    if not benchmark.model:
        yield (
            "Scripted agent: no model was run. Each lane takes a known path without mistakes, so "
            "the figures do not show how often a model succeeds or how much it explores."
        )
        yield "Tokens are exact o200k_base counts of each request. A provider's bill will differ."
        yield "Wall-clock has no model time, which is most of a real agent's."
    else:
        yield "Tokens are the provider's. Their split by source is an estimate, in o200k_base."
        if min(len(series.runs) for series in benchmark.series) < _FEW_RUNS:
            yield f"Under {_FEW_RUNS} runs a lane: a small difference may be noise."
    if unknown := sum(run["totalTokens"] is None for run in runs):
        yield f"The provider left out usage in {unknown} of the runs. Their tokens are unknown."
    if any(series.lane == "dom" for series in benchmark.series):
        yield (
            "The DOM lane resends every earlier snapshot. A driver that drops them pays less."
            if benchmark.keep_snapshots
            else "The DOM lane sends only its latest snapshot, as text. A driver that keeps them "
            "all pays more; one that searches the page may pay less."
        )
    if cut := sum(run["snapshotTruncated"] for run in runs):
        yield f"A snapshot was truncated in {cut} of the runs. Raise --max-snapshot-chars."
    if failed := sum(not run["success"] for run in runs):
        yield f"{failed} of {len(runs)} runs failed. Medians, means and ranges leave them out."
    if benchmark.page["host"] != "native":
        yield f"The browser's own WebMCP was not used (host: {benchmark.page['host']})."
    yield "One task on one page. The gap between the lanes depends on the size of the page."
