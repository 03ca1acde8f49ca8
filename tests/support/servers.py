"""Real servers on loopback, each in a process of its own."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def listening(command, port, *, env=None, cwd=ROOT):
    """Run a command for the length of the block, from when it accepts connections."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            command, cwd=cwd, env={**os.environ, **(env or {})}, stdout=log, stderr=log
        )
        try:
            deadline = time.monotonic() + 90
            while not _accepts(port):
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


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serve_asgi(target, *options, env=None, cwd=ROOT):
    """Serve `module:app` with uvicorn, and yield its base URL."""
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", target, "--port", str(port), *options]
    with listening(command, port, env=env, cwd=cwd):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def serve_wsgi(target, *options, env=None, cwd=ROOT):
    """Serve `module:app` with gunicorn, and yield its base URL."""
    port = free_port()
    command = [sys.executable, "-m", "gunicorn", target, "--bind", f"127.0.0.1:{port}"]
    command += ["--threads", "8", "--graceful-timeout", "1", *options]
    with listening(command, port, env=env, cwd=cwd):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def serve_redis():
    """Start an empty redis-server, and yield its URL."""
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with listening(command, port):
        yield f"redis://127.0.0.1:{port}"
