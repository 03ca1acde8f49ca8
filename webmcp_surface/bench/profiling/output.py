"""Grade a profile and hand it over: to the terminal, to files, and to an OTLP collector."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from types import ModuleType
from typing import Any

from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.profiling.budgets import Budget, read_budget
from webmcp_surface.bench.profiling.findings import Finding, grade
from webmcp_surface.bench.profiling.formats import EXACT, Profile, Span, ToolRow
from webmcp_surface.bench.profiling.summary import by_tool, labels, owners, split, tool_rows
from webmcp_surface.bench.reports import make_folder, number, write_report

_WATERFALL_ROWS = 60


def add_output_arguments(parser: argparse.ArgumentParser, *, default_out: Path | None) -> None:
    add = parser.add_argument
    add("--budget", type=Path, metavar="FILE", help='limits, such as {"resultTokens": 500}')
    add("--out", type=Path, default=default_out, metavar="DIR", help="where the reports go")
    add("--otlp", metavar="URL", help="also send the spans to this OTLP/HTTP traces endpoint")


def prepare(args: argparse.Namespace) -> Budget:
    """Check the options before anything is measured."""
    budget = read_budget(args.budget)
    if args.otlp:
        _otlp().check_endpoint(args.otlp)
    if args.out:
        make_folder(args.out)
    return budget


def deliver(profile: Profile, budget: Budget, args: argparse.Namespace) -> int:
    """Returns the exit status."""
    findings = grade(profile, budget)
    rows = tool_rows(profile.spans)
    console = plain_console()
    console.print(overview(rows, profile.spans))
    for tool, reason in profile.skipped.items():
        console.print(f"Skipped {tool}: {reason}", style="dim")
    console.print()
    for finding in findings:
        console.print(finding_text(finding))
    if not findings:
        console.print("No findings.", style="green")
    if args.out:
        _write(args.out, profile, rows, budget, findings)
        console.print(f"Reports: {args.out / 'report.html'}, .md and .json")
    if args.otlp:
        _otlp().export(profile, args.otlp)
    return int(any(finding.severity == "fail" for finding in findings))


def plain_console() -> Console:
    """A console that reads no markup in a page's text."""
    return Console(markup=False, emoji=False, highlight=False)


def figure_table(first: str, *figures: str) -> Table:
    table = Table(box=None, header_style="bold", pad_edge=False)
    table.add_column(first, overflow="fold")
    for heading in figures:
        table.add_column(heading, justify="right")
    return table


def overview(rows: Sequence[ToolRow], spans: Sequence[Span]) -> Group:
    table = figure_table("Tool", "Calls", "Errors", "p50 ms", "p95 ms", "Bytes", "Tokens")
    for row in rows:
        table.add_row(row.tool, *_cells(row))
    names = labels(spans)
    shares = [f"{names[owner]} {number(ms, 1)} ms" for owner, ms in owners(spans).items() if ms]
    return Group(table, Text("\n" + " · ".join(shares)))


def finding_text(finding: Finding) -> Text:
    label = (finding.severity.upper(), "bold red" if finding.severity == "fail" else "yellow")
    subject = (f" {finding.tool or 'page'}: ", "bold")
    return Text.assemble(label, subject, f"{finding.message}\n  Fix: {finding.fix}")


def _cells(row: ToolRow) -> list[str]:
    """Sizes are means for one call. An estimate of tokens is marked."""
    calls = row.calls or 1
    tokens = ("" if row.token_method == EXACT else "~") + number((row.est_tokens or 0) / calls)
    counts = [number(row.calls), number(row.errors), number(row.p50_ms, 1), number(row.p95_ms, 1)]
    return [*counts, number((row.total_bytes or 0) / calls), tokens]


def _write(
    folder: Path, profile: Profile, rows: list[ToolRow], budget: Budget, findings: list[Finding]
) -> None:
    calls = by_tool(profile.spans)
    report: dict[str, Any] = profile.model_dump(mode="json") | {
        "tools": [row.model_dump() | {"owners": owners(calls[row.tool])} for row in rows],
        "owners": owners(profile.spans),
        "budget": budget.model_dump(exclude={"tools"})
        | {
            "tools": {
                tool: own.model_dump(exclude_unset=True) for tool, own in budget.tools.items()
            }
        },
        "findings": [asdict(finding) for finding in findings],
    }
    latest = sorted(profile.spans, key=lambda span: span.invoked_at)[-_WATERFALL_ROWS:]
    write_report(
        folder,
        report,
        "profiling/templates/profile",
        labels=labels(profile.spans),
        cells={row.tool: _cells(row) for row in rows},
        means={tool: fmean(span.wall_ms for span in spans) for tool, spans in calls.items()},
        failing={finding.tool for finding in findings if finding.severity == "fail"},
        synthetic=any(span.synthetic for span in profile.spans),
        waterfall=[(span, split(span)) for span in latest],
    )


def _otlp() -> ModuleType:
    try:
        from webmcp_surface.bench.profiling import otlp
    except ModuleNotFoundError:
        raise SetupError("--otlp needs webmcp-surface installed with its [otlp] extra.") from None
    return otlp
