"""An agent in real Chromium. It needs the `bench` extra."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Self

from playwright.sync_api import Browser, Page

from webmcp_surface.bench.host import Host, open_page
from webmcp_surface.testing.agents import Agent, Reply


class BrowserAgent(Agent):
    """Like `AgentClient`, but `open` takes a full URL, and `page` is Playwright's."""

    def __init__(self, browser: Browser, cleanup: ExitStack) -> None:
        self._browser = browser
        self._cleanup = cleanup
        self._opened: Host | None = None

    @property
    def _host(self) -> Host:
        if self._opened is None:
            raise LookupError("No page is open. Call open(url) first.")
        return self._opened

    @property
    def page(self) -> Page:
        return self._host.page

    def open(self, url: str) -> Self:
        if self._opened is None:
            self._opened = self._cleanup.enter_context(open_page(self._browser, url))
        else:
            self._opened.goto(url)
        return self

    def tools(self) -> dict[str, dict[str, Any]]:
        return {
            tool.name: {
                "name": tool.name,
                **({"title": tool.title} if tool.title else {}),
                "description": tool.description,
                "inputSchema": tool.input_schema,
                "annotations": {hint: True for hint, value in tool.annotations.items() if value},
            }
            for tool in self._host.tools()
        }

    def call_raw(self, name: str, arguments: Mapping[str, Any]) -> Reply:
        tool = next((tool for tool in self._host.tools() if tool.name == name), None)
        if tool is None:
            raise self._missing(name)
        result = self._host.call(tool, arguments)
        self._host.settle()
        try:
            return json.loads(result.text)  # type: ignore[no-any-return]
        except ValueError:
            raise AssertionError(f"{name} gave no reply of the SDK's: {result.text}") from None
