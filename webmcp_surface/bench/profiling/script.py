"""`script`: the page's profiler as one file, for a page without the SDK."""

import argparse
import sys

from webmcp_surface.assets import SCRIPTS


def standalone_script() -> str:
    """The profiler and its parts, end to end."""
    files = [SCRIPTS / "profiler.js", *sorted((SCRIPTS / "profiler").glob("*.js"))]
    return "\n".join(file.read_text("utf-8") for file in files)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It writes to standard output: add > static/profiler.js"


def main(args: argparse.Namespace) -> int:
    sys.stdout.write(standalone_script())
    return 0
