import json

from playwright.sync_api import expect

from tests.profiler.support import CANARY, bench, kinds, report_in, spans_of
from webmcp_surface.encoding import count_tokens


def test_a_span_has_the_servers_phases_and_exact_tokens(tab, sdk_site):
    reply = tab.open(f"{sdk_site}/open/?perf=1").call("slow_report")
    [span] = spans_of(tab.page)
    compact = json.dumps(reply, separators=(",", ":"), ensure_ascii=False)
    assert (span["estTokens"], span["tokenMethod"]) == (count_tokens(compact), "o200k_base")
    assert set(span["server"]) == {"validate", "view", "encode", "total"}
    assert 200 <= span["server"]["view"] <= span["server"]["total"] <= span["wallMs"]
    assert span["queueDelayMs"] is not None


def test_a_validation_error_is_counted_without_its_text(tab, sdk_site):
    tab.open(f"{sdk_site}/open/?perf=overlay")
    assert tab.call("find_customer", {"email": CANARY, CANARY: 1})["error"] == "invalid_input"
    assert CANARY in json.dumps(tab.call("find_customer", email=f"{CANARY}@example.com"))
    report = tab.page.evaluate("__webmcpPerf.report()")
    assert [span["error"] for span in report["spans"]] == ["invalid_input", None]
    assert CANARY not in json.dumps(report)
    expect(tab.page.locator("webmcp-profiler aside")).to_contain_text("2 calls")
    expect(tab.page.locator("webmcp-profiler aside")).not_to_contain_text(CANARY)


def test_it_is_loaded_only_when_asked_for_and_allowed(tab, sdk_site):
    def loaded(path):
        return tab.open(sdk_site + path).page.evaluate("'__webmcpPerf' in window")

    paths = ["/open/", "/locked/?perf=1", "/open/?perf=1", "/open/", "/locked/", "/open/?perf=0"]
    assert [loaded(path) for path in paths] == [False, False, True, True, False, False]


def test_attached_after_the_tools_it_still_sees_their_calls(tab, sdk_site):
    tab.open(f"{sdk_site}/open/?perf=0").page.evaluate("void attachProfiler()")
    tab.call("find_customer", email="buyer@example.com")
    assert [span["tool"] for span in spans_of(tab.page)] == ["find_customer"]
    assert "slow_report" in tab.page.evaluate("__webmcpPerf.status()")["tools"]


def test_with_no_host_it_lists_what_the_page_would_offer(hostless_page, sdk_site):
    hostless_page.goto(f"{sdk_site}/open/?perf=overlay")
    expect(hostless_page.locator("webmcp-profiler aside")).to_contain_text("offers no WebMCP")
    assert "slow_report" in hostless_page.evaluate("__webmcpPerf.status()")["tools"]
    assert hostless_page.evaluate("'modelContext' in document") is False


def test_profile_puts_a_slow_view_down_to_the_view(sdk_site, tmp_path):
    done = bench("profile", f"{sdk_site}/open/", "--runs", 1, "--out", tmp_path)
    assert done.returncode == 1, done.stderr
    report = report_in(tmp_path)
    assert ("slow_view", "slow_report", "view") in kinds(report)
    assert report["ledger"]["totals"]["errors"] == 0
