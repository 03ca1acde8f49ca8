"""The browser pass, which also holds `AgentClient` to what the page's script does."""

from webmcp_surface.testing import AgentClient


def play(agent, base, order):
    """Every reply of one visit, errors included."""
    agent.open(f"{base}/")
    seen = [agent.tools(), agent.call("get_page_state")]
    calls = [
        ("place_order", order),
        ("place_order", {**order, "email": "nope"}),
        ("add", {"item": "pen"}),
        ("add", {"item": "sold"}),
        ("empty", {}),
        ("search", {"word": "a b", "ids": [1, 2]}),
        ("answer", {"how": "402"}),
        ("answer", {"how": "crash"}),
        ("answer", {"how": "ok"}),
        ("answer", {"how": "hop away"}),
        ("answer", {"how": "hop"}),
        ("answer", {"how": "reply"}),
        ("get_page_state", {"more": "invented"}),
        ("get_page_state", {"mode": "all"}),
    ]
    seen += [agent.call(name, arguments) for name, arguments in calls]
    seen += [agent.whole(agent.call("items", start=380)), agent.whole(agent.state())]
    agent.open(f"{base}/folders/3")
    seen += [agent.call("order_note_delete", pk=pk) for pk in (4, "..", "x", None)]
    agent.open(f"{base}/guards")
    return seen + [agent.call(f"guard_{it}", ref=it) for it in ("above", "below", "group", "zone")]


def test_the_browser_and_the_client_get_the_same_replies(browser_agent, client, site, order):
    in_browser = play(browser_agent, site.url, order)

    assert in_browser == play(AgentClient(client), "", order)
    assert in_browser[2] == {"result": {"city": "Bonn", "quantity": 1}}
    assert [reply["error"] for reply in in_browser[-4:]] == ["login_required"] * 4
    assert site.runs(order["ref"]) == 2


def test_a_one_time_link_is_shown_from_its_only_fetch(browser_agent, site, ref):
    browser_agent.open(site.url).call("answer", how="one-time", ref=ref)

    assert browser_agent.page.inner_text("h1") == "Use 1"
    assert browser_agent.page.url == f"{site.url}/once?ref={ref}"
    assert site.runs(f"once {ref}") == 1
