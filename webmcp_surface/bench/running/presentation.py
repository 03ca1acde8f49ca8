"""A run report for people: the same table in the terminal, in Markdown and in HTML."""

from collections.abc import Iterator
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from webmcp_surface.bench.reports import number, write_report
from webmcp_surface.bench.running.conversation import SOURCES, Json

_ROWS = {
    "totalTokens": "Tokens",
    "cachedTokens": "of which cached",
    "turns": "Round trips",
    "wallClockMs": "Wall-clock, ms",
    "modelMs": "of which model",
}


def write_files(folder: Path, report: Json) -> None:
    write_report(
        folder,
        report,
        "templates/run",
        series=_series(report),
        agent=_agent(report),
        rows=list(_rows(report)),
        ratio=_token_ratio(report),
        sources=SOURCES,
    )


def print_table(console: Console, report: Json) -> None:
    table = Table("", box=box.SIMPLE_HEAD)
    for series in _series(report):
        table.add_column(Text(series["label"]), justify="right")
    for row in _rows(report):
        table.add_row(*row)
    console.print(Text(f"\n{report['task']['id']}: {_agent(report)}", "bold"), table)
    lines = []
    if ratio := _token_ratio(report):
        tree = number(report["page"]["treeChars"])
        lines.append(f"DOM driving took {ratio:.1f}x the tools' tokens (tree: {tree} characters).")
    for series in _series(report):
        for index, run in enumerate(series["runs"], 1):
            if run["failure"]:
                lines.append(f"Failed: {series['label']}, run {index}. {run['failure']}")
            if run["snapshotTruncated"]:
                lines.append(f"Truncated snapshot: {series['label']}, run {index}.")
    for line in lines:
        printable = "".join(letter if letter.isprintable() else " " for letter in line)
        console.print(Text(printable), soft_wrap=True)


def _series(report: Json) -> list[Json]:
    return [*report["lanes"], *report["alternatives"]]


def _agent(report: Json) -> str:
    return "scripted agent, no model time" if report["scripted"] else str(report["model"])


def _token_ratio(report: Json) -> float | None:
    medians = {lane["lane"]: lane["medianTotalTokens"] for lane in report["lanes"]}
    dom, tools = medians.get("dom"), medians.get("tools")
    return dom / tools if dom and tools else None


def _rows(report: Json) -> Iterator[list[str]]:
    everything = _series(report)
    yield ["Succeeded", *(f"{one['successes']} of {len(one['runs'])}" for one in everything)]
    if not report["scripted"]:
        yield ["95% interval", *(_interval(one["successInterval"]) for one in everything)]
    rows = dict(_ROWS)
    if any(run["totalTokens"] is None for one in everything for run in one["runs"]):
        rows["countedTokens"] = "Tokens, estimated"
    for name, label in rows.items():
        spreads = [one["spread"][name] for one in everything]
        if name == "totalTokens" or any(spread["median"] is not None for spread in spreads):
            yield [label, *(number(spread["median"]) for spread in spreads)]
        if not label.startswith("of") and any(one["min"] != one["max"] for one in spreads):
            yield ["· mean", *(number(spread["mean"], 1) for spread in spreads)]
            yield ["· range", *map(_range, spreads)]
    waits = [sum(run["providerWaitMs"] for run in one["runs"]) for one in everything]
    if any(waits):
        yield ["Provider waits in all, ms", *map(number, waits)]


def _range(spread: Json) -> str:
    return " to ".join(dict.fromkeys((number(spread["min"]), number(spread["max"]))))


def _interval(bounds: list[float] | None) -> str:
    return f"{bounds[0]:.0%} to {bounds[1]:.0%}" if bounds else number(None)
