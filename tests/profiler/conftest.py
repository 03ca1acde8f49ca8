import pytest

from tests.support.servers import serve_asgi


@pytest.fixture(scope="package")
def site():
    with serve_asgi("tests.profiler.plain_site:app") as url:
        yield url


@pytest.fixture(scope="package")
def sdk_site():
    with serve_asgi("tests.profiler.sdk_site:app") as url:
        yield url


def _page_of(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture
def page(browser):
    yield from _page_of(browser)


@pytest.fixture
def hostless_page(plain_browser):
    yield from _page_of(plain_browser)
