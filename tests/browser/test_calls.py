"""Arguments, order, cancellation, continuation, and answers that are not the SDK's."""

import re

import pytest

from tests.browser.support import (
    LIVE_CART,
    Pending,
    events,
    intercept,
    navigation,
    record_events,
    record_requests,
    wait_for_event,
)


@pytest.fixture
def shop(site, tab):
    return tab.open(site.page(LIVE_CART, tag="agent_surface('x')"))


def cursor_in(items):
    return re.search(r"more=(\S+)\)", items[-1])[1]


def test_path_arguments_arrive_as_they_were_given(shop):
    name = "a b?#%2F\\é..txt"
    assert shop.call("x_touch", folder="9007199254740993", name=name)["result"][1] == name
    assert shop.call("x_tree", where="a/b c/d")["result"] == "a/b c/d"


def test_a_path_argument_never_reaches_another_route(shop):
    requests = record_requests(shop)
    for name in (None, "", ".", "..", "../../delete", "a/b", True, ["a"]):
        assert list(shop.call("x_touch", folder=1, name=name)["problems"]) == ["name"]
    for folder in ("one", -1, 1.5, 2**53, "1\n"):
        assert list(shop.call("x_touch", folder=folder, name="a")["problems"]) == ["folder"]
    for where in ("/a", "a//b", "a/../../reviews", "a/."):
        assert shop.call("x_tree", where=where)["error"] == "invalid_input"
    assert not [it for it in requests if it.startswith("call")]


def test_writes_run_in_order_and_a_read_waits_for_them(site, shop):
    record_events(shop)
    with shop.page.expect_request("**/cart/add"):
        Pending(shop, "add", item="a", wait=True)
    requests = record_requests(shop)
    Pending(shop, "add", item="b")
    state = Pending(shop, "get_page_state")
    assert len(events(shop, "call")) == 3
    assert requests == []
    site.control("release")
    assert state.reply()["result"]["cart"] == ["a", "b"]
    assert [it["id"] for it in events(shop, "result")] == [1, 2, 3]


def test_reads_overlap_and_the_later_one_decides_the_page(site, tab):
    page = tab.open(site.page('<p id="q" data-agent-live>{{ q }}</p>', "search")).page
    held = []
    page.route("**/search?q=slow", lambda route: held.append(route))
    slow = Pending(tab, "search", q="slow")
    tab.call("search", q="quick")
    held[0].continue_()
    assert slow.reply()["result"] == []
    assert page.inner_text("#q") == "quick"


def test_a_cancelled_call_is_dropped_from_the_queue_or_aborted_on_the_wire(site, shop):
    record_events(shop)
    with shop.page.expect_request("**/cart/add"):
        running = Pending(shop, "add", item="a", wait=True)
    Pending(shop, "add", item="b").cancel()
    with shop.page.expect_event("requestfailed"):
        running.cancel()
    shop.page.wait_for_function("seen.filter(({name}) => name === 'result').length === 2")
    replies = [it["reply"] for it in events(shop, "result")]
    assert [it["error"] for it in replies] == ["outcome_unknown", "declined"]
    assert "add b" not in site.runs()


def test_a_result_event_carries_the_call_and_its_timing(shop):
    record_events(shop)
    reply = shop.call("x_numbers", below=2)
    result = wait_for_event(shop, "result")
    assert (result["tool"], result["input"], result["reply"]) == ("x_numbers", {"below": 2}, reply)
    assert {"id", "queueMs", "fetchMs", "serverTiming"} <= result.keys()


def test_an_interrupted_write_is_not_repeated_until_state_has_been_read(site, shop):
    def commit_and_cut(route):
        route.fetch()
        route.abort()

    shop.page.route("**/cart/add", commit_and_cut, times=1)
    lost = shop.call("add", item="secret", wait=False)
    assert (lost["error"], "get_page_state" in lost["retry"]) == ("outcome_unknown", True)
    assert "secret" not in shop.page.evaluate("JSON.stringify(sessionStorage)")

    with navigation(shop):
        shop.page.reload()
    again = shop.call("add", wait=False, item="secret")
    assert (again["error"], "get_page_state" in again["retry"]) == ("refused", True)
    assert "result" in shop.call("add", item="other")
    assert site.runs() == ["add secret", "add other"]

    assert shop.call("get_page_state")["result"]["cart"] == ["secret", "other"]
    assert "result" in shop.call("add", item="secret", wait=False)


FOREIGN = [
    (200, "server_error", "outcome_unknown"),
    (302, "login_required", "outcome_unknown"),
    (401, "login_required", "login_required"),
    (402, "payment_required", "payment_required"),
    (403, "forbidden", "forbidden"),
    (404, "not_found", "not_found"),
    (413, "too_large", "too_large"),
    (429, "rate_limited", "rate_limited"),
    (500, "server_error", "outcome_unknown"),
    (502, "unreachable", "outcome_unknown"),
]


def test_an_answer_from_something_else_is_an_error_with_honest_advice(shop):
    answer = {}
    for tool in ("x_numbers", "x_buy"):
        intercept(shop, f"call {tool}", lambda route: route.fulfill(**answer, body="<h1>Proxy"))
    for status, for_read, for_write in FOREIGN:
        headers = {302: {"Location": "/login"}, 429: {"Retry-After": "7"}}.get(status, {})
        answer.update(status=status, headers=headers)
        read, write = shop.call("x_numbers", below=1), shop.call("x_buy")
        assert (read["error"], write["error"]) == (for_read, for_write)
        assert "It may have run" in write["retry"]
        assert not re.search("Nothing ran|Proxy", str([read, write]))
        assert ("sign in" in write["retry"]) == (status in (302, 401))
        assert ("Wait 7 s" in write["retry"]) == (status == 429)
        assert write.get("price") == ("$2" if status == 402 else None)
        shop.call("get_page_state")
    assert "$2" in shop.tools()["x_buy"]["description"]


def test_a_login_page_is_never_taken_for_success(site, shop):
    site.page("Sign in", "login")
    assert shop.call("x_members")["error"] == "login_required"


def test_a_read_that_gets_no_answer_can_simply_be_repeated(shop):
    shop.page.route("**/x/numbers?*", lambda route: route.abort(), times=1)
    assert shop.call("x_numbers", below=1)["error"] == "unreachable"
    assert shop.call("x_numbers", below=1) == {"result": [0]}


@pytest.mark.parametrize("tool", ["x_numbers", "x_report"])
def test_cursors_return_each_item_once_and_survive_navigation(site, shop, tool):
    items = shop.call(tool, below=150)["result"]
    shop.open(site.page("Another page", "other"))
    parts = 1
    while isinstance(items[-1], str):
        items[-1:] = shop.call("get_page_state", more=cursor_in(items))["result"]
        parts += 1
    assert (items, parts > 2) == (list(range(150)), True)


def test_state_is_continued_on_the_page_that_gave_it(site, shop):
    shop.call("add", item="word " * 1500)
    cursor = re.search(r"more=(\S+?)\)", str(shop.call("get_page_state")))[1]
    shop.open(site.page("Another page", "other"))
    with shop.page.expect_request(f"{site.url}/"):
        assert "word word" in str(shop.call("get_page_state", more=cursor)["result"])


def test_cursors_work_where_storage_is_blocked(site, tab):
    tab.page.add_init_script("""for (const name of ["sessionStorage", "localStorage"])
      Object.defineProperty(window, name, {get() { throw new Error("Blocked"); }})""")
    items = tab.open(site.page("", tag="agent_surface('x')")).call("x_numbers", below=150)["result"]
    assert tab.call("get_page_state", more=cursor_in(items))["result"][0] == len(items) - 1


def test_only_the_newest_cursors_are_kept(shop):
    first = cursor_in(shop.call("x_numbers", below=100)["result"])
    shop.page.evaluate("""async () => {
      const tool = (await document.modelContext.getTools()).find(({name}) => name === "x_numbers");
      await Promise.all(Array.from({length: 200}, (_, n) =>
        document.modelContext.executeTool(tool, {below: 101 + n})));
    }""")
    assert list(shop.call("get_page_state", more=first)["problems"]) == ["more"]


def test_a_write_is_never_run_again_for_more(site, shop):
    assert re.fullmatch(r"\+\d+ more", shop.call("x_restock")["result"][-1])
    assert site.runs() == ["restock"]


def test_get_page_state_checks_its_own_arguments(shop):
    whole = shop.call("get_page_state")
    assert shop.call("get_page_state", more=None) == shop.call("get_page_state", more="") == whole
    for cursor in ("invented", "__proto__", 7, {}):
        assert list(shop.call("get_page_state", more=cursor)["problems"]) == ["more"]
    assert list(shop.call("get_page_state", mode="all")["problems"]) == ["mode"]
