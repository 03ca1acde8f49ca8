"""The `browser_agent` fixture. Pytest always loads this, so it imports Playwright only on use."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from playwright.sync_api import Browser

    from webmcp_surface.testing.browser import BrowserAgent


# Playwright's sync API holds an event loop in this thread, so it lives for one module only.
@pytest.fixture(scope="module")
def webmcp_browser() -> Iterator["Browser"]:
    """Chromium with WebMCP switched on."""
    from webmcp_surface.bench.host import launch

    with launch() as browser:
        yield browser


@pytest.fixture
def browser_agent(webmcp_browser: "Browser") -> Iterator["BrowserAgent"]:
    """An agent in a fresh browser context: `browser_agent.open(url).call("tool", ...)`."""
    from webmcp_surface.testing.browser import BrowserAgent

    with ExitStack() as cleanup:
        yield BrowserAgent(webmcp_browser, cleanup)
