"""The script alone on a page, from a classic tag, under a nonce-only policy with Trusted Types."""

import json

import pytest

from tests.profiler.support import spans_of, visit

FAKE_HOST = """window.fakeHost = {tools: {}, registerTool(tool, ...rest) {
  this.tools[tool.name] = tool; return rest; }}"""


def test_the_parameter_switches_it_on_and_off_and_is_remembered(page, site):
    def attached(query):
        page.goto(f"{site}/clean{query}")
        return page.evaluate("'__webmcpPerf' in window")

    queries = ["", "?perf=1", "", "?perf=0", ""]
    assert [attached(query) for query in queries] == [False, True, True, False, False]


@pytest.mark.parametrize("script", ["/js/profiler.js", "/joined.js"])
def test_a_call_is_one_span_and_one_measure(page, site, script):
    visit(page, f"{site}/clean?perf=1&script={script}")
    assert page.evaluate("call('echo', {text: '札幌'})") == '{"text":"札幌"}'
    page.evaluate("call('echo', {text: '札幌'}).then(() => call('echo', {text: 'a', count: 0}))")
    first, second, third = spans_of(page)
    expected = {"tool": "echo", "seq": 0, "inputBytes": 17, "resultBytes": 17, "estTokens": 5}
    expected |= {"tokenMethod": "bytes/4", "contentTypes": {"json": 1}, "schemaValid": True}
    expected |= {"gapSincePrevCallMs": None, "isError": False, "synthetic": False}
    assert {key: first[key] for key in expected} == expected
    gap = second["invokedAt"] - first["settledAt"]
    assert second["gapSincePrevCallMs"] == pytest.approx(gap, abs=0.01)
    assert [first["repeated"], second["repeated"], third["repeated"]] == [False, True, False]
    assert third["schemaValid"] is False
    measures = page.evaluate("performance.getEntriesByType('measure').map(({name}) => name)")
    assert measures == ["webmcp:echo#0", "webmcp:echo#1", "webmcp:echo#2"]
    report = page.evaluate("__webmcpPerf.report()")
    assert report["ledger"]["registeredTools"] == ["echo", "save"]
    assert report["ledger"]["totals"]["calls"] == report["tools"][0]["calls"] == 3


def test_overlapping_calls_have_no_gap(page, site):
    visit(page, f"{site}/none?perf=1")
    page.evaluate("""async () => {
      const {promise, resolve} = Promise.withResolvers();
      await add("now", () => 1);
      await add("outer", () => call("now").then(resolve).then(() => promise));
      await call("now");
      await call("outer");
    }""")
    gaps = [(span["seq"], span["gapSincePrevCallMs"] is None) for span in spans_of(page)]
    assert gaps == [(0, True), (2, True), (1, False)]


def test_images_are_weighed_as_content_and_as_data_urls(page, site):
    visit(page, f"{site}/faulty?perf=1")
    page.evaluate("""add("inline", () => ({src: "data:image/png;base64,QUJD"}))
      .then(() => call("photo")).then(() => call("inline"))""")
    assert [span["imageBytes"] for span in spans_of(page)] == [130_000, 26]


def test_everything_passes_through_unchanged(hostless_page, site):
    visit(hostless_page, f"{site}/none?perf=1")
    hostless_page.evaluate(f"() => {{ navigator.modelContext = {FAKE_HOST} }}")
    checks = hostless_page.evaluate("""async () => {
      const [input, extra, failure, circular] = [{}, {}, new Error("no"), {}];
      circular.self = circular;
      class Tool {
        #secret = circular;
        name = "private";
        execute(...args) { this.args = args; return this.#secret; }
      }
      const own = new Tool();
      const promise = Promise.resolve(1);
      const given = fakeHost.registerTool(own, extra);
      fakeHost.registerTool(Object.freeze({name: "later", execute: () => promise}));
      fakeHost.registerTool({name: "throws", execute() { throw failure; }});
      fakeHost.registerTool({name: "rejects", execute: () => Promise.reject(failure)});
      const {tools} = fakeHost;
      let thrown;
      try { tools.throws.execute(); } catch (error) { thrown = error; }
      return [given[0] === extra, tools.private.execute(input, extra) === circular,
        own.args[0] === input && own.args[1] === extra, tools.later.execute() === promise,
        thrown === failure, await tools.rejects.execute().catch((error) => error === failure)];
    }""")
    assert checks == [True] * 6
    errors = {span["tool"]: span["error"] for span in spans_of(hostless_page)}
    assert errors == {"throws": "thrown", "private": None, "later": None, "rejects": "thrown"}


@pytest.mark.parametrize(
    ("place", "arrival"),
    [
        ("document", "document.modelContext = fakeHost"),
        ("window", "window.modelContext = fakeHost"),
        ("navigator", "Object.defineProperty(navigator, 'modelContext', {value: fakeHost})"),
        (
            "document",
            "Object.defineProperty(Document.prototype, 'modelContext', {value: fakeHost})",
        ),
    ],
)
def test_a_late_host_gets_earlier_tools_and_is_wrapped_at_once(hostless_page, site, place, arrival):
    visit(hostless_page, f"{site}/clean?perf=1")
    ledger = hostless_page.evaluate("__webmcpPerf.report().ledger")
    assert (ledger["registeredTools"], ledger["hostFoundAt"]) == (["echo", "save"], None)
    hostless_page.evaluate(f"""() => {{
      {FAKE_HOST}; {arrival};
      {place}.modelContext.registerTool({{name: "late", execute: () => 1}});
      fakeHost.tools.echo.execute({{text: ""}});
      fakeHost.tools.late.execute();
    }}""")
    assert [span["tool"] for span in spans_of(hostless_page)] == ["echo", "late"]
    assert hostless_page.evaluate("__webmcpPerf.report().ledger.hostLocation") == place
    assert "[native code]" in hostless_page.evaluate("String(Object.defineProperty)")


@pytest.mark.parametrize("order", [1, -1])
def test_tools_work_and_are_timed_with_a_polyfill_before_or_after(hostless_page, site, order):
    scripts = "&script=".join(["/js/profiler.js", "/polyfill/index.iife.js"][::order])
    visit(hostless_page, f"{site}/clean?perf=1&script={scripts}")
    assert hostless_page.evaluate("""call("echo", '{"text":"a"}')""") == '{"text":"a"}'
    assert [span["resultBytes"] for span in spans_of(hostless_page)] == [12]


def test_the_ring_buffer_survives_navigation(page, site):
    visit(page, f"{site}/clean?perf=1")
    page.evaluate("call('echo')")
    visit(page, f"{site}/clean")
    page.evaluate("call('echo')")
    first, second = spans_of(page)
    assert second["gapSincePrevCallMs"] > 0
    assert second["invokedAt"] > first["settledAt"]
    page.evaluate("attachProfiler({buffer: 2}) && call('echo').then(() => call('echo'))")
    page.reload()
    assert [span["seq"] for span in spans_of(page)] == [2, 3]
    assert page.evaluate("__webmcpPerf.report().ledger.totals.calls") == 4
    page.evaluate("__webmcpPerf.reset()")
    page.reload()
    assert spans_of(page) == []


@pytest.mark.parametrize("stored", ["{", "null", '{"version": 2, "spans": []}'])
def test_a_stored_session_that_is_not_ours_starts_afresh(page, site, stored):
    page.add_init_script(f"sessionStorage['webmcp-perf'] = {json.dumps(stored)}")
    visit(page, f"{site}/clean?perf=1")
    page.evaluate("call('echo')")
    assert [span["seq"] for span in spans_of(page)] == [0]


@pytest.mark.parametrize("which", ["page", "hostless_page"])
def test_detach_restores_everything(request, site, which):
    page = request.getfixturevalue(which)
    page.goto(f"{site}/none")
    same = page.evaluate("""async () => {
      const registry = {a: {name: "a", execute: () => 1}};
      const state = () => [
        ...[window, document, navigator, document.modelContext ?? {}, localStorage, sessionStorage]
          .map((owner) => Reflect.ownKeys(owner).map(String).join()),
        Object.defineProperty, document.modelContext?.registerTool, registry.a.execute,
        document.documentElement.outerHTML, performance.getEntriesByType("measure").length,
      ];
      const before = state();
      const profiler = attachProfiler();
      await Promise.all([profiler.ready, profiler.overlay(), add("b", () => 2)]);
      profiler.instrument(registry);
      registry.a.execute();
      await call("b");
      const recorded = profiler.spans().length;
      profiler.detach();
      if (document.modelContext) await call("b");
      const changed = state().filter((value, index) => value !== before[index]).map(String);
      return [recorded, profiler.spans().length, changed];
    }""")
    assert same == [2, 2, []]


@pytest.mark.parametrize(
    ("which", "path", "cause"),
    [
        ("page", "/clean?perf=1", "ok"),
        ("page", "/none?perf=1", "no_tools"),
        ("page", "/clean?perf=1&headers=forbidden", "permissions_policy"),
        ("page", "/clean?perf=1&headers=unkeyed", "origin_agent_cluster"),
        ("hostless_page", "/clean?perf=1", "no_host"),
    ],
)
def test_status_names_why_tools_are_missing(request, site, which, path, cause):
    page = request.getfixturevalue(which)
    visit(page, site + path)
    assert page.evaluate("__webmcpPerf.status()")["cause"] == cause


def test_status_speaks_of_this_page_only(page, site):
    visit(page, f"{site}/clean?perf=1")
    visit(page, f"{site}/none")
    assert page.evaluate("__webmcpPerf.status()")["cause"] == "no_tools"


def test_status_names_an_insecure_context(page, site):
    def from_site(route):
        route.fulfill(response=route.fetch(url=route.request.url.replace("http://shop.test", site)))

    page.route("http://shop.test/**", from_site)
    visit(page, "http://shop.test/clean?perf=1")
    status = page.evaluate("__webmcpPerf.status()")
    assert (status["cause"], status["tools"]) == ("insecure_context", ["echo", "save"])


def test_a_refused_registration_still_rejects_and_is_listed(page, site):
    visit(page, f"{site}/none?perf=1")
    assert page.evaluate("add('a b', () => 1).catch(({name}) => name)") == "InvalidStateError"
    status = page.evaluate("__webmcpPerf.status()")
    assert status["failures"] == [{"tool": "a b", "error": "InvalidStateError"}]
