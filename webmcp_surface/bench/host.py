"""A WebMCP host on Playwright: open a page, list its tools, call one, wait for it to settle.

A listed tool is bound to the document that registered it, and a call runs at most once. Every
wait has a limit, so a page that hangs is a `PageError` and never a hung command.
"""

import argparse
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from playwright.sync_api import Browser, BrowserContext, Dialog, Page, sync_playwright
from playwright.sync_api import Error as PageError
from playwright.sync_api import TimeoutError as PageTimeout

from webmcp_surface.bench.chromium import launch_options
from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.files import read_as
from webmcp_surface.bench.interrupts import deferred_interrupts, raise_if_interrupted
from webmcp_surface.bench.settling import PULSE_MS, Settler

HostMode = Literal["auto", "native", "shim"]

_REPORT_SECONDS = 1
_TIMEOUT_MS = 30_000
_SCRIPTS = Path(__file__).parent
_ASK = """async ([method, input]) =>
  JSON.stringify(await window.__webmcpHost[method](...JSON.parse(input)))"""


@dataclass(frozen=True)
class Tool:
    name: str
    title: str | None
    description: str
    input_schema: dict[str, Any]
    annotations: dict[str, Any]
    document: str


@dataclass(frozen=True)
class Result:
    """What a call gave, as the text that the host passes on."""

    text: str
    is_error: bool = False


class Host:
    """One browser context. It follows the newest tab, as a person's eyes would."""

    def __init__(self, context: BrowserContext) -> None:
        self.context = context
        self.dialog_answer: str | bool = True
        self.dialogs: list[str] = []
        self._settler = Settler(context, lambda ms: self._ask("pulse", ms))
        self._observed: Page | None = None
        self._invoked: dict[str, str] = {}
        self._responses: list[dict[str, Any]] = []
        self._delivered: list[dict[str, str]] = []
        context.on("dialog", self._answer)
        context.expose_function("__webmcpDeliver", lambda outcome: self._delivered.append(outcome))
        context.new_page()

    @property
    def page(self) -> Page:
        if not self.context.pages:
            raise PageError("The page closed itself.")
        return self.context.pages[-1]

    def goto(self, url: str) -> None:
        """Load a page and let it settle."""
        require_full_url(url)
        try:
            response = self.page.goto(url)
            self.settle()
        except PageError as error:
            raise SetupError(f"Cannot open {url}: {first_line(error)}") from None
        if response and response.status >= 400:
            raise SetupError(f"{url} answered with HTTP {response.status}.")

    def kind(self) -> str:
        """Whose WebMCP the page has: `native`, `shim`, `polyfill` or `none`."""
        return str(self._ask("kind"))

    def tools(self, *, wait_seconds: float = 0) -> list[Tool]:
        """The tools that are registered now. It waits this long for there to be any."""
        deadline = time.monotonic() + wait_seconds
        while not (listed := self._ask("tools")) and time.monotonic() < deadline:
            self._ask("pulse", PULSE_MS)
        return [Tool(**tool) for tool in listed]

    def call(
        self, tool: Tool, arguments: Mapping[str, Any], *, timeout_ms: float = _TIMEOUT_MS
    ) -> Result:
        """Run a tool once. Call `settle` afterwards to see what it did to the page."""
        self._observe_responses()
        if not self._ask("prepare", tool.name, tool.document):
            return Result(f"Nothing ran: the page that offered {tool.name} has changed.", True)
        self._invoked, self._responses, self._delivered = {}, [], []
        try:
            outcome = self._ask("call", tool.name, tool.document, arguments, timeout_ms=timeout_ms)
        except PageTimeout:
            return Result(f"No answer in {timeout_ms / 1000:g} s. The tool may have run.", True)
        # A navigation can cut off the answer. The page or the browser may have reported it first.
        if not outcome:
            self._await_report()
            outcome = next(iter(self._delivered), None)
        ours = (
            one for one in self._responses if self._invoked.get(one["invocationId"]) == tool.name
        )
        reported = next(ours, {})
        if outcome and "error" in outcome:
            return Result(reported.get("errorText") or outcome["error"], True)
        if outcome:
            return _result(outcome["text"])
        if (output := reported.get("output", [])) == []:
            return Result("The page navigated, and the tool gave no result.")
        return _result(output if isinstance(output, str) else compact_json(output))

    def settle(self) -> float:
        """Wait until the page is still. Returns the milliseconds spent only on making sure."""
        return self._settler.wait()

    def document(self) -> str:
        """A value that changes when the tab loads another document, or the same one again."""
        return str(self._ask("document"))

    def text(self) -> str:
        """The page's rendered text."""
        return str(self._ask("text"))

    def search(self, pattern: str, text: str) -> str | None:
        """What a JavaScript regular expression finds in some text: its first group, or all."""
        outcome = self._ask("search", pattern, text)
        if "error" in outcome:
            raise SetupError(
                f"A pattern is not a JavaScript regular expression. {outcome['error']}"
            )
        found: str | None = outcome["found"]
        return found

    def _ask(self, method: str, *arguments: object, timeout_ms: float = _TIMEOUT_MS) -> Any:
        raise_if_interrupted()
        # Unlike `evaluate`, this has a time limit and outlives a navigation.
        question = [method, json.dumps(arguments)]
        answer = self.page.wait_for_function(_ASK, arg=question, timeout=timeout_ms)
        return json.loads(answer.json_value())

    def _await_report(self) -> None:
        deadline = time.monotonic() + _REPORT_SECONDS
        while not (self._delivered or self._responses) and time.monotonic() < deadline:
            self._ask("pulse", PULSE_MS)

    def _observe_responses(self) -> None:
        if self._observed is not self.page:
            self._observed = self.page
            session = self.context.new_cdp_session(self.page)
            session.on("WebMCP.toolInvoked", self._note_invocation)
            session.on("WebMCP.toolResponded", lambda event: self._responses.append(event))
            with suppress(PageError):  # An older Chromium has no such domain.
                session.send("WebMCP.enable")

    def _note_invocation(self, event: dict[str, Any]) -> None:
        self._invoked[event["invocationId"]] = event.get("toolName", "")

    def _answer(self, dialog: Dialog) -> None:
        answer = self.dialog_answer
        verdict = "Dismissed" if answer is False else "Accepted"
        self.dialogs.append(f"{verdict} a {dialog.type} dialog: {dialog.message}")
        if answer is False:
            dialog.dismiss()
        else:
            dialog.accept(dialog.default_value if answer is True else answer)


def require_full_url(url: str) -> None:
    if not url.lower().startswith(("http://", "https://", "file://")):
        raise SetupError(f"{url!r} is not a full URL. Begin it with http:// or https://.")
    try:
        urlsplit(url)
    except ValueError as error:
        raise SetupError(f"{url!r} is not a URL: {error}.") from None


def _result(text: str) -> Result:
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        return Result(text, isinstance(value, dict) and value.get("isError") is True)
    return Result(text)


def compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def first_line(error: Exception) -> str:
    """A Playwright error without its call log."""
    return str(error).partition("\n")[0]


def add_host_arguments(parser: argparse.ArgumentParser) -> None:
    """The options that `launch` and `open_page` take, for every command that opens a page."""
    parser.add_argument(
        "--host",
        choices=("auto", "native", "shim"),
        default="auto",
        help="whose WebMCP to use (default: the browser's if it has one, else the shim)",
    )
    parser.add_argument(
        "--storage-state", type=Path, metavar="FILE", help="a login saved by Playwright"
    )


@contextmanager
def launch(mode: HostMode = "auto") -> Iterator[Browser]:
    """Start Chromium. Ctrl-C raises `KeyboardInterrupt` where the browser can still be closed."""
    with deferred_interrupts(), sync_playwright() as driver:
        options = launch_options(native=mode != "shim")
        try:
            browser = driver.chromium.launch(**options, handle_sigint=False)
        except PageError as error:
            raise SetupError(
                f"Cannot start Chromium: {first_line(error)}\n"
                "Run `playwright install chromium`, or set WEBMCP_CHROMIUM to a browser's path."
            ) from None
        yield browser


def fresh_context(browser: Browser, storage_state: Path | None) -> BrowserContext:
    """A context with nothing in it but the saved login."""
    login: Any = storage_state and read_as(dict[str, Any], storage_state)
    try:
        return browser.new_context(storage_state=login)
    except PageError as error:
        raise SetupError(f"Cannot use the login in {storage_state}: {first_line(error)}") from None


@contextmanager
def open_page(
    browser: Browser,
    url: str,
    *,
    mode: HostMode = "auto",
    storage_state: Path | None = None,
    init_scripts: Sequence[str] = (),
) -> Iterator[Host]:
    """A settled page in a fresh context. `init_scripts` run in every document, after the host's."""
    with fresh_context(browser, storage_state) as context:
        own = ["host.js"] if mode == "native" else ["shim.js", "host.js"]
        for script in (*((_SCRIPTS / name).read_text("utf-8") for name in own), *init_scripts):
            context.add_init_script(script)
        host = Host(context)
        host.goto(url)
        yield host
