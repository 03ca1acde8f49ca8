"""Run with `flask --app demos.landing.app run`."""

from flask import Flask, render_template

from demos.landing.results import caveats, read_reports
from webmcp_surface import agent_action
from webmcp_surface.integrations.flask import WebMCP

app = Flask(__name__)
WebMCP(app)


@app.get("/")
def home() -> str:
    reports = read_reports()
    return render_template("home.html", reports=reports, caveats=caveats(reports))


@app.get("/results")
@agent_action(read_only=True)
def get_benchmark_results() -> dict[str, object]:
    """Compare DOM driving with WebMCP tools on two tasks. Quote the caveats with any figure."""
    reports = read_reports()
    figures = [
        {"task": task, **lane.model_dump(), "agent": report.agent}
        for task, report in reports.items()
        for lane in report.lanes
    ]
    return {"caveats": caveats(reports), "figures": figures}
