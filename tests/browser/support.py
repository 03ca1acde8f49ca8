"""The test's handle on the small shop, and ways to wait on the runtime's own events."""

import json
from contextlib import contextmanager

import httpx2

from tests.support.servers import serve_wsgi

LIVE_CART = '<p id="cart" data-agent-live>{{ cart|join(",") }}</p>'
PLAIN_CART = '<p id="cart">{{ cart|join(",") }}</p>'

_START = """async ([name, input]) => {
  const tool = (await document.modelContext.getTools()).find((tool) => tool.name === name);
  const controller = new AbortController();
  const reply = document.modelContext.executeTool(tool, input, {signal: controller.signal});
  return {controller, reply: reply.catch((error) => JSON.stringify(error.name))};
}"""
_RECORD = """() => {
  window.seen = [];
  for (const name of ["tools", "call", "result", "before-update", "updated", "stale"]) {
    document.addEventListener(`webmcp:${name}`, ({detail}) => seen.push({name, ...detail}));
  }
}"""


class Site:
    def __init__(self, client, runs_file):
        self.client = client
        self.url = str(client.base_url).rstrip("/")
        self._runs_file = runs_file

    def control(self, command, **body):
        self.client.post(f"/control/{command}", json=body).raise_for_status()

    def page(self, body, name="home", *, tag="agent_surface()", head="", headers=None):
        """Define a page, and give its URL."""
        tag = f"{{{{ {tag} }}}}" if tag else ""
        start = "<!doctype html><html><head><link rel=icon href=data:,>"
        source = f"{start}{head}</head><body>{body}{tag}</body></html>"
        self.control("page", name=name, source=source, headers=headers or {})
        return f"{self.url}/{'' if name == 'home' else name}"

    def runs(self):
        return self._runs_file.read_text().splitlines()


@contextmanager
def serve_site(folder, *options, **env):
    env = {"SITE_FOLDER": str(folder), **env}
    with (
        serve_wsgi("tests.browser.flask_site:app", *options, env=env) as url,
        httpx2.Client(base_url=url, timeout=60, headers={"Connection": "close"}) as client,
    ):
        yield Site(client, folder / "runs")


class Pending:
    """A call that has been sent, and not waited for."""

    def __init__(self, tab, name, **arguments):
        self._call = tab.page.evaluate_handle(_START, [name, arguments])

    def cancel(self):
        self._call.evaluate("({controller}) => controller.abort()")

    def reply(self):
        return json.loads(self._call.evaluate("({reply}) => reply"))


def record_events(tab):
    """Collect the runtime's events. They go with the document, so a reload shows."""
    tab.page.evaluate(_RECORD)


def events(tab, name=None):
    return [it for it in tab.page.evaluate("window.seen") if name in (None, it["name"])]


def wait_for_event(tab, name):
    tab.page.wait_for_function("(name) => seen.some((it) => it.name === name)", arg=name)
    return events(tab, name)[0]


def wait_for_tool(tab, name, present=True):
    listed = "([name, is]) => window.__webmcpSurface?.tools().some((it) => it.name === name) === is"
    tab.page.wait_for_function(listed, arg=[name, present])


def record_requests(tab):
    """The `WebMCP` header of each request that the script makes from now on."""
    kinds = []
    tab.page.on("request", lambda it: "webmcp" in it.headers and kinds.append(it.headers["webmcp"]))
    return kinds


def intercept(tab, kind, handle):
    """Stand in for the network, for the script's requests of one kind."""
    tab.page.route(
        "**/*", lambda it: handle(it) if it.request.headers.get("webmcp") == kind else it.fallback()
    )


@contextmanager
def navigation(tab):
    """The block must lead to a new document."""
    with tab.page.expect_event("load"):
        yield
    tab.ready()
