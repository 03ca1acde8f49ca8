"""`inspect`: a page's tools as an agent sees them, what they cost, and what hosts may refuse."""

import argparse

from rich.padding import Padding
from rich.text import Text

from webmcp_surface.bench.host import Tool, add_host_arguments, compact_json
from webmcp_surface.bench.profiling.formats import printable
from webmcp_surface.bench.profiling.lint import lint
from webmcp_surface.bench.profiling.output import finding_text, plain_console
from webmcp_surface.bench.profiling.page import open_tools
from webmcp_surface.encoding import count_tokens


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL")
    add_host_arguments(parser)


def main(args: argparse.Namespace) -> int:
    with open_tools(args.url, args) as (host, tools):
        kind = host.kind()
    console = plain_console()
    costs = [_tokens(tool) for tool in tools]
    for tool, tokens in zip(tools, costs, strict=True):
        hints = [name.removesuffix("Hint") for name, on in tool.annotations.items() if on is True]
        facts = printable(", ".join([f"{tokens:,} tokens", *hints]))
        console.print(Text.assemble((printable(tool.name), "bold"), "  ", (facts, "dim")))
        console.print(Padding.indent(printable(" ".join(tool.description.split())), 2))
        console.print(f"  {printable(compact_json(tool.input_schema))}\n", soft_wrap=True)
    console.print(f"Tools: {len(tools)}. Tokens on every turn: {sum(costs):,}. Host: {kind}.")
    findings = lint(tools)
    for finding in findings:
        console.print(finding_text(finding))
    if not findings:
        console.print("No findings.", style="green")
    return int(any(finding.severity == "fail" for finding in findings))


def _tokens(tool: Tool) -> int:
    seen = {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
    return count_tokens(compact_json(seen))
