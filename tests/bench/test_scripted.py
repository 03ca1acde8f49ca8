"""`bench run` with no model, on a plain page with hand-written tools."""

import json
import subprocess
import sys

import pytest

from tests.bench.site import COMPLETE, SCRIPT
from tests.support.servers import ROOT


def test_a_plain_page_costs_the_same_natively_and_through_the_shim(run):
    native, shim = run(script=SCRIPT), run("--host", "shim", script=SCRIPT)
    assert (native.status, shim.status) == (0, 0)
    assert (native.report["page"]["host"], shim.report["page"]["host"]) == ("native", "shim")
    assert [one["totalTokens"] for one in native.runs] == [one["totalTokens"] for one in shim.runs]
    assert [(one["turns"], one["modelMs"]) for one in native.runs] == [(2, None), (3, None)]
    for one in native.runs:
        assert sum(one["tokensBySource"].values()) == one["totalTokens"]
    assert all("cripted agent" in text for text in (native.output, *native.files.values()))


def test_snapshots_can_be_kept_and_a_cut_one_flags_the_run(run):
    def dom(*options):
        return run("--lane", "dom", *options, script=SCRIPT).runs[0]

    latest, kept, cut = dom(), dom("--keep-snapshots"), dom("--max-snapshot-chars", "40")
    assert kept["tokensBySource"]["snapshots"] > latest["tokensBySource"]["snapshots"]
    assert (latest["snapshotTruncated"], cut["snapshotTruncated"]) == (False, True)


def test_a_script_does_not_complete_without_seeing_the_outcome(run):
    blind = [{"call": "shop_list"}, {"call": "task_complete", "seen": "Ordered"}]
    prompt_only = {"name": "idle", "lane": "tools", "script": [COMPLETE]}
    done = run(
        "--lane", "tools", script={"tools": blind}, alternatives=[prompt_only], prompt="Ordered it?"
    )
    assert done.status == 1
    assert "did not see Ordered" in done.runs[0]["failure"]
    assert "found nothing" in done.report["alternatives"][0]["runs"][0]["failure"]


def test_a_failed_check_names_the_value_that_differs(run):
    check = {"url": "/orders", "expect": [{"name": "Cheap\N{NO-BREAK SPACE}"}]}
    [failed] = run("--lane", "dom", script=SCRIPT, check=check).runs
    assert r'answer.0.name is "Cheap", not "Cheap\u00a0"' in failed["failure"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"successPattern": "(?<what>Keyboards)"}, "unverifiable"),
        ({"successPattern": "(unclosed"}, "not a JavaScript regular expression"),
        ({"reset": {"url": "/typo"}}, "HTTP 404"),
        ({"check": {"url": "/", "expect": []}}, "check is not valid JSON"),
        ({"url": "localhost/shop"}, "http://"),
        ({"url": None}, "--url"),
        ({"script": {"dom": SCRIPT["dom"]}}, "no script for the tools lane"),
    ],
)
def test_a_wrong_set_up_is_refused_before_any_run(run, change, cause):
    done = run(**{"script": SCRIPT, **change})
    assert (done.status, done.files) == (2, {})
    assert cause in done.errors


def test_a_saved_login_is_used_and_text_stays_text_in_reports(run, site, tmp_path):
    site.pages["/private"] = site.pages["/"]
    url = site.url.replace("//", "//user:placeholder-password@")
    task = {"url": f"{url}/private", "script": SCRIPT, "prompt": "<img src=x> | [a](b)"}
    assert "HTTP 403" in run(**task).errors
    login = tmp_path / "login.json"
    login.write_text(json.dumps({"cookies": [{"name": "user", "value": "1", "url": site.url}]}))
    done = run("--storage-state", str(login), "--lane", "tools", **task)
    assert done.status == 0
    assert "placeholder-password" not in "".join(done.files.values())
    assert "&lt;img src=x&gt;" in done.files[".html"]
    assert r"\<img src=x\> \| \[a\](b)" in done.files[".md"]


def test_a_missing_extra_says_how_to_install_it():
    code = "import sys, runpy; sys.modules['playwright'] = None; "
    code += "runpy.run_module('webmcp_surface.bench', run_name='__main__')"
    done = subprocess.run(
        [sys.executable, "-c", code, "run"], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "[bench] extra" in done.stderr
