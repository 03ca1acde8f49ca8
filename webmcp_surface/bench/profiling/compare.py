"""`compare`: fail when a profile or run report is worse than an earlier one.

Sizes repeat, so a small growth fails. Times do not: one fails only when the median and the best
case have both slowed. Tokens are compared only where both sides counted them the same way.
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rich.text import Text

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.files import read_as, read_json
from webmcp_surface.bench.profiling.formats import (
    ESTIMATE,
    Amount,
    Label,
    Profile,
    Record,
    ToolRow,
    read_profile,
)
from webmcp_surface.bench.profiling.output import figure_table, plain_console
from webmcp_surface.bench.profiling.summary import MIXED, tool_rows
from webmcp_surface.bench.reports import number

# Less growth than this is an id or a date that changed.
_TOKEN_FLOOR = 8
_BYTE_FLOOR = 32


class Trial(Record):
    success: bool
    wall_clock_ms: Amount | None = None


class Lane(Record):
    lane: Label
    success_rate: Amount | None
    median_total_tokens: Amount | None
    median_turns: Amount | None = None
    median_wall_clock_ms: Amount | None = None
    runs: list[Trial] = []

    def best_ms(self) -> float | None:
        times = (run.wall_clock_ms for run in self.runs if run.success)
        return min((ms for ms in times if ms is not None), default=None)


class Task(Record):
    id: Label | None = None


class RunReport(Record):
    task: Task = Task()
    model: Label | None = None
    lanes: list[Lane]


@dataclass(frozen=True)
class Change:
    subject: str
    figure: str
    base: float | None
    head: float | None
    worse: bool


@dataclass(frozen=True)
class Thresholds:
    growth: float
    slowdown: float
    min_ms: float
    failures: float

    def grew(self, base: float | None, head: float | None, floor: float) -> bool:
        return _exceeds(base, head, self.growth, floor)

    def slowed(self, base: float | None, head: float | None) -> bool:
        return _exceeds(base, head, self.slowdown, self.min_ms)


def _exceeds(base: float | None, head: float | None, percent: float, floor: float) -> bool:
    return base is not None and head is not None and head - base > max(floor, base * percent / 100)


def _not_negative(text: str) -> float:
    try:
        if 0 <= (value := float(text.removesuffix("%"))) < math.inf:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 up")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("base", type=Path, metavar="BASE.json")
    parser.add_argument("head", type=Path, metavar="HEAD.json")
    for flag, default, unit, meaning in (
        ("--max-growth", 20, "PERCENT", "of results, definitions, tokens and turns"),
        ("--max-slowdown", 100, "PERCENT", "of the median and the best time"),
        ("--min-ms", 50, "MS", "a smaller slowdown never fails"),
        ("--max-failures", 0, "POINTS", "rise in the percentage of failed calls or runs"),
    ):
        text = f"{meaning} (default: {default})"
        parser.add_argument(flag, type=_not_negative, default=default, metavar=unit, help=text)


def main(args: argparse.Namespace) -> int:
    limits = Thresholds(args.max_growth, args.max_slowdown, args.min_ms, args.max_failures)
    match _read(args.base), _read(args.head):
        case Profile() as base, Profile() as head:
            changes = list(_profile_changes(base, head, limits))
        case RunReport() as earlier, RunReport() as later:
            changes = list(_run_changes(earlier, later, limits))
        case _:
            raise SetupError(
                "One file is a profile and the other a run report. Give two of a kind."
            )
    if not changes:
        raise SetupError(f"{args.base} holds no measurement to compare with.")
    table = figure_table("", "", "Base", "Head", "Change", "")
    table.columns[1].justify = "left"
    for change in sorted(changes, key=lambda change: change.subject):
        base_value, head_value = change.base, change.head
        ratio = f"{head_value / base_value - 1:+.0%}" if base_value and head_value else ""
        verdict = Text("WORSE", "bold red") if change.worse else Text("ok", "green")
        figures = number(base_value, 1), number(head_value, 1)
        table.add_row(change.subject, change.figure, *figures, ratio, verdict)
    worse = sum(change.worse for change in changes)
    plain_console().print(table, f"\n{worse} of {len(changes)} figures are worse.")
    return int(worse > 0)


def _read(path: Path) -> Profile | RunReport:
    content = read_json(path)
    if isinstance(content, dict) and "lanes" in content:
        return read_as(RunReport, path)
    return read_profile(path)


def _profile_changes(base: Profile, head: Profile, limits: Thresholds) -> Iterator[Change]:
    later = _rows(head)
    for tool, before in _rows(base).items():
        if after := later.get(tool):
            yield from _tool_changes(before, after, limits)
        else:
            yield Change(tool, "no longer measured", before.calls, None, worse=True)
    sizes = {entry.tool: entry.schema_bytes for entry in head.ledger.registrations}
    for entry in base.ledger.registrations:
        if (size := sizes.get(entry.tool)) is not None:
            worse = limits.grew(entry.schema_bytes, size, _BYTE_FLOOR)
            yield Change(entry.tool, "definition bytes", entry.schema_bytes, size, worse)


def _rows(profile: Profile) -> dict[str, ToolRow]:
    return {row.tool: row for row in tool_rows(profile.spans) or profile.tools}


def _tool_changes(before: ToolRow, after: ToolRow, limits: Thresholds) -> Iterator[Change]:
    def per_call(field: str, scale: int = 1) -> tuple[float | None, float | None]:
        base, head = (
            scale * getattr(row, field) / row.calls
            if row.calls and getattr(row, field) is not None
            else None
            for row in (before, after)
        )
        return base, head

    tool = before.tool
    if (before.token_method or ESTIMATE) == (after.token_method or ESTIMATE) != MIXED:
        tokens = per_call("est_tokens")
        yield Change(tool, "tokens a call", *tokens, limits.grew(*tokens, _TOKEN_FLOOR))
    size = per_call("total_bytes")
    yield Change(tool, "bytes a call", *size, limits.grew(*size, _BYTE_FLOOR))
    failed = per_call("errors", 100)
    yield Change(tool, "errors %", *failed, _exceeds(*failed, 0, limits.failures))
    yield _time(tool, (before.p50_ms, after.p50_ms), (before.min_ms, after.min_ms), limits)


def _time(
    subject: str,
    medians: tuple[float | None, float | None],
    bests: tuple[float | None, float | None],
    limits: Thresholds,
) -> Change:
    worse = limits.slowed(*medians) and (None in bests or limits.slowed(*bests))
    return Change(subject, "median ms", *medians, worse)


def _run_changes(base: RunReport, head: RunReport, limits: Thresholds) -> Iterator[Change]:
    for what, one, other in (
        ("agents", base.model, head.model),
        ("tasks", base.task.id, head.task.id),
    ):
        if one and other and one != other:
            raise SetupError(f"The {what} differ ({one}, {other}), so the figures would too.")
    later = {lane.lane: lane for lane in head.lanes}
    for before in base.lanes:
        name = before.lane
        if not (after := later.get(name)):
            yield Change(name, "no longer measured", len(before.runs), None, worse=True)
            continue
        failed = [round(100 - 100 * (lane.success_rate or 0), 6) for lane in (before, after)]
        worse = _exceeds(failed[0], failed[1], 0, limits.failures)
        yield Change(name, "failed %", failed[0], failed[1], worse)
        tokens = before.median_total_tokens, after.median_total_tokens
        yield Change(name, "tokens", *tokens, limits.grew(*tokens, _TOKEN_FLOOR))
        turns = before.median_turns, after.median_turns
        yield Change(name, "turns", *turns, limits.grew(*turns, 0))
        medians = before.median_wall_clock_ms, after.median_wall_clock_ms
        yield _time(name, medians, (before.best_ms(), after.best_ms()), limits)
