"""The host and the lanes, on pages that do awkward things."""

import re
from contextlib import ExitStack

import pytest

from webmcp_surface.bench.host import Result, open_page
from webmcp_surface.bench.running.lanes import DomLane, ToolsLane

TOOL = """<script>const tool = (name, execute, options) =>
  document.modelContext.registerTool({name, description: name, execute}, options)</script>"""

TEXT_INPUT_HOST = """<script>
const tools = new Map();
document.modelContext = {
  async registerTool(tool, {signal} = {}) {
    tools.set(tool.name, tool);
    signal?.addEventListener("abort", () => tools.delete(tool.name));
  },
  getTools: async () => [...tools.values()].map((t) => ({...t, inputSchema: '{"type":"object"}'})),
  executeTool: async ({name}, text) =>
    JSON.stringify(await tools.get(name).execute(JSON.parse(text))),
}</script>"""


@pytest.fixture
def visit(site, browser, plain_browser):
    with ExitStack() as pages:

        def open_html(html, native=True):
            site.pages["/page"] = html
            chromium = browser if native else plain_browser
            return pages.enter_context(open_page(chromium, f"{site.url}/page"))

        yield open_html


def named(host):
    return {tool.name: tool for tool in host.tools()}


def ref(observation, text):
    return re.search(rf"{text}.*?\[ref=(\w+)", observation.snapshot)[1]


@pytest.mark.parametrize(
    ("native", "polyfill", "kind"),
    [
        (True, "", "native"),
        (False, "", "shim"),
        (False, TEXT_INPUT_HOST, "polyfill"),
    ],
    ids=["native", "shim", "text input"],
)
def test_a_write_runs_once_on_every_generation_of_host(visit, native, polyfill, kind):
    write = (
        "<script>let runs = 0; tool('write', ({n}) => ({isError: true, n, runs: ++runs}))</script>"
    )
    host = visit(polyfill + TOOL + write, native)
    [tool] = host.tools()
    assert (host.kind(), tool.input_schema["type"]) == (kind, "object")
    assert host.call(tool, {"n": "é"}) == Result('{"isError":true,"n":"é","runs":1}', True)
    assert host.tools() == [tool]


@pytest.mark.parametrize("native", [True, False])
def test_a_result_outlives_its_navigation_and_its_tool_does_not(visit, native):
    host = visit(TOOL + "<script>tool('go', () => (location.reload(), {ok: 1}))</script>", native)
    [before] = host.tools()
    assert host.call(before, {}) == Result('{"ok":1}')
    host.settle()
    assert host.call(before, {}).text.startswith("Nothing ran")
    assert list(named(host)) == ["go"]


def test_a_tool_that_throws_or_hangs_is_an_error_result(visit):
    host = visit(
        TOOL
        + "<script>tool('throws', () => no); tool('hangs', () => new Promise(() => {}))</script>"
    )
    assert host.call(named(host)["throws"], {}).is_error
    assert "may have run" in host.call(named(host)["hangs"], {}, timeout_ms=200).text


@pytest.mark.parametrize("automatic", ["toolautosubmit", ""])
def test_a_declarative_form_is_a_tool(visit, automatic):
    form = f'<form toolname="find" tooldescription="Find" action="/" {automatic}>'
    host = visit(form + "<input name=q><button>Go</button></form>")
    assert "typo" in host.call(named(host)["find"], {"typo": 1}).text
    assert not host.call(named(host)["find"], {"q": "keys"}).is_error
    host.settle()
    assert host.page.url.endswith("/?q=keys")


def test_a_page_that_is_never_still_settles(visit):
    host = visit("<p id=c></p><script>setInterval(() => c.textContent = Date.now(), 20)</script>")
    assert host.text().isdigit()


def test_the_tools_lane_follows_changes_and_keeps_clashing_names_apart(visit):
    names = ["a.b", "a_b", "task_complete", "x" * 100]
    script = f"<script>tool('more', () => {names}.forEach((n) => tool(n, () => n)))</script>"
    lane = ToolsLane(visit(TOOL + script), 1000)
    lane.definitions()
    lane.act("more", {})
    offered = [entry["function"]["name"] for entry in lane.definitions()]
    assert offered == ["a_b", "a_b_2", "more", "task_complete_2", "x" * 64]
    assert [lane.act(name, {}).text for name in ("a_b", "a_b_2")] == ["a.b", "a_b"]


def test_the_dom_lane_fills_presses_and_goes_back(visit):
    host = visit("""<form action="/"><input name=t aria-label=Text>
        <select name=s aria-label=Size><option>Small<option value=l>Large</select>
        <label><input type=checkbox name=c>Gift</label></form>""")
    lane = DomLane(host, 10_000)
    page = lane.opening("")
    values = {"Text": 5, "Size": "Large", "checkbox": "true"}
    missing = lane.act("fill", {"fields": [{"ref": ref(page, "Size"), "value": "Huge"}]})
    assert "no option 'Huge'" in missing.text
    fields = [{"ref": ref(page, name), "value": value} for name, value in values.items()]
    assert "[checked]" in lane.act("fill", {"fields": fields}).snapshot
    assert "/?t=5&s=l&c=on" in lane.act("press", {"key": "Enter", "ref": ref(page, "Text")}).text
    assert "Gift" in lane.act("go_back", {}).snapshot


def test_the_dom_lane_answers_dialogs_and_follows_a_new_tab(visit):
    html = """<button onclick="o.textContent = `Got ${prompt('Name?', 'Default')}`">Ask</button>
        <p id=o></p><a href="/" target=_blank>Shop</a>"""
    lane = DomLane(visit(html), 10_000)
    page = lane.opening("")
    for answer, shown in [("Typed", "Typed"), ("dismiss", "null"), (None, "Default")]:
        seen = lane.act("click", {"ref": ref(page, '"Ask"'), "dialog": answer})
        assert "prompt dialog: Name?" in seen.text
        assert f"Got {shown}" in seen.snapshot
    assert "Keyboards" in lane.act("click", {"ref": ref(page, "Shop")}).snapshot


def test_a_stale_ref_is_a_recoverable_error_with_a_fresh_snapshot(visit, site):
    lane = DomLane(visit(site.pages["/"]), 10_000)
    page = lane.opening("")
    buy = {"ref": ref(page, "Buy Cheap")}
    assert not lane.act("click", buy).is_error
    rerendered = lane.act("click", buy)
    lane.act("click", {"ref": ref(rerendered, "Start again")})
    navigated = lane.act("click", {"ref": ref(rerendered, "Buy Cheap")})
    for stale in (rerendered, navigated):
        assert stale.is_error
        assert "not on the page" in stale.text
    assert lane.act("click", {"ref": "e1 >> button"}).is_error
    assert site.orders == [{"name": "Cheap"}]
