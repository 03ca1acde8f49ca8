"""Playwright MCP and Chrome DevTools MCP, as real clients over stdio, buy from the catalog."""

import json
import os
import re
import subprocess
from contextlib import contextmanager

import httpx2
import pytest

from demos.serving import ROOT, serve_demo
from tests.demos.test_catalog import ANSWER, BUYER, WANTED
from webmcp_surface.bench.chromium import launch_options

OFFLINE = ("UPDATE_CHECKS", "USAGE_STATISTICS", "CONFIG_DISCOVERY")


@pytest.fixture
def shop():
    with serve_demo("catalog") as url:
        yield url


@pytest.fixture(scope="module")
def chromium(playwright):
    options = launch_options()
    return options["executable_path"] or playwright.chromium.executable_path, options["args"]


@contextmanager
def mcp_server(program, *options, cwd):
    """Yield a function that calls one of the server's tools and gives its text."""
    env = os.environ | {f"CHROME_DEVTOOLS_MCP_NO_{name}": "1" for name in OFFLINE}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = [ROOT / "node_modules" / ".bin" / program, "--headless", "--isolated", *options]
    with subprocess.Popen(command, cwd=cwd, env=env, text=True, **pipes) as process:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

        def ask(method, **params):
            send(id=method, method=method, params=params)
            return next(it for it in map(json.loads, process.stdout) if it.get("id") == method)

        def call(tool, **arguments):
            result = ask("tools/call", name=tool, arguments=arguments)["result"]
            assert not result.get("isError"), result
            return "".join(part["text"] for part in result["content"])

        try:
            client = {"name": "test", "version": "1"}
            ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
            send(method="notifications/initialized")
            yield call
        finally:
            process.terminate()


def buy(shop, use):
    product_id = re.search(rf'"(\d+),{ANSWER},', use("search_products", WANTED))[1]
    use("add_to_cart", {"product_id": int(product_id)})
    assert '"order": 1' in use("place_order", BUYER)
    [order] = httpx2.get(f"{shop}/bench/check").json()["orders"]
    assert (order["email"], [item["name"] for item in order["items"]]) == (BUYER["email"], [ANSWER])


def test_playwright_mcp_completes_the_purchase(shop, chromium, tmp_path):
    path, flags = chromium
    config = {"browser": {"browserName": "chromium", "launchOptions": {"args": flags}}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    options = ["--no-sandbox", "--executable-path", path, "--config", "config.json"]
    with mcp_server("playwright-mcp", *options, cwd=tmp_path) as call:
        call("browser_navigate", url=shop)
        call("browser_wait_for", text="6 agent tools")
        assert "place_order" in call("browser_snapshot")
        buy(shop, lambda tool, arguments: call(f"webmcp_{tool}", **arguments))
        assert "Order confirmed" in call("browser_snapshot")


def test_chrome_devtools_mcp_completes_the_purchase(shop, chromium, tmp_path):
    path, flags = chromium
    options = ["--executablePath", path, "--categoryExperimentalWebmcp", "--no-usage-statistics"]
    options += ["--no-performance-crux", *(f"--chromeArg={it}" for it in [*flags, "--no-sandbox"])]
    with mcp_server("chrome-devtools-mcp", *options, cwd=tmp_path) as call:
        call("navigate_page", pageId=1, url=shop)
        call("wait_for", pageId=1, text=["6 agent tools"])
        assert "place_order" in call("list_webmcp_tools", pageId=1)
        buy(
            shop,
            lambda tool, it: call(
                "execute_webmcp_tool", pageId=1, toolName=tool, input=json.dumps(it)
            ),
        )
        assert "Order confirmed" in call("take_snapshot", pageId=1)
