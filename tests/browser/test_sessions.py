"""Tokens that rotate, users that change, cached pages, and a TLS proxy under a prefix."""

import subprocess
from contextlib import contextmanager

import pytest

from demos.serving import free_port, listening
from tests.browser.support import LIVE_CART, intercept, record_requests, serve_site
from tests.support.servers import serve_wsgi
from tests.support.tabs import Tab

NGINX = """daemon off; master_process off; pid {folder}/pid; events {{}}
http {{
  access_log off;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate {folder}/cert; ssl_certificate_key {folder}/key;
    location /shop/ {{
      proxy_pass {upstream};
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-Proto https;
    }}
  }}
}}"""


@pytest.fixture(scope="module", params=["CSRF_COOKIE_HTTPONLY", "CSRF_USE_SESSIONS"])
def django(request, tmp_path_factory):
    env = {"TOKEN_SETTING": request.param, "DATABASE": str(tmp_path_factory.mktemp("db") / "db")}
    with serve_wsgi("tests.browser.django_site:create_app()", env=env) as url:
        yield url


def sign_in_elsewhere(tab, url, name):
    """With the same cookies, as another tab would."""
    assert tab.page.context.request.get(f"{url}/as/{name}").ok


def open_as(tab, url, name):
    sign_in_elsewhere(tab, url, name)
    with tab.page.expect_response(lambda it: it.request.headers.get("webmcp") == "session"):
        return tab.open(url)


def test_a_token_rotated_in_another_tab_costs_one_resend_with_a_new_key(django, tab):
    open_as(tab, django, "one")
    sign_in_elsewhere(tab, django, "one")
    keys = []
    tab.page.on("request", lambda request: keys.append(request.headers.get("idempotency-key")))
    assert tab.call("save") == {"result": "one"}
    assert len(set(keys) - {None}) == 2
    assert tab.call("get_page_state")["result"]["account"]["saves"] == 1


def test_a_write_is_not_resent_as_another_user(django, tab):
    open_as(tab, django, "one")
    sign_in_elsewhere(tab, django, "two")
    reply = tab.call("save")
    assert (reply["error"], "user changed" in reply["message"]) == ("login_required", True)
    assert tab.call("get_page_state")["result"]["account"] == {"name": "two", "saves": 0}
    assert tab.call("save") == {"result": "two"}


def test_a_tab_goes_on_as_the_user_that_it_signed_in(django, tab):
    assert tab.open(django).call("save")["error"] == "login_required"
    tab.call("sign_in", name="one")
    assert tab.call("save") == {"result": "one"}


def test_an_expired_session_asks_for_a_sign_in(django, tab):
    open_as(tab, django, "one")
    tab.page.context.clear_cookies()
    assert tab.call("save")["error"] == "login_required"
    sign_in_elsewhere(tab, django, "one")
    assert tab.call("save") == {"result": "one"}


def test_two_sessions_share_a_cached_page_and_nothing_else(django, browser):
    for name in ("one", "two"):
        with browser.new_context() as context:
            tab = Tab(context.new_page())
            sign_in_elsewhere(tab, django, name)
            assert tab.open(f"{django}/cached").call("save") == {"result": name}
            assert tab.call("get_page_state")["result"]["account"] == {"name": name, "saves": 1}


def test_a_token_that_keeps_failing_is_resent_only_once(site, tab):
    tab.open(site.page(LIVE_CART))
    requests = record_requests(tab)
    intercept(
        tab, "call add", lambda it: it.continue_(headers={**it.request.headers, "x-csrftoken": "x"})
    )
    assert tab.call("add", item="pen")["error"] == "forbidden"
    assert (requests.count("call add"), site.runs()) == (2, [])


def test_a_write_is_not_sent_without_its_token(site, tab):
    intercept(tab, "session", lambda route: route.abort())
    reply = tab.open(site.page(LIVE_CART)).call("add", item="pen")
    assert (reply["error"], site.runs()) == ("unreachable", [])


@contextmanager
def tls_proxy(folder, upstream):
    port = free_port()
    certify = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert"
    subprocess.run(certify.split(), cwd=folder, check=True, capture_output=True)
    (folder / "conf").write_text(NGINX.format(folder=folder, port=port, upstream=upstream))
    with listening(["nginx", "-e", "stderr", "-c", str(folder / "conf")], port):
        yield f"https://127.0.0.1:{port}"


def test_the_tab_follows_under_a_prefix_behind_a_tls_proxy(browser, tmp_path):
    with (
        serve_site(tmp_path, SCRIPT_NAME="/shop") as site,
        tls_proxy(tmp_path, site.url) as url,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        site.client.base_url = f"{site.url}/shop"
        site.page(LIVE_CART, "search")
        tab = Tab(context.new_page()).open(f"{url}/shop/search")
        assert tab.call("add", item="pen") == {"result": {"added": "pen"}}
        assert tab.call("search", q="b")["url"] == "/shop/search?q=b"
        assert (tab.page.url, tab.page.inner_text("#cart")) == (f"{url}/shop/search?q=b", "pen")
        assert tab.call("get_page_state")["result"]["cart"] == ["pen"]
