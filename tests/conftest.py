import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from tests.support.tabs import Tab
from webmcp_surface.bench.chromium import launch_options

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


# Playwright's sync API holds an event loop in this thread, so it lives for one module only.
@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def browser(playwright):
    with playwright.chromium.launch(**launch_options()) as native:
        yield native


@pytest.fixture(scope="module")
def plain_browser(playwright):
    """A Chromium without WebMCP."""
    with playwright.chromium.launch(**launch_options(native=False)) as plain:
        yield plain


@pytest.fixture
def tab(browser):
    with browser.new_context() as context:
        yield Tab(context.new_page())
