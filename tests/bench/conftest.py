import json
from types import SimpleNamespace

import pytest

from tests.bench.site import TASK, serve_site
from webmcp_surface.bench.__main__ import main


@pytest.fixture
def site():
    with serve_site() as running:
        yield running


@pytest.fixture
def run(site, tmp_path, capsys, monkeypatch):
    """Run the command on the site. With `answers`, the site's endpoint is the model."""
    monkeypatch.setenv("OPENAI_API_KEY", "placeholder-key-0123")

    def command(*options, answers=None, **task):
        path, out = tmp_path / "task.json", tmp_path / "out"
        path.write_text(json.dumps({**TASK, "url": site.url, **task}))
        if answers is not None:
            site.answers = list(answers)
            model = ("--model", "mock", "--base-url", f"{site.url}/v1")
            options = (*model, "--lane", "tools", "--runs", "1", *options)
        status = main(["run", str(path), "--out", str(out), *options])
        files = {file.suffix: file.read_text("utf-8") for file in out.glob("report.*")}
        report = json.loads(files.get(".json", '{"lanes": []}'))
        runs = [run for lane in report["lanes"] for run in lane["runs"]]
        output, errors = capsys.readouterr()
        return SimpleNamespace(
            status=status, report=report, runs=runs, files=files, output=output, errors=errors
        )

    return command
