"""Open a page with the profiler in it, and call its tools with no model.

A tool runs only if it is read-only at that moment, or was allowed by name. Inputs and results
stay in this module: only their sizes leave it.
"""

import argparse
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from playwright.sync_api import Error as PageError

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.host import (
    Host,
    Result,
    Tool,
    compact_json,
    first_line,
    launch,
    open_page,
)
from webmcp_surface.bench.profiling.formats import EXACT, Profile, Span
from webmcp_surface.bench.profiling.script import standalone_script
from webmcp_surface.bench.profiling.summary import assemble, onto_clock
from webmcp_surface.encoding import count_tokens

_WAIT_SECONDS = 5
_ATTACH = "attachProfiler({ synthetic: true, relay: false, standIn: false });"
_TAKE = """async () => {
  const profiler = attachProfiler();
  await profiler.ready;
  const report = profiler.report();
  profiler.reset();
  return report;
}"""


def is_read_only(tool: Tool) -> bool:
    return tool.annotations.get("readOnlyHint") is True


@contextmanager
def open_tools(url: str, args: argparse.Namespace) -> Iterator[tuple[Host, list[Tool]]]:
    """The page and its tools. A page with none is an error that names the cause."""
    scripts = [standalone_script() + _ATTACH]
    with (
        launch(args.host) as browser,
        open_page(
            browser, url, mode=args.host, storage_state=args.storage_state, init_scripts=scripts
        ) as host,
    ):
        try:
            if not (tools := host.tools(wait_seconds=_WAIT_SECONDS)):
                status = host.page.evaluate("attachProfiler().status()")
                raise SetupError(f"{url} has no tools. {status['message']}")
            yield host, tools
        except PageError as error:
            raise SetupError(f"The page stopped answering: {first_line(error)}") from None


def measure(
    host: Host, url: str, inputs: Mapping[str, Sequence[dict[str, Any]]], allowed: Collection[str]
) -> Profile:
    """Call each tool with each of its inputs. Tools take turns, so that noise falls on all."""
    first = _take(host)
    spans: list[Span] = []
    skipped = {}
    for turn in range(max(map(len, inputs.values()))):
        for name in (name for name in inputs if turn < len(inputs[name]) and name not in skipped):
            if tool := _find(host, url, name, allowed):
                span = _call(host, tool, inputs[name][turn], first)
                spans.append(span.model_copy(update={"seq": len(spans)}))
            else:
                skipped[name] = f"The page stopped offering it after {turn} of its calls."
    return assemble(first.session, first.ledger, spans).model_copy(update={"skipped": skipped})


def _take(host: Host) -> Profile:
    """What the page has recorded since the last time."""
    return Profile.model_validate(host.page.evaluate(_TAKE))


def _find(host: Host, url: str, name: str, allowed: Collection[str]) -> Tool | None:
    def among(tools: list[Tool]) -> Tool | None:
        named = (tool for tool in tools if tool.name == name)
        return next((tool for tool in named if is_read_only(tool) or name in allowed), None)

    if tool := among(host.tools()):
        return tool
    host.goto(url)  # An earlier call led away from the page.
    return among(host.tools(wait_seconds=_WAIT_SECONDS))


def _call(host: Host, tool: Tool, arguments: dict[str, Any], first: Profile) -> Span:
    began = time.time()
    result = host.call(tool, arguments)
    wall_ms = (time.time() - began) * 1000
    host.settle()
    taken = _take(host)
    if recorded := [span for span in taken.spans if span.tool == tool.name]:
        span = onto_clock(recorded[-1], taken.session, first.session)
    else:
        invoked_at = began * 1000 - (first.session.started_at or 0)
        span = _seen_from_outside(tool, arguments, result, invoked_at, wall_ms)
    exact = {"est_tokens": count_tokens(result.text), "token_method": EXACT}
    return span.model_copy(update={**exact, "gap_since_prev_call_ms": None})


def _seen_from_outside(
    tool: Tool, arguments: dict[str, Any], result: Result, invoked_at: float, wall_ms: float
) -> Span:
    """For a call that the page could not time: a declarative form's, or a frame's."""
    return Span(
        tool=tool.name,
        seq=0,
        invoked_at=invoked_at,
        settled_at=invoked_at + wall_ms,
        wall_ms=wall_ms,
        input_bytes=len(compact_json(arguments).encode(errors="replace")),
        result_bytes=len(result.text.encode(errors="replace")),
        est_tokens=0,
        is_error=result.is_error,
        error="isError" if result.is_error else None,
        synthetic=True,
    )
