"""The command line of `run`. However the benchmark ends, finished runs are written out."""

import argparse
import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from playwright.sync_api import Error as PageError
from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.host import add_host_arguments, first_line, launch, require_full_url
from webmcp_surface.bench.reports import make_folder, write_json
from webmcp_surface.bench.running.benchmark import Benchmark, Series
from webmcp_surface.bench.running.model import Model
from webmcp_surface.bench.running.presentation import print_table, write_files
from webmcp_surface.bench.running.summary import build_report, scrub
from webmcp_surface.bench.running.tasks import LaneName, Task, read_task
from webmcp_surface.bench.running.usage import Spend

_MODEL_RUNS = 5
_OWN_OPTIONS = ("messages", "model", "stream", "tools")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("task", type=Path, metavar="TASK.json")
    add("--url", help="the page (default: the task's url)")
    add("--lane", choices=("both", "dom", "tools"), default="both")
    add("--runs", type=_positive, metavar="N", help=f"a lane (default: {_MODEL_RUNS}; scripted, 1)")
    add("--out", type=Path, metavar="DIR", help="for the reports (default: out/TASK)")
    add("--model", help="without one, a scripted agent plays the task's script")
    add("--base-url", metavar="URL", help="an OpenAI-compatible endpoint")
    add(
        "--option",
        type=_option,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="sent with each request, such as reasoning_effort=low; repeatable",
    )
    add("--max-tokens-total", type=_positive, metavar="N", help="stop before spending more")
    add("--save-script", type=Path, metavar="FILE", help="save the model's best runs as a task")
    add("--keep-snapshots", action="store_true", help="resend the DOM lane's earlier snapshots")
    add(
        "--max-snapshot-chars",
        type=_positive,
        default=500_000,
        metavar="N",
        help="cut a longer snapshot, and flag the run (default: %(default)s)",
    )
    add_host_arguments(parser)


def main(args: argparse.Namespace) -> int:
    benchmark = _plan(args)
    folder = args.out or Path("out", args.task.stem)
    make_folder(folder)
    started_at = datetime.now(UTC).isoformat(timespec="seconds")
    stopped = None
    try:
        _measure(benchmark, args.runs or (_MODEL_RUNS if args.model else 1))
    except KeyboardInterrupt:
        stopped = "Interrupted."
        raise
    except (SetupError, PageError) as error:
        reason = error if isinstance(error, SetupError) else f"The page failed: {first_line(error)}"
        stopped = scrub(str(reason), benchmark)
        raise SetupError(stopped) from None
    finally:
        if benchmark.page:
            report = build_report(benchmark, started_at, stopped)
            write_files(folder, report)
            print_table(Console(), report)
            print(f"Report: {folder / 'report.html'}", flush=True)
            if args.save_script:
                _save_script(benchmark, args.save_script)
    return int(any(run["failure"] for series in benchmark.series for run in series.runs))


def _plan(args: argparse.Namespace) -> Benchmark:
    task = read_task(args.task)
    if not (url := args.url or task.url):
        raise SetupError(f"{args.task} has no url. Give the page with --url.")
    require_full_url(url)
    if not args.model and (args.base_url or args.option or args.save_script):
        raise SetupError("--base-url, --option and --save-script need --model.")
    lanes: list[LaneName] = ["dom", "tools"] if args.lane == "both" else [args.lane]
    return Benchmark(
        task,
        url,
        [Series(lane) for lane in lanes] if args.model else _scripted_series(task, lanes),
        Model(args.model, args.base_url, dict(args.option)) if args.model else None,
        Spend(args.max_tokens_total),
        args.host,
        args.storage_state,
        args.keep_snapshots,
        args.max_snapshot_chars,
    )


def _scripted_series(task: Task, lanes: list[LaneName]) -> list[Series]:
    if missing := [lane for lane in lanes if lane not in task.script]:
        raise SetupError(
            f"The task {task.id} has no script for the {missing[0]} lane. "
            "Give --model, add a script, or pick another --lane."
        )
    return [Series(lane, task.script[lane]) for lane in lanes] + [
        Series(other.lane, other.script, other.name)
        for other in task.alternatives
        if other.lane in lanes
    ]


def _measure(benchmark: Benchmark, runs: int) -> None:
    # Who goes first alternates, so that a warm cache or a busy hour favours no lane.
    order = [series for index in range(runs) for series in benchmark.series[:: (-1) ** index]]
    console = Console(stderr=True)
    progress = Progress(
        SpinnerColumn(),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    with progress, launch(benchmark.mode) as browser:
        bar = progress.add_task("opening the page", total=len(order))
        benchmark.survey(browser)
        for series in order:
            name = f"{series.label}, run {len(series.runs) + 1}"

            def show(turn: int, name: str = name) -> None:
                spent = f"{benchmark.spend.tokens:,} tokens so far"
                progress.update(bar, description=f"{name}, turn {turn}, {spent}")

            benchmark.run(browser, series, show)
            progress.advance(bar)
            if not console.is_terminal:
                console.out(f"{name}: {'failed' if series.runs[-1]['failure'] else 'succeeded'}")


def _save_script(benchmark: Benchmark, path: Path) -> None:
    scripts = {
        one.lane: one.shortest_recording for one in benchmark.series if one.shortest_recording
    }
    if not scripts:
        print(f"No run succeeded, so {path} was not written.")
        return
    task = benchmark.task.as_json()
    write_json(path, {**task, "script": {**task.get("script", {}), **scripts}})
    print(f"Script: {path}")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError("write it as NAME=VALUE")
    if name in _OWN_OPTIONS:
        raise argparse.ArgumentTypeError(f"the benchmark sets {name} itself")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value
