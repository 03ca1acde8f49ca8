"""The command line. Exit status: 0 fine, 1 a measurement failed, 2 the call or set-up was wrong.

A command is a module with `add_arguments(parser)` and `main(args) -> int`. Only the one that is
asked for is imported, so `--help` works without the `bench` extra.
"""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from webmcp_surface.bench.errors import SetupError

_INTERRUPTED = 130
_PROGRAM = "python -m webmcp_surface.bench"
_EXTRA = {"jinja2", "jsonschema", "openai", "playwright", "rich", "rstr"}
_COMMANDS = {
    "run": (
        "running.command",
        "Do one task by DOM driving and by WebMCP tools, and compare the cost.",
    ),
    "profile": ("profiling.profile", "Call a page's tools and grade their time and size."),
    "compare": ("profiling.compare", "Compare two profiles or two run reports."),
    "inspect": ("profiling.inspect", "List a page's tools as an agent sees them."),
    "watch": ("profiling.watch", "Show spans live as a browser sends them."),
    "script": ("profiling.script", "Print the in-page profiler as one script."),
}


def main(arguments: Sequence[str]) -> int:
    try:
        return _dispatch(arguments)
    except SetupError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED


def _dispatch(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(_PROGRAM, description="Measure what a page costs an agent.")
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, summary) in _COMMANDS.items():
        choices.add_parser(name, help=summary)
    module_name, summary = _COMMANDS[parser.parse_args(arguments[:1]).command]
    try:
        command = import_module(f"webmcp_surface.bench.{module_name}")
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _EXTRA:
            raise
        raise SetupError(
            f"{error.name} is not installed. Install webmcp-surface with its [bench] extra."
        ) from None
    parser = argparse.ArgumentParser(f"{_PROGRAM} {arguments[0]}", description=summary)
    command.add_arguments(parser)
    return int(command.main(parser.parse_args(arguments[1:])))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
