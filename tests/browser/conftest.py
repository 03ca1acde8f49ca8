import pytest

from tests.browser.support import serve_site
from tests.support.tabs import Tab


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with serve_site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def site(server):
    server.control("reset")
    yield server
    server.control("release")


@pytest.fixture(scope="module")
def context(browser):
    """One for each module, so that the scripts stay in its cache."""
    with browser.new_context() as shared:
        yield shared


@pytest.fixture
def tab(context):
    """A tab with no cookies, in which no script may throw."""
    context.clear_cookies()
    page, errors = context.new_page(), []
    page.on("pageerror", lambda error: errors.append(error.stack))
    yield Tab(page)
    for opened in context.pages:
        opened.close()
    assert errors == []
