"""Hundreds of writes, counted on the server, against lost results and cut connections."""

import asyncio
from collections import Counter
from contextlib import ExitStack

import pytest
from playwright.async_api import Error, async_playwright

from tests.browser.cutting_proxy import MOMENTS, cutting_proxy
from tests.browser.support import serve_site
from tests.support.servers import serve_redis
from webmcp_surface.bench.chromium import launch_options

TABS, PAIRS_EACH = 4, 50
# From at once to well after the tab has begun to leave, closest around that moment.
GAPS_MS = (0, 100, 230, 240, 245, 250, 255, 260, 270, 300)
READY = "window.__webmcpSurface?.tools().length > 0"


def in_browser(play):
    async def main():
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(**launch_options())
            return await play(await browser.new_context())

    return asyncio.run(main())


async def send_pairs(context, site, name):
    """Calls go through Playwright's own host, which loses a result when the document goes."""
    page, replies = await context.new_page(), {}

    async def add(item, then):
        try:
            replies[item] = await page.webmcp.call_tool("add", {"item": item, "then": then})
        except Error:
            replies[item] = None

    await page.goto(f"{site.url}/")
    for pair in range(PAIRS_EACH):
        await page.wait_for_function(READY)
        first, second = (f"{name}-{pair}-{which}" for which in "ab")
        if pair % 2:
            await asyncio.gather(add(first, f"/?{first}"), add(second, f"/?{second}"))
        else:
            await add(first, f"/?{first}")
            await asyncio.sleep(GAPS_MS[pair // 2 % len(GAPS_MS)] / 1000)
            await add(second, f"/?{second}")
        done = [item for item in replies if "result" in (replies[item] or {})]
        await page.wait_for_url(f"{site.url}/?{done[-1]}")
    return replies


def test_no_write_runs_without_its_result_over_200_navigating_pairs(site):
    site.page("Shop")
    tabs = in_browser(lambda it: asyncio.gather(*(send_pairs(it, site, n) for n in range(TABS))))

    replies = {item: reply for tab in tabs for item, reply in tab.items()}
    delivered = [f"add {item}" for item, reply in replies.items() if "result" in (reply or {})]
    assert len(replies) == 400
    assert sorted(site.runs()) == sorted(delivered)
    assert len(delivered) >= 300


@pytest.mark.parametrize("workers", [1, 4], ids=["one worker", "four with Redis"])
def test_no_write_runs_twice_over_200_with_connections_cut(tmp_path, workers):
    async def write(context):
        page = await context.new_page()
        await page.goto(proxy.url)
        await page.wait_for_function(READY)
        return [await page.webmcp.call_tool("add", {"item": str(n)}) for n in range(200)]

    with ExitStack() as stack:
        env = (
            {"FLASK_WEBMCP_REPLAY_STORE": stack.enter_context(serve_redis())} if workers > 1 else {}
        )
        site = stack.enter_context(
            serve_site(tmp_path, "--workers", str(workers), "--preload", **env)
        )
        proxy = stack.enter_context(cutting_proxy(site.client.base_url.port))
        site.page('<p id="live" data-agent-live></p>')
        replies = in_browser(write)
        runs = Counter(site.runs())

    assert set(runs.values()) == {1}
    for number, reply in enumerate(replies):
        if "result" in reply:
            assert (reply["result"], runs[f"add {number}"]) == ({"added": str(number)}, 1)
        else:
            assert reply["error"] == "outcome_unknown"
            assert "Nothing ran" not in reply["retry"]
    resent = sum(copies > 1 for copies in proxy.copies.values())
    assert (len(proxy.copies), resent > 20) == (200, True)
    assert all(proxy.cuts[moment] for moment in MOMENTS)
