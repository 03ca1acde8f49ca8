"""Run one task again and again: each time on a reset server, in a fresh browser context."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from playwright.sync_api import Browser
from playwright.sync_api import Error as PageError

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.host import Host, HostMode, first_line, fresh_context, open_page
from webmcp_surface.bench.running.conversation import Conversation, Json, RunFailed, Turn
from webmcp_surface.bench.running.lanes import LANES, DomLane, Lane
from webmcp_surface.bench.running.loop import INSTRUCTIONS, converse
from webmcp_surface.bench.running.model import Model
from webmcp_surface.bench.running.recording import as_script
from webmcp_surface.bench.running.scripted import ScriptedAgent
from webmcp_surface.bench.running.tasks import LaneName, Step, Task
from webmcp_surface.bench.running.usage import Spend, run_tokens
from webmcp_surface.bench.running.verification import require_verifiable, reset_server, verify
from webmcp_surface.encoding import count_tokens

_FIRST_TOOLS_SECONDS = 5
_TRANSCRIPT_CHARS = 2000


@dataclass
class Series:
    """The runs of a lane, or of an alternative script, which has a name."""

    lane: LaneName
    script: Sequence[Step] = ()
    name: str | None = None
    runs: list[Json] = field(default_factory=list)
    shortest_recording: list[Json] | None = None

    @property
    def label(self) -> str:
        return f"{self.lane}, {self.name}" if self.name else self.lane


@dataclass
class Benchmark:
    task: Task
    url: str
    series: list[Series]
    model: Model | None
    spend: Spend
    mode: HostMode
    storage_state: Path | None
    keep_snapshots: bool
    max_snapshot_chars: int
    page: Json = field(default_factory=dict)
    unfinished: Json | None = None

    def survey(self, browser: Browser) -> None:
        """Measure the page, and find what is wrong with the set-up before anything is spent."""
        needs_tools = any(series.lane == "tools" for series in self.series)
        with self._fresh_page(browser, DomLane) as host:
            require_verifiable(host, self.task, self.url)
            tools = host.tools(wait_seconds=_FIRST_TOOLS_SECONDS if needs_tools else 0)
            if needs_tools and not tools:
                raise SetupError(
                    f"{host.page.url} registered no WebMCP tools (host: {host.kind()}). It may "
                    "need a login (--storage-state) or navigator.modelContext (--host shim)."
                )
            tree = host.page.aria_snapshot(mode="ai")
            self.page = {
                "browser": f"Chromium {browser.version}",
                "host": host.kind(),
                "tools": [tool.name for tool in tools],
                "treeChars": len(tree),
                "treeTokens": count_tokens(tree),
            }

    def run(self, browser: Browser, series: Series, on_turn: Callable[[int], None]) -> None:
        """Add one run to a series. One that the benchmark's own stop cuts short is kept apart."""
        with self._fresh_page(browser, LANES[series.lane]) as host:
            require_verifiable(host, self.task, self.url)
            lane = LANES[series.lane](host, self.max_snapshot_chars)
            opening = lane.opening(self.task.prompt)
            conversation = Conversation(INSTRUCTIONS, opening, self.keep_snapshots)
            if self.model:
                self.model.wait_ms = self.model.retries = 0
            failure = None
            try:
                converse(
                    conversation,
                    self.model or ScriptedAgent(series.script, host),
                    lane,
                    max_turns=self.task.max_turns,
                    spend=self.spend,
                    on_turn=on_turn,
                )
                verify(host, self.task, self.url)
            except RunFailed as error:
                failure = str(error)
            except PageError as error:
                failure = f"The page failed: {first_line(error)}"
            except (SetupError, KeyboardInterrupt):
                record = self._record(conversation, lane, "The benchmark stopped.")
                self.unfinished = {"lane": series.lane, **record}
                raise
            series.runs.append(self._record(conversation, lane, failure))
            if self.model and not failure:
                self._keep_recording(series, conversation, host)

    def _fresh_page(self, browser: Browser, lane: type[Lane]) -> AbstractContextManager[Host]:
        if self.task.reset:
            with fresh_context(browser, self.storage_state) as context:
                reset_server(context, self.task.reset, self.url)
        return open_page(
            browser,
            self.url,
            mode=self.mode,
            storage_state=self.storage_state,
            init_scripts=lane.init_scripts,
        )

    def _record(self, conversation: Conversation, lane: Lane, failure: str | None) -> Json:
        turns = conversation.turns
        model_ms = sum(turn.answer.model_ms for turn in turns)
        return {
            "success": failure is None,
            "failure": failure,
            "turns": len(turns),
            "calls": sum(len(turn.answer.calls) for turn in turns),
            "errors": sum(seen.is_error for seen in conversation.observations()),
            **run_tokens(turns, scripted=not self.model),
            "wallClockMs": round(lane.browser_ms + model_ms),
            "browserMs": round(lane.browser_ms),
            "modelMs": round(model_ms) if self.model else None,
            "settleMs": round(lane.settle_ms),
            "providerWaitMs": round(self.model.wait_ms) if self.model else 0,
            "providerRetries": self.model.retries if self.model else 0,
            "snapshotTruncated": lane.truncated,
            "transcript": [_transcribe(turn) for turn in turns],
        }

    def _keep_recording(self, series: Series, conversation: Conversation, host: Host) -> None:
        pattern = self.task.success_pattern
        last = [seen for seen in conversation.observations() if seen.whole][-1]
        script = as_script(conversation, pattern if host.search(pattern, last.whole) else None)
        series.shortest_recording = min(series.shortest_recording or script, script, key=len)


def _transcribe(turn: Turn) -> Json:
    return {
        "text": turn.answer.text,
        "usage": turn.answer.usage,
        "requestTokens": turn.request_tokens.total(),
        "calls": [
            {
                "name": call.name,
                "input": call.arguments,
                "result": _abridged(result.whole),
                "resultTokens": result.text_tokens + result.snapshot_tokens,
                "isError": result.is_error,
            }
            for call, result in zip(turn.answer.calls, turn.results, strict=False)
        ],
    }


def _abridged(text: str) -> str:
    if (rest := len(text) - _TRANSCRIPT_CHARS) <= 0:
        return text
    return f"{text[:_TRANSCRIPT_CHARS]}\n[{rest:,} more characters were sent]"
