"""The demos' own tasks, and the token targets that they are held to."""

import json

import pytest

from demos.serving import serve_demo
from tests.support.servers import ROOT
from webmcp_surface.bench.__main__ import main


@pytest.fixture
def measure(tmp_path):
    def command(name, *options, env=None):
        with serve_demo(name, env=env) as url:
            task = str(ROOT / "bench" / "tasks" / f"{name}.json")
            assert main(["run", task, "--url", url, "--out", str(tmp_path), *options]) == 0
        return json.loads((tmp_path / "report.json").read_text("utf-8"))

    return command


def test_the_catalog_stays_within_its_token_targets(measure):
    report = measure("catalog")
    _, tools = report["lanes"]
    assert len(report["page"]["tools"]) == 6
    assert tools["medianTotalTokens"] <= 3700
    assert report["alternatives"][0]["medianTurns"] == 5

    larger = measure("catalog", "--lane", "tools", env={"CATALOG_SCALE": "10"})
    assert larger["page"]["treeChars"] > 9 * report["page"]["treeChars"]
    assert larger["lanes"][0]["medianTotalTokens"] < 1.25 * tools["medianTotalTokens"]


def test_both_lanes_book_at_the_salon(measure):
    assert [lane["successRate"] for lane in measure("salon")["lanes"]] == [1, 1]
