"""Saved profiles through the command line: findings, budgets, comparison and export."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.profiler.support import CANARY, kinds, profile, report_in, save
from webmcp_surface.bench.__main__ import main


@pytest.fixture
def grade(tmp_path):
    def run(content, *options):
        source = save(tmp_path / "profile.json", content)
        return main(["profile", source, "--out", str(tmp_path), *options]), report_in(tmp_path)

    return run


@pytest.fixture
def compare(tmp_path):
    def run(base, head, *options):
        files = save(tmp_path / "base.json", base), save(tmp_path / "head.json", head)
        return main(["compare", *files, *options])

    return run


def registered(**fields):
    return {"registrations": [{"tool": "search", "at": 1, "schemaBytes": 10, **fields}]}


@pytest.mark.parametrize(
    ("spans", "ledger", "status", "expected"),
    [
        ([{}, {}], {}, 0, None),
        ([{"estTokens": 300, "blockingMs": ms} for ms in (900, 0, 0, 0)], {}, 0, None),
        ([{"estTokens": 4001}], {}, 1, ("oversized_result", "search", "payload")),
        ([{"wallMs": 1500, "fetchMs": 1400}], {}, 1, ("slow_call", "search", "network")),
        ([{"wallMs": 1500, "queueDelayMs": 1400}], {}, 1, ("slow_call", "search", "queue")),
        ([{"isError": True, "error": "thrown"}], {}, 1, ("errors", "search", "page")),
        ([{"isError": True, "synthetic": True}], {}, 0, ("always_refused", "search", "page")),
        ([{}], registered(schemaBytes=5000), 1, ("heavy_schema", "search", "payload")),
        ([], registered(error="SecurityError"), 1, ("registration_failed", "search", "page")),
        ([{}], {"registrationLagMs": 3000}, 1, ("late_registration", None, "page")),
        (
            [{"estTokens": 900, "repeated": True}] * 2,
            {},
            0,
            ("repeated_results", "search", "payload"),
        ),
        ([{"schemaValid": False}], {}, 0, ("invalid_inputs", "search", "host")),
        ([{}] * 4, {}, 0, ("chatty_sequence", "search", "host")),
        ([{"synthetic": True}] * 12, {"registeredTools": ["idle"]}, 0, None),
        (
            [{"estTokens": 300}] * 10,
            {"registeredTools": ["idle"]},
            0,
            ("unused_tool", "idle", "payload"),
        ),
    ],
)
def test_findings(grade, spans, ledger, status, expected):
    actual, report = grade(profile(spans, **ledger))
    assert (actual, kinds(report)) == (status, {expected} - {None})


def test_owners_add_up_to_the_call_and_its_gap(grade):
    server = {"validate": 2, "view": 50, "encode": 3, "total": 60}
    call = {"wallMs": 100, "queueDelayMs": 7, "fetchMs": 80, "gapSincePrevCallMs": 2000}
    _, report = grade(profile([{**call, "server": server}]))
    assert report["owners"] == {
        "page": 13,
        "queue": 7,
        "network": 20,
        "host": 2000,
        "validate": 2,
        "view": 50,
        "encode": 3,
        "framework": 5,
    }


def test_a_tools_own_budget_wins_and_inherits_the_rest(grade, tmp_path):
    limits = {"resultTokens": "50", "wallMs": 1, "tools": {"search": {"resultTokens": 100}}}
    budget = save(tmp_path / "budget.json", limits)
    _, report = grade(profile([{}, {"tool": "other", "wallMs": 1}]), "--budget", budget)
    assert kinds(report) == {
        ("slow_call", "search", "page"),
        ("oversized_result", "other", "payload"),
    }


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"resultToken": 1}, "resultToken"),
        ({"wallMs": True}, "wallMs"),
        ({"wallMs": -1}, "wallMs"),
        ({"tools": {"serach": {}}}, "'serach'"),
    ],
)
def test_a_mistake_in_a_budget_is_named(tmp_path, capsys, limits, cause):
    source, budget = save(tmp_path / "p.json", profile([{}])), save(tmp_path / "b.json", limits)
    assert main(["profile", source, "--budget", budget, "--out", str(tmp_path)]) == 2
    assert cause in capsys.readouterr().err


def test_another_profilers_error_text_and_bodies_are_dropped(grade, tmp_path):
    grade(profile([{"isError": True, "error": f"Bad value {CANARY}", "result": CANARY}]))
    assert not any(CANARY in file.read_text("utf-8") for file in tmp_path.glob("report.*"))


def test_a_graded_report_grades_the_same_again(grade):
    _, first = grade(profile([{"blockingMs": 90, "wallMs": 99, "server": {"validate": 1}}]))
    assert grade(first) == (1, first)


@pytest.mark.parametrize(
    ("head", "options", "status"),
    [
        ([{}] * 3, [], 0),
        ([{}] * 9, [], 0),
        ([{"resultBytes": 4000, "estTokens": 1000}] * 3, [], 1),
        ([{"estTokens": 130}] * 3, [], 1),
        ([{"estTokens": 130}] * 3, ["--max-growth", "50%"], 0),
        ([{"estTokens": 200, "tokenMethod": "o200k_base"}] * 3, [], 0),
        ([{"resultBytes": 4000, "tokenMethod": "o200k_base"}] * 3, [], 1),
        ([{"wallMs": 40}] * 3, [], 0),
        ([{"wallMs": 300}, {"wallMs": 900}, {"wallMs": 9}], [], 0),
        ([{"wallMs": 200}] * 3, [], 1),
        ([{"isError": True, "resultBytes": 9}] * 3, [], 1),
        ([{"tool": "renamed"}], [], 1),
    ],
)
def test_compare_profiles(compare, head, options, status):
    assert compare(profile([{}] * 3), profile(head), *options) == status


def test_compare_reads_a_plain_report_with_no_spans(compare):
    row = {
        "tool": "search",
        "calls": 2,
        "p50Ms": 5,
        "p95Ms": 6,
        "totalBytes": 800,
        "estTokens": 200,
    }
    plain = {**profile([]), "tools": [row]}
    assert compare(plain, profile([{}])) == 0
    assert compare(plain, profile([{"estTokens": 1000}])) == 1


def run_report(**lane):
    medians = {"medianTotalTokens": 3000, "medianTurns": 4, "medianWallClockMs": 400}
    return {"lanes": [{"lane": "tools", "successRate": 1, **medians, **lane}]}


@pytest.mark.parametrize(
    ("head", "status"),
    [
        (run_report(medianWallClockMs=700), 0),
        (run_report(medianTotalTokens=4000), 1),
        (run_report(medianTurns=5), 1),
        (run_report(successRate=0, medianTotalTokens=None), 1),
        (run_report(lane="dom"), 1),
        (run_report() | {"model": "another"}, 2),
        (run_report() | {"task": {"id": "another"}}, 2),
        (profile([{}]), 2),
    ],
)
def test_compare_run_reports(compare, head, status):
    assert compare(run_report() | {"model": "scripted", "task": {"id": "buy"}}, head) == status


@pytest.mark.parametrize(("answer", "status"), [(200, 0), (400, 2)])
def test_spans_reach_an_otlp_collector(grade, answer, status):
    received = {}

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received[self.path] = ExportTraceServiceRequest.FromString(body)
            self.send_response(answer)
            self.end_headers()

    content = profile([{"isError": True, "error": "refused"}]) | {"session": {"startedAt": 1e12}}
    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert grade(content, "--otlp", f"http://127.0.0.1:{server.server_port}")[0] == status
    call, session = received["/v1/traces"].resource_spans[0].scope_spans[0].spans
    assert (call.name, call.status.message) == ("execute_tool search", "refused")
    assert call.parent_span_id == session.span_id
    assert (call.start_time_unix_nano, call.end_time_unix_nano) == (10**18, 10**18 + 5_000_000)
