"""What users install works by itself: in an empty environment, away from this checkout."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx2
import pytest

from demos.serving import ROOT, free_port, listening
from webmcp_surface.testing import AgentClient

UV = shutil.which("uv", path=Path(sys.executable).parent) or "uv"
FRAMEWORKS = ["django", "flask", "starlette"]
SCRIPTS = [path.relative_to(ROOT / "js").as_posix() for path in ROOT.glob("js/**/*.js")]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The work tree as it is now, committed."""
    folder = tmp_path_factory.mktemp("repository")
    run("git", "init", cwd=folder)
    run("git", f"--work-tree={ROOT}", "add", "--all", cwd=folder)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run("git", *author, "commit", "--no-gpg-sign", "--no-verify", "-m", "Test", cwd=folder)
    run("git", "checkout", ".", cwd=folder)
    return folder


def build(repository, folder, *options):
    run(UV, "build", "--python", sys.executable, "--out-dir", folder, *options, cwd=repository)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    return build(repository, tmp_path_factory.mktemp("dist"), "--wheel")


def test_the_wheel_holds_only_the_package(wheel):
    names = contents(wheel)

    assert {name.split("/")[0].split("-")[0] for name in names} == {"webmcp_surface"}
    assert {"webmcp_surface/py.typed", "webmcp_surface/bench/templates/run.html"} <= {*names}


def test_an_sdist_builds_the_same_wheel(repository, wheel, tmp_path):
    # With no option, uv builds the sdist, and the wheel from that.
    assert contents(build(repository, tmp_path)) == contents(wheel)


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_publishes_a_tool(source, framework, repository, wheel, tmp_path):
    url = wheel.as_uri() if source == "wheel" else f"git+{repository.as_uri()}"
    wanted = [f"webmcp-surface[{framework}] @ {url}", *["uvicorn"] * (framework == "starlette")]
    python = tmp_path / "env/bin/python"
    run(UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run(UV, "pip", "install", "--python", python, *wanted, cwd=tmp_path)
    installed = re.findall(r"[\w-]+", run(UV, "pip", "list", "--python", python, cwd=tmp_path))
    assert {*installed} & {*FRAMEWORKS, "playwright", "redis"} == {framework}

    app, port = shutil.copy(ROOT / f"tests/installed/on_{framework}.py", tmp_path), free_port()
    with (
        listening([python, "-I", app, str(port)], port, cwd=tmp_path),
        httpx2.Client(base_url=f"http://127.0.0.1:{port}", verify=False, timeout=60) as client,
    ):
        agent = AgentClient(client).open("/")
        folder = re.search(r'src="(.+)/loader.js"', agent.html)[1]
        served = {name: client.get(f"{folder}/{name}").content for name in SCRIPTS}

        assert served == {name: (repository / "js" / name).read_bytes() for name in SCRIPTS}
        assert agent.call("count_to", last=3) == {"result": [1, 2, 3]}
        # Cutting a reply takes the tokenizer, whose vocabulary must have come with the install.
        assert re.fullmatch(r"\+\d+ more", agent.call_raw("count_to", {"last": 900})["result"][-1])


def test_importing_the_core_imports_no_framework_and_not_the_bench():
    program = "import sys, webmcp_surface; print(*sys.modules)"
    unwanted = {*FRAMEWORKS, "fastapi", "jinja2", "playwright", "redis", "webmcp_surface.bench"}

    assert unwanted & {*run(sys.executable, "-c", program, cwd=ROOT).split()} == set()
