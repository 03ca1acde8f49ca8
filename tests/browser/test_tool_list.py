"""The host's tool list follows the page and the visitor."""

import gzip
import json

import pytest
from playwright.sync_api import expect

from tests.browser.support import (
    LIVE_CART,
    Pending,
    intercept,
    navigation,
    record_events,
    record_requests,
    wait_for_event,
    wait_for_tool,
)
from tests.support.tabs import Tab
from webmcp_surface.bench.chromium import launch_options

PERSONAL = "agent_surface('my')"
LINKS = '<a href="/orders/1">one</a> <a href="/orders/2">two</a> <a href="/about">about</a>'
BOOST = 'hx-boost="true"'
# Rejects one tool, and settles no registration until all have been asked for.
FAKE_HOST = """([owner, expected]) => {
  const all = Promise.withResolvers();
  window.given = new Map();
  window[owner].modelContext = {async registerTool(tool) {
    given.set(tool.name, tool);
    if (given.size >= expected) all.resolve();
    await all.promise;
    if (tool.name === "search" && !window.mended) throw new Error("No room");
  }};
}"""


@pytest.fixture
def plain_tab(plain_browser):
    with plain_browser.new_context() as context:
        yield Tab(context.new_page())


def test_a_visitor_without_webmcp_gets_one_small_script_and_nothing_else(site, plain_tab):
    page, responses = plain_tab.page, []
    page.clock.install()
    page.on("response", lambda response: responses.append(response))
    page.goto(site.page("Shop", tag=PERSONAL))
    page.clock.run_for(60_000)
    page.wait_for_load_state("networkidle")

    _, script = responses
    assert len(gzip.compress(script.body())) <= 1400
    assert int(script.headers["content-length"]) <= 1400
    assert page.evaluate("[__webmcpSurface.tools(), Object.keys(sessionStorage)]") == [[], []]
    assert (page.locator("webmcp-dock").count(), page.context.cookies()) == (0, [])


def test_every_module_is_asked_for_by_the_runtime_itself(site, tab):
    tab.open(site.page("Shop"))
    loaded = tab.page.evaluate("performance.getEntriesByType('resource').map(({name}) => name)")
    scripts = {url.rpartition("/")[2]: url for url in loaded if url.endswith(".js")}
    runtime = site.client.get(scripts.pop("runtime.js")).text
    assert [name for name in scripts if f'"./{name}"' not in runtime] == ["loader.js"]


@pytest.mark.parametrize("owner", ["document", "navigator"])
def test_a_late_host_is_found_and_one_failure_spares_the_rest(site, plain_tab, owner):
    page = plain_tab.page
    page.add_init_script(f"setTimeout({FAKE_HOST}, 800, [{json.dumps(owner)}, 0])")
    plain_tab.open(site.page(LIVE_CART))

    assert page.evaluate("__webmcpSurface.failures()") == [
        {"tool": "search", "error": "Error: No room"}
    ]
    assert page.evaluate("given.get('add').execute({item: 'pen'})") == {"result": {"added": "pen"}}
    page.evaluate("window.mended = true; __webmcpSurface.refresh()")
    assert page.evaluate("__webmcpSurface.failures()") == []
    wait_for_tool(plain_tab, "search")


def test_the_search_for_a_host_ends_and_a_refresh_finds_one_later(site, plain_tab):
    page = plain_tab.page
    page.clock.install()
    page.goto(site.page("Shop"))
    page.clock.run_for(60_000)
    page.evaluate(FAKE_HOST, ["navigator", 0])
    page.clock.run_for(60_000)
    page.wait_for_load_state("networkidle")
    assert page.evaluate("given.size") == 0
    assert page.evaluate("__webmcpSurface.refresh()") is True
    assert page.evaluate("given.has('add')")


def test_130_tools_register_at_once_in_a_hidden_tab(site, plain_tab):
    plain_tab.page.add_init_script(f"""({FAKE_HOST})(["document", 130]);
      Object.defineProperty(document, "hidden", {{value: true}});
      window.requestIdleCallback = () => 0;""")
    plain_tab.open(site.page("Shop", tag="agent_surface('crowd')"))
    assert plain_tab.page.evaluate("given.get('crowd_t129').execute({})") == {"result": "ok"}


def test_the_polyfill_is_a_host(site, plain_tab):
    head = '<script src="/library/polyfill.js"></script>'
    page = plain_tab.open(site.page(LIVE_CART, head=head, tag=PERSONAL)).page
    call = """async ([name, input]) => {
      const tool = (await document.modelContext.getTools()).find((it) => it.name === name);
      return JSON.parse(await document.modelContext.executeTool(tool, JSON.stringify(input)));
    }"""
    assert page.evaluate(call, ["add", {"item": "pen"}]) == {"result": {"added": "pen"}}
    assert page.evaluate(call, ["my_empty", {}]) == {"result": "emptied"}
    wait_for_tool(plain_tab, "my_empty", present=False)
    assert "my_empty" not in plain_tab.tools()


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"Permissions-Policy": "tools=()"}, "NotAllowedError"),
        ({"Origin-Agent-Cluster": "?0"}, "SecurityError"),
    ],
)
def test_a_header_that_blocks_tools_shows_in_the_failures(site, browser, headers, cause):
    with browser.new_context() as context:
        page = Tab(context.new_page()).open(site.page("Shop", headers=headers)).page
        failures = page.evaluate("__webmcpSurface.failures()")
        assert {it["error"].partition(":")[0] for it in failures} == {cause}
        assert page.locator("webmcp-dock").count() == 0


def test_the_origin_trial_token_is_moved_to_the_head(site, plain_tab):
    plain_tab.page.goto(site.page('<p></p><meta http-equiv="origin-trial" content="TOKEN">'))
    assert plain_tab.page.get_attribute("head > meta", "content") == "TOKEN"


def test_a_profiler_that_fails_to_load_does_not_stop_the_tools(site, tab):
    tab.page.route("**/profiler.js", lambda route: route.abort())
    with tab.page.expect_console_message(lambda it: "the profiler did not start" in it.text):
        tab.open(site.page("Shop") + "?perf")
    assert "add" in tab.tools()


def test_a_tool_appears_and_removes_itself_while_the_others_stay_registered(site, tab):
    tab.page.add_init_script("""window.log = [];
      const {registerTool} = ModelContext.prototype;
      ModelContext.prototype.registerTool = function (tool, {signal}) {
        log.push(`+${tool.name}`);
        signal.onabort = () => log.push(`-${tool.name}`);
        const execute = (...given) => tool.execute(...given).finally(() => log.push("result"));
        return registerTool.call(this, {...tool, execute}, {signal});
      }""")
    page = tab.open(site.page(LIVE_CART, tag=PERSONAL)).page
    page.evaluate("log.length = 0")

    tab.call("add", item="pen")
    assert tab.call("my_empty") == {"result": "emptied"}
    wait_for_tool(tab, "my_empty", present=False)

    log = [it for it in page.evaluate("log") if "my_pick" not in it]
    assert log == ["+my_empty", "result", "result", "-my_empty"]


def test_a_schema_follows_the_visitors_choices(site, tab):
    tab.open(site.page(LIVE_CART, tag=PERSONAL)).call("add", item="pen")
    assert tab.tools()["my_pick"]["inputSchema"]["properties"]["item"]["enum"] == ["nothing", "pen"]


def test_the_list_follows_what_the_person_does_through_the_pages_own_script(site, tab):
    button = """<button onclick="fetch('/as/one').then((it) => it.text())">Sign in</button>"""
    tab.open(site.page(button, tag=PERSONAL))
    assert "my_profile" not in tab.tools()
    tab.page.click("button")
    wait_for_tool(tab, "my_profile")
    assert "my_profile" in tab.tools()


def test_the_pages_own_tools_live_beside_ours(site, tab):
    own = """<script>for (const name of ["mine", "search"]) document.modelContext.registerTool(
      {name, description: "The page's own.", execute: () => ({own: true})})</script>"""
    tab.open(site.page(own + LIVE_CART)).call("add", item="pen")
    assert tab.call("mine") == tab.call("search") == {"own": True}
    assert [it["tool"] for it in tab.page.evaluate("__webmcpSurface.failures()")] == ["search"]


def define_orders(site, library, tag_in_head=False, nonce=None):
    head = f'<script nonce="{nonce}" src="/library/{library}.js"></script>'
    tag = f"agent_surface('order', nonce={nonce!r})"
    links = f'<nav {BOOST} hx-boost:inherited="true">{LINKS}</nav>'
    headers = nonce and {"Content-Security-Policy": f"script-src 'nonce-{nonce}'"}
    site.page(f"{links}<h1>About</h1>", "about", tag=None, head=head, headers=headers)
    if tag_in_head:
        head, tag = f"{head}{{{{ {tag} }}}}", None
    site.page(links + "<h1>{{ order_id }}</h1>", "order", tag=tag, head=head, headers=headers)


@pytest.mark.parametrize("tag_in_head", [False, True], ids=["tag in body", "tag in head"])
@pytest.mark.parametrize("library", ["htmx2", "htmx4", "turbo"])
def test_tools_follow_swapped_pages_and_history(site, tab, library, tag_in_head):
    define_orders(site, library, tag_in_head)
    page = tab.open(f"{site.url}/orders/1").page
    record_events(tab)
    # A call would refresh the page, so the requests are answered here.
    called = []
    for name in ("cancel", "refund"):
        intercept(
            tab,
            f"call order_{name}",
            lambda it: (called.append(it.request.url), it.fulfill(status=403)),
        )

    def check(order_id):
        expect(page.locator("h1")).to_have_text(str(order_id))
        for name in ("cancel", "refund"):
            wait_for_tool(tab, f"order_{name}")
            tab.call(f"order_{name}")
            assert called.pop() == f"{site.url}/orders/{order_id}/{name}"

    check(1)
    page.click("text=two")
    check(2)
    page.click("text=one")
    check(1)
    page.click("text=about")
    wait_for_tool(tab, "get_page_state", present=False)
    assert tab.tools() == {}
    expect(page.locator("webmcp-dock")).to_have_count(0)
    page.go_back()
    check(1)
    assert page.evaluate("[__webmcpSurface.failures(), 'seen' in window]") == [[], True]


def test_a_turbo_visit_under_a_new_nonce_keeps_the_tools(site, tab):
    define_orders(site, "turbo", nonce="first")
    page = tab.open(f"{site.url}/orders/1").page
    define_orders(site, "turbo", nonce="second")
    record_events(tab)
    page.click("text=two")
    expect(page.locator("h1")).to_have_text("2")
    wait_for_event(tab, "tools")
    assert tab.call("order_cancel") == {"result": 2}


@pytest.mark.parametrize("library", ["htmx2", "htmx4"])
def test_htmx_works_once_on_elements_that_an_update_keeps_or_brings(site, tab, library):
    region = """<div id="r" data-agent-live>{% for item in ["old"] + cart[:1] %}
      <button hx-get="/by-hand/{{ item }}" hx-swap="none">{{ item }}</button>{% endfor %}</div>"""
    page = tab.open(site.page(region, head=f'<script src="/library/{library}.js"></script>')).page
    tab.call("add", item="new")
    for item in ("old", "new"):
        with page.expect_response(f"**/by-hand/{item}"):
            page.click(f"text={item}")
    assert tab.call("get_page_state")["result"]["cart"] == ["new", "old", "new"]


def test_a_queued_call_keeps_the_bindings_of_the_page_it_was_made_on(site, tab):
    site.page(
        '<h1 id="h" data-agent-live>{{ order_id }}</h1>', "order", tag="agent_surface('order')"
    )
    tab.open(f"{site.url}/orders/1")
    Pending(tab, "add", item="pen", wait=True, then="/orders/2")
    queued = Pending(tab, "order_cancel")
    site.control("release")
    assert queued.reply() == {"result": 1}
    assert tab.call("order_cancel") == {"result": 2}


def test_a_page_restored_from_the_back_forward_cache_catches_up(site, playwright):
    cache_on = {"ignore_default_args": ["--disable-back-forward-cache"]}
    with playwright.chromium.launch(**launch_options(), **cache_on) as browser:
        tab = Tab(browser.new_page())
        page = tab.page
        page.goto(f"{site.url}/as/one")
        assert "my_profile" in tab.open(site.page(LIVE_CART, tag=PERSONAL)).tools()
        # Playwright loses hold of a restored page, so the page reports through its console.
        page.evaluate("""addEventListener("pageshow", ({persisted}) =>
          document.addEventListener("webmcp:tools", async ({detail}) => {
            const host = document.modelContext, replies = [];
            for (const [name, input] of [["get_page_state", {}], ["add", {item: "pen"}]]) {
              const tool = (await host.getTools()).find((it) => it.name === name);
              replies.push(JSON.parse(await host.executeTool(tool, input)).result);
            }
            const offered = detail.tools.includes("my_profile");
            console.log(JSON.stringify([persisted, offered, ...replies]));
          }, {once: true}))""")
        site.page("{{ session.clear() or '' }}Signed out", "out")
        with navigation(tab):
            page.evaluate("location = '/out'")
        requests = record_requests(tab)
        devtools = page.context.new_cdp_session(page)
        with page.expect_console_message(lambda it: it.text.startswith("[")) as report:
            devtools.send("Runtime.evaluate", {"expression": "history.back()"})
        state = {"cart": [], "user": "nobody"}
        assert json.loads(report.value.text) == [True, False, state, {"added": "pen"}]
        assert requests.count("call add") == 1
