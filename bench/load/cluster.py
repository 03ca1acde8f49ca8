"""Redis, each site on several workers, and one nginx that gives each site a path prefix."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from demos.serving import ROOT, free_port, listening

SALON = "salon"
_SERVERS = {
    "starlette": ["uvicorn", "bench.load.shop:starlette", "--factory"],
    "flask": ["gunicorn", "bench.load.shop:flask()", "--preload"],
    "django-wsgi": ["gunicorn", "bench.load.shop:django_wsgi()", "--preload"],
    "django-asgi": ["uvicorn", "bench.load.shop:django_asgi", "--factory"],
    SALON: ["gunicorn", "demos.salon.wsgi:application"],
}
SHOPS = [name for name in _SERVERS if name != SALON]

_NGINX = """
daemon off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  {upstreams}
  server {{
    listen 127.0.0.1:{port};
    proxy_http_version 1.1;
    proxy_set_header Connection "";
    proxy_set_header Host $http_host;
    proxy_set_header X-Forwarded-Proto $scheme;
    {locations}
  }}
}}
"""
# Longer than nginx keeps an idle connection, so that no worker closes one as it is reused.
_KEEP_ALIVE = "75"


@dataclass(frozen=True)
class Cluster:
    url: str
    redis_url: str
    servers: dict[str, psutil.Process]

    def workers(self, site: str) -> list[psutil.Process]:
        """Oldest first."""
        found = []
        for child in sorted(self.servers[site].children(), key=psutil.Process.create_time):
            try:
                if child.memory_info().rss and "resource_tracker" not in " ".join(child.cmdline()):
                    found.append(child)
            except psutil.NoSuchProcess:
                continue
        return found


@contextmanager
def start_cluster(workers: int) -> Iterator[Cluster]:
    with ExitStack() as running:
        folder = running.enter_context(tempfile.TemporaryDirectory())
        port = free_port()
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        running.enter_context(listening(redis, port))
        redis_url = f"redis://127.0.0.1:{port}"
        env = {"LOAD_REDIS_URL": redis_url, "DEMO_REDIS_URL": redis_url}
        env |= {"SALON_DB": f"{folder}/salon.sqlite3", "DEMO_BENCH": "1"}
        migrate = [sys.executable, "-m", "demos.salon.manage", "migrate", "--verbosity=0"]
        subprocess.run(migrate, cwd=ROOT, env=os.environ | env, check=True)

        ports, servers = {}, {}
        for site in _SERVERS:
            port = ports[site] = free_port()
            process = running.enter_context(listening(_command(site, port, workers), port, env=env))
            servers[site] = psutil.Process(process.pid)

        port = free_port()
        Path(folder, "nginx.conf").write_text(_nginx_conf(port, ports))
        nginx = ["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        running.enter_context(listening(nginx, port))
        yield Cluster(f"http://127.0.0.1:{port}", redis_url, servers)


def _is_asgi(site: str) -> bool:
    return _SERVERS[site][0] == "uvicorn"


def _command(site: str, port: int, workers: int) -> list[str]:
    command = [sys.executable, "-m", *_SERVERS[site], "--workers", str(workers)]
    if _is_asgi(site):
        command += ["--port", str(port), "--root-path", f"/{site}", "--no-access-log"]
        # On a busy machine, uvicorn would take a worker that is slow to start for a hung one.
        return [*command, "--timeout-keep-alive", _KEEP_ALIVE, "--timeout-worker-healthcheck", "60"]
    command += ["--bind", f"127.0.0.1:{port}", "--env", f"SCRIPT_NAME=/{site}", "--threads", "8"]
    return [*command, "--keep-alive", _KEEP_ALIVE, "--graceful-timeout", "1"]


def _nginx_conf(port: int, ports: dict[str, int]) -> str:
    upstreams, locations = [], []
    for site, upstream in ports.items():
        upstreams.append(f"upstream {site} {{ server 127.0.0.1:{upstream}; keepalive 8; }}")
        # A trailing slash takes the prefix off: uvicorn puts it back, and gunicorn expects it.
        slash = "/" if _is_asgi(site) else ""
        locations.append(f"location /{site}/ {{ proxy_pass http://{site}{slash}; }}")
    return _NGINX.format(port=port, upstreams="\n".join(upstreams), locations="\n".join(locations))
