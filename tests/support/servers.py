"""Real servers on loopback, each in a process of its own."""

import sys
from contextlib import contextmanager

from demos.serving import ROOT, free_port, listening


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
