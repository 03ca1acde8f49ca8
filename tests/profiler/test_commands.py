"""`profile`, `inspect` and `watch`, as processes, on pages that have never heard of them."""

import json
import signal
import subprocess
from contextlib import contextmanager

import httpx2
import pytest

from tests.profiler.support import (
    BENCH,
    CANARY,
    beacon,
    bench,
    kinds,
    report_in,
    save,
    span,
    visit,
)
from tests.support.servers import ROOT

# A stalled machine is no fault of a clean page.
PATIENT = {"wallMs": 60_000, "blockingMs": 60_000, "registrationMs": 60_000}


@pytest.mark.parametrize("host", ["native", "shim"])
def test_a_clean_page_has_no_findings_and_nothing_is_written(site, tmp_path, host):
    writes = httpx2.get(f"{site}/writes").json()
    options = ["--runs", 2, "--host", host, "--budget", save(tmp_path / "budget.json", PATIENT)]
    done = bench("profile", f"{site}/clean?bare", *options, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    report = report_in(tmp_path)
    assert (report["findings"], list(report["skipped"])) == ([], ["save"])
    facts = {
        (s["tool"], s["schemaValid"], s["synthetic"], s["tokenMethod"]) for s in report["spans"]
    }
    assert facts == {("echo", True, True, "o200k_base")}
    assert report["ledger"]["registeredTools"] == ["echo", "save"]
    assert report["ledger"]["totals"]["calls"] == 2
    assert httpx2.get(f"{site}/writes").json() == writes


def test_planted_faults_fail_with_their_owners(site, tmp_path):
    assert bench("profile", f"{site}/faulty", "--runs", 1, "--out", tmp_path).returncode == 1
    assert kinds(report_in(tmp_path)) >= {
        ("blocking", "spin", "page"),
        ("oversized_image", "photo", "payload"),
        ("slow_view", "report", "view"),
    }


def test_pinned_cases_reach_no_report(site, tmp_path):
    pinned = {tool: [{"text": CANARY}] for tool in ("throws", "refuses", "typed", "named")}
    cases, out = save(tmp_path / "cases.json", pinned), tmp_path / "out"
    done = bench("profile", f"{site}/leaky", "--runs", 1, "--cases", cases, "--out", out)
    assert {one["inputBytes"] for one in report_in(out)["spans"]} == {len(CANARY) + 11}
    for text in (done.stdout + done.stderr, *(file.read_text() for file in out.iterdir())):
        assert "refuses" in text
        assert CANARY not in text


@pytest.mark.parametrize(
    ("path", "tool", "called"), [("moving", "leave", ["leave", "stay"]), ("form", "find", ["find"])]
)
def test_an_allowed_write_runs_even_if_it_leaves_the_page(site, tmp_path, path, tool, called):
    done = bench("profile", f"{site}/{path}", "--runs", 2, "--allow", tool, "--out", tmp_path)
    assert done.stderr == ""
    assert [one["tool"] for one in report_in(tmp_path)["spans"]] == called * 2


@pytest.mark.parametrize(
    ("path", "options", "cause"),
    [
        ("clean", ["--allow", "svae"], "'svae', but the page's tools are: echo, save"),
        ("form", [], "find: It is not read-only"),
        ("clean?headers=forbidden", [], "Permissions-Policy"),
    ],
)
def test_nothing_to_measure_names_the_cause(site, tmp_path, path, options, cause):
    done = bench("profile", f"{site}/{path}", *options, "--out", tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr


def test_inspect_shows_cost_and_lint_and_keeps_the_pages_text_inert(site):
    done = bench("inspect", f"{site}/untidy")
    text = " ".join(done.stdout.split())
    assert done.returncode == 1, done.stderr
    for expected in ("tokens, readOnly", "refuse this name", "advises 500", "$ref", "[/bold]"):
        assert expected in text
    assert "refuses const" not in text
    assert "\x1b" not in text


def test_script_prints_a_profiler_that_needs_no_other_file(page, site):
    page.add_init_script(bench("script").stdout)
    visit(page, f"{site}/clean?bare&perf=overlay")
    page.evaluate("call('echo')")
    page.locator("td.name", has_text="echo").wait_for()
    assert page.evaluate("performance.getEntriesByType('resource').map(({name}) => name)") == []


@contextmanager
def watching(*options):
    command = [*BENCH, "watch", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split('"')[1]
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


def test_watch_shows_a_pages_beacons_and_distrusts_the_rest(page, site, tmp_path):
    with watching("--out", tmp_path) as (process, url):
        assert url.startswith("http://127.0.0.1:")
        visit(page, f"{site}/clean?perf=1")
        page.evaluate("(url) => attachProfiler({beacon: {url}}) && call('echo')", url)
        assert process.stdout.readline().startswith("echo#0 ")

        odd = beacon(span("\x1b[2J<b>", error=CANARY, isError=True, input=CANARY))
        bodies = [b"{", beacon(span(wallMs=-1)), b" " * 65537, odd, odd]
        statuses = [httpx2.post(url, content=body).status_code for body in bodies]
        assert statuses == [400, 400, 413, 204, 204]
        assert process.stdout.readline().startswith("\ufffd[2J<b>#0 ")
    report = report_in(tmp_path)
    assert len(report["spans"]) == 2
    assert CANARY not in json.dumps(report)
    assert "[2J&lt;b&gt;" in (tmp_path / "report.html").read_text(encoding="utf-8")
