import json

import pytest

from demos.serving import ROOT, serve_demos


@pytest.fixture(scope="module")
def landing():
    with serve_demos(["landing"]) as urls:
        yield urls["landing"]


@pytest.mark.parametrize("task", ["catalog", "salon"])
def test_the_tool_and_the_page_give_the_committed_figures_with_their_caveats(landing, tab, task):
    report = json.loads((ROOT / "bench/results" / task / "report.json").read_text())
    result = tab.open(landing).call("get_benchmark_results")["result"]
    figure = tab.page.get_by_role("figure", name=task).inner_text()

    assert "scripted" in figure
    assert len(report["lanes"]) == 2
    for lane in report["lanes"]:
        tokens = round(lane["medianTotalTokens"])
        assert f"{tokens:,} tokens" in figure
        [row] = (
            row for row in result["figures"]["rows"] if row.startswith(f"{task},{lane['lane']},")
        )
        assert f",{tokens}" in row
        assert "scripted" in row

    assert report["caveats"]
    for caveat in report["caveats"]:
        assert {caveat, f"{task.title()}: {caveat}"} & set(result["caveats"])
        assert caveat in tab.page.inner_text("#results")
