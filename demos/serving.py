"""Start the demos on loopback, each in a process of its own and on a throwaway database."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
APPS = {
    "catalog": ["demos.catalog.app:app"],
    "salon": ["demos.salon.wsgi:application", "--interface", "wsgi"],
    "landing": ["demos.landing.app:app", "--interface", "wsgi"],
}

Env = Mapping[str, str]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def listening(
    command: Sequence[str], port: int, *, env: Env | None = None, cwd: Path = ROOT
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a command for the length of the block, from when it accepts connections."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command, cwd=cwd, env={**os.environ, **(env or {})}, stdout=log, stderr=log
        )
        try:
            deadline = time.monotonic() + 90
            while not accepts(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command} did not start:\n{log.read()}")
                time.sleep(0.05)
            yield process
        finally:
            process.terminate()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


@contextmanager
def serve_demo(
    name: str, *options: str, port: int | None = None, env: Env | None = None, cwd: Path = ROOT
) -> Iterator[str]:
    """Serve one demo, and yield its URL. `options` go to uvicorn."""
    with tempfile.TemporaryDirectory() as folder:
        env = {f"{name.upper()}_DB": f"{folder}/{name}.sqlite3", "DEMO_BENCH": "1", **(env or {})}
        if name == "salon":
            migrate = [sys.executable, "-m", "demos.salon.manage", "migrate", "--verbosity=0"]
            subprocess.run([*migrate, "--skip-checks"], cwd=cwd, env=os.environ | env, check=True)
        port = port or free_port()
        command = [sys.executable, "-m", "uvicorn", *APPS[name], "--port", str(port), *options]
        with listening(command, port, env=env, cwd=cwd):
            yield f"http://127.0.0.1:{port}"


@contextmanager
def serve_demos(names: Iterable[str] = APPS, *, env: Env | None = None) -> Iterator[dict[str, str]]:
    """Serve demos on free ports, with their `/bench/` routes, and yield each one's URL by name."""
    with ExitStack() as servers:
        yield {name: servers.enter_context(serve_demo(name, env=env)) for name in names}
