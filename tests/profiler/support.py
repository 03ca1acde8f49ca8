import json
import subprocess
import sys

from tests.support.servers import ROOT

CANARY = "canary_7f3a"
BENCH = [sys.executable, "-m", "webmcp_surface.bench"]


def bench(*arguments):
    command = [*BENCH, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


def visit(page, url):
    page.goto(url)
    page.evaluate("__webmcpPerf.ready.then(() => {})")


def spans_of(page):
    return page.evaluate("__webmcpPerf.spans()")


def span(tool="search", seq=0, **fields):
    start, wall = seq * 1000, fields.get("wallMs", 5)
    times = {"invokedAt": start, "settledAt": start + wall, "wallMs": wall}
    return {"tool": tool, "seq": seq, **times, "resultBytes": 400, "estTokens": 100, **fields}


def profile(spans, **ledger):
    numbered = [span(**{**one, "seq": seq}) for seq, one in enumerate(spans)]
    return {"format": "webmcp-perf-report/1", "ledger": ledger, "tools": [], "spans": numbered}


def beacon(*spans, session="a"):
    message = {"format": "webmcp-perf-spans/1", "session": {"id": session}, "spans": spans}
    return json.dumps(message).encode()


def save(path, value):
    path.write_text(json.dumps(value), encoding="utf-8")
    return str(path)


def report_in(folder):
    return json.loads((folder / "report.json").read_text(encoding="utf-8"))


def kinds(report):
    return {(found["kind"], found["tool"], found["owner"]) for found in report["findings"]}
