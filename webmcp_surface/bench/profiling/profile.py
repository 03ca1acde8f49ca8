"""`profile`: call a page's tools, or read a profile that a page exported, and grade the result."""

import argparse
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.files import read_as
from webmcp_surface.bench.host import add_host_arguments
from webmcp_surface.bench.profiling.budgets import Budget, require_known
from webmcp_surface.bench.profiling.formats import Profile, read_profile
from webmcp_surface.bench.profiling.inputs import generate_inputs
from webmcp_surface.bench.profiling.output import add_output_arguments, deliver, prepare
from webmcp_surface.bench.profiling.page import is_read_only, measure, open_tools

Cases = dict[str, Annotated[list[dict[str, Any]], Field(min_length=1)]]

_MAX_RUNS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="URL|FILE", help="a page, or a profile that a page exported")
    add("--runs", type=int, default=10, metavar="N", help="calls of each tool (default: 10)")
    add("--allow", action="append", default=[], metavar="TOOL", help="also run this writing tool")
    add("--cases", type=Path, metavar="FILE", help='pinned inputs: {"tool": [{...}, ...]}')
    add("--seed", type=int, default=0, help="for the generated inputs (default: 0)")
    add_output_arguments(parser, default_out=Path("out/profile"))
    add_host_arguments(parser)


def main(args: argparse.Namespace) -> int:
    budget = prepare(args)
    if "://" in args.source:
        return deliver(_profile_page(args, budget), budget, args)
    if not Path(args.source).exists():
        raise SetupError(f"{args.source} is no file. Begin a URL with http:// or https://.")
    profile = read_profile(args.source)
    if not profile.spans and (profile.tools or profile.ledger.totals.calls):
        raise SetupError(f"{args.source} has no spans to grade. Export the whole profile.")
    names = {*profile.ledger.registered_tools, *(span.tool for span in profile.spans)}
    require_known(budget.tools, names, str(args.budget))
    return deliver(profile, budget, args)


def _profile_page(args: argparse.Namespace, budget: Budget) -> Profile:
    if not 1 <= args.runs <= _MAX_RUNS:
        raise SetupError(f"--runs must be from 1 to {_MAX_RUNS:,}.")
    cases = read_as(Cases, args.cases) if args.cases else {}
    with open_tools(args.source, args) as (host, tools):
        names = [tool.name for tool in tools]
        require_known(args.allow, names, "--allow")
        require_known(cases, names, str(args.cases))
        require_known(budget.tools, names, str(args.budget))
        inputs, skipped = {}, {}
        for tool in tools:
            if not is_read_only(tool) and tool.name not in args.allow:
                skipped[tool.name] = "It is not read-only. Name it in --allow to run it."
            elif pinned := cases.get(tool.name):
                count = max(args.runs, len(pinned))
                inputs[tool.name] = [pinned[index % len(pinned)] for index in range(count)]
            elif made := generate_inputs(tool.input_schema, args.runs, f"{args.seed}/{tool.name}"):
                inputs[tool.name] = made
            else:
                skipped[tool.name] = "No valid input could be generated. Pin one with --cases."
        if not inputs:
            reasons = "".join(f"\n  {name}: {reason}" for name, reason in skipped.items())
            raise SetupError(f"No tool can be run.{reasons}")
        profile = measure(host, args.source, inputs, args.allow)
    return profile.model_copy(update={"skipped": skipped | profile.skipped})
