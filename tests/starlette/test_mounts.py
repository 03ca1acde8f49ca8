"""Actions and pages under routers, mounts and sub-applications."""

import subprocess
import sys

import pytest
from fastapi import APIRouter, FastAPI
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import PlainTextResponse
from starlette.routing import Host, Mount, Route, Router

from tests.starlette.support import (
    CROSS_SITE,
    agent_on,
    client_of,
    copying_scope,
    properties,
    publish,
)
from webmcp_surface import DeclarationError, agent_action


def starlette_routes(name="add"):
    @agent_action(name=name, description="Add.")
    def add(request, item: int, count: int):
        return [item, count]

    return [Route("/add/{item:int}", add, methods=["POST"])]


def fastapi_router(name="add"):
    router = APIRouter()

    @router.post("/add/{item}")
    @agent_action(name=name, description="Add.")
    def add(item: int, count: int):
        return [item, count]

    return router


def fastapi_app(name="add"):
    app = FastAPI()
    app.include_router(fastapi_router(name))
    return app


def starlette_app(name="add"):
    return Starlette(routes=starlette_routes(name))


ZIPPED = [Middleware(GZipMiddleware, minimum_size=1)]
MOUNTS = {
    "routes": lambda at: Mount(at, routes=starlette_routes()),
    "router": lambda at: Mount(at, Router(starlette_routes())),
    "nested": lambda at: Mount(at, routes=[Mount("", starlette_app())]),
    "sub-app": lambda at: Mount(at, Starlette(routes=starlette_routes(), middleware=ZIPPED)),
    "wrapped": lambda at: Mount(at, GZipMiddleware(starlette_app(), minimum_size=1)),
    "function": lambda at: Mount(at, starlette_app(), middleware=[Middleware(copying_scope)]),
    "fastapi": lambda at: Mount(at, fastapi_app()),
    "wrapped-fastapi": lambda at: Mount(at, GZipMiddleware(fastapi_app(), minimum_size=1)),
}


@pytest.mark.parametrize("parent", [Starlette, FastAPI])
@pytest.mark.parametrize("mount", MOUNTS)
def test_a_mounted_action_belongs_to_the_parent(parent, mount):
    app = parent()
    app.routes.append(MOUNTS[mount]("/shops/{shop}"))
    agent = agent_on(publish(app))
    assert list(properties(agent, "add")) == ["shop", "item", "count"]
    assert agent.call("add", shop="a b", item=1, count="2") == {"result": [1, 2]}
    assert list(agent.call("add", shop="a", item=1)["problems"]) == ["count"]
    assert agent.client.post("/shops/a/add/1?count=2").json() == [1, 2]
    assert agent.client.post("/shops/a/add/1?count=2", headers=CROSS_SITE).status_code == 403


def test_an_included_router_may_hold_plain_routes_and_a_mounted_one_operations():
    app = FastAPI()
    router = APIRouter()
    [route] = starlette_routes("plain")
    router.add_route(route.path, route.endpoint, methods=["POST"])
    router.websocket("/feed")(lambda: None)
    app.include_router(router, prefix="/included")
    app.mount("/mounted", fastapi_router())
    agent = agent_on(publish(app))
    assert agent.call("plain", item=1, count=2) == agent.call("add", item=1, count=2)
    assert agent.call("add", item=1, count=2) == {"result": [1, 2]}


@pytest.mark.parametrize("make", [starlette_app, fastapi_app])
@pytest.mark.parametrize("wrap", [lambda app: app, GZipMiddleware])
def test_a_sub_app_with_its_own_webmcp_keeps_its_own_tools(make, wrap):
    app = make("outer")
    app.mount("/sub", wrap(publish(make("inner"))))
    agent = agent_on(publish(app))
    assert list(agent.tools()) == ["outer", "get_page_state"]
    assert agent.call("outer", item=1, count=2) == {"result": [1, 2]}
    assert list(agent.open("/sub/").tools()) == ["inner", "get_page_state"]
    assert agent.call("inner", item=3, count=4) == {"result": [3, 4]}
    assert agent.state() == {}
    script = agent.html.partition('src="')[2].partition('"')[0]
    assert script.startswith("/sub/")
    assert agent.client.get(script).status_code == 200


@pytest.mark.parametrize("make", [starlette_app, fastapi_app])
@pytest.mark.parametrize(
    ("at", "other"), [("", lambda: publish(Starlette())), ("/add", lambda: PlainTextResponse(""))]
)
def test_a_route_before_another_apps_mount_stays_an_action(make, at, other):
    app = publish(make())
    app.mount(at, other())
    agent = agent_on(app)
    assert agent.call("add", item=1, count=2) == {"result": [1, 2]}
    assert agent.client.post("/add/1?count=2", headers=CROSS_SITE).status_code == 403


@pytest.mark.parametrize("make", [starlette_app, fastapi_app])
def test_a_root_path_is_kept(make):
    agent = agent_on(publish(make()), "/shop/", root_path="/shop")
    assert '"url":"/shop/add/{item}"' in agent.html
    assert agent.call("add", item=1, count=2) == {"result": [1, 2]}


@pytest.mark.filterwarnings("ignore:The `root_path` parameter is deprecated")
def test_fastapis_own_root_path_is_kept():
    app = FastAPI(root_path="/shop")
    app.include_router(fastapi_router())
    agent = agent_on(publish(app))
    assert '"url":"/shop/add/{item}"' in agent.html
    assert agent.call("add", item=1, count=2) == {"result": [1, 2]}
    stripped = agent.client.post("/add/1", json={"count": 2}, headers={"WebMCP": "call add"})
    assert stripped.json()["reply"] == {"result": [1, 2]}


def test_an_action_on_another_host_stops_the_start():
    app = publish(Starlette(routes=[Host("api.example.com", starlette_app())]))
    with pytest.raises(DeclarationError, match="Host route"), client_of(app):
        pass


def test_a_starlette_app_never_imports_fastapi():
    script = """
import sys
from starlette.applications import Starlette
from starlette.routing import Mount
from tests.starlette.support import agent_on, publish
assert agent_on(publish(Starlette(routes=[Mount("/sub", Starlette())]))).state() == {}
print("fastapi" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
