"""Every test in this folder runs on each framework, with sync and async views, on a real server."""

import contextlib
import functools
import uuid

import httpx2
import pytest

from tests.support.servers import serve_asgi, serve_wsgi
from webmcp_surface.testing import AgentClient

APPS = "tests.behaviour.apps"
SERVERS = {
    "starlette": lambda env: serve_asgi(f"{APPS}.starlette_app:create_app", "--factory", env=env),
    "fastapi": lambda env: serve_asgi(f"{APPS}.fastapi_app:create_app", "--factory", env=env),
    "flask": lambda env: serve_wsgi(f"{APPS}.flask_app:create_app()", env=env),
    "django-wsgi": lambda env: serve_wsgi(f"{APPS}.django_app:wsgi", env=env),
    "django-asgi": lambda env: serve_asgi(f"{APPS}.django_app:asgi", env=env),
}
# On Django, the async half also covers the Jinja2 backend.
STYLES = {"sync": {}, "async": {"ASYNC_VIEWS": "1", "JINJA": "1"}}


class Site:
    def __init__(self, framework, url):
        self.framework = framework
        self.url = url
        self.has_tokens = framework.startswith(("flask", "django"))

    def observed(self, **query):
        return httpx2.get(f"{self.url}/observed", params=query, verify=False).json()

    def runs(self, ref):
        return self.observed()["runs"].get(ref, 0)


@pytest.fixture(scope="session")
def start_site():
    """Each server starts when first needed, and serves every module."""
    with contextlib.ExitStack() as servers:
        yield functools.cache(
            lambda name, style: Site(name, servers.enter_context(SERVERS[name](STYLES[style])))
        )


@pytest.fixture(params=[(name, style) for name in SERVERS for style in STYLES], ids="-".join)
def site(request, start_site):
    return start_site(*request.param)


@pytest.fixture
def new_client(site):
    clients = []

    def new():
        # Plain HTTP on loopback: loading certificates would take most of the suite's time.
        client = httpx2.Client(base_url=site.url, verify=False, timeout=60)
        # Uvicorn drops a connection after an exception, and httpx, unlike a browser, won't resend.
        client.headers["Connection"] = "close"
        client.headers["Accept"] = "text/html,*/*;q=0.8"
        clients.append(client)
        return client

    yield new
    for client in clients:
        client.close()


@pytest.fixture
def client(new_client):
    return new_client()


@pytest.fixture
def agent(client):
    return AgentClient(client).open("/")


@pytest.fixture
def token(client):
    """The headers that pass the framework's CSRF check for `client`."""
    return client.get("/order", headers={"WebMCP": "session"}).json()["session"]["headers"]


@pytest.fixture
def ref():
    return uuid.uuid4().hex


@pytest.fixture
def order(ref):
    return {"ref": ref, "email": "buyer@example.com", "address": {"city": "Bonn", "country": "DE"}}
