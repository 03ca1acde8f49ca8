"""The tab shows what a person doing the same would see."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import (
    LIVE_CART,
    PLAIN_CART,
    Pending,
    events,
    intercept,
    navigation,
    record_events,
    record_requests,
)

FLASHES = "{% for text in get_flashed_messages() %}<b>{{ text }}</b>{% endfor %}"
SEARCH = """<form><input name="q" value="{{ q }}"></form>
<ul id="found" data-agent-live>{% for fruit in found %}<li>{{ fruit }}</li>{% endfor %}</ul>"""


def test_live_regions_change_before_the_result_and_keep_focus_and_scroll(site, tab):
    region = """<div id="r" data-agent-live class="n{{ cart|length }}">
      {% for item in cart %}<p>{{ item }}</p>{% endfor %}<details><summary>More</summary></details>
      <div id="box" style="height: 50px; overflow: auto"><p style="height: 999px"></p></div>
      <button>Go</button></div><div style="height: 5000px"></div>"""
    page = tab.open(site.page(region, head="<title>{{ cart|length }} items</title>")).page
    page.click("summary")
    page.focus("button")
    page.evaluate(
        "document.body.style.overflowAnchor = 'none'; box.scrollTop = 70; scrollTo(0, 900)"
    )
    record_events(tab)

    assert tab.call("add", item="pen") == {"result": {"added": "pen"}}

    names = [it["name"] for it in events(tab) if it["name"] != "tools"]
    assert names == ["call", "before-update", "updated", "result"]
    assert (page.inner_text("#r.n1 > p"), page.title()) == ("pen", "1 items")
    kept = (
        "[document.activeElement.tagName, scrollY, box.scrollTop, r.querySelector('details').open]"
    )
    assert page.evaluate(kept) == ["BUTTON", 900, 70, True]


def test_a_search_filters_sets_the_url_and_can_be_undone_with_back(site, tab):
    page = tab.open(site.page(SEARCH, "search")).page
    record_events(tab)

    assert tab.call("search", q="ap") == {"result": ["apple", "apricot"], "url": "/search?q=ap"}
    assert (page.url, page.input_value("input")) == (f"{site.url}/search?q=ap", "ap")
    assert page.locator("#found li").count() == 2
    assert tab.call("search", q="ap") == {"result": ["apple", "apricot"]}

    page.go_back()
    expect(page.locator("#found li")).to_have_count(3)
    assert page.input_value("input") == ""
    page.go_forward()
    expect(page.locator("#found li")).to_have_count(2)
    assert len(events(tab, "updated")) == 4


def test_without_marks_the_result_comes_first_and_then_a_reload(site, tab):
    tab.open(site.page(PLAIN_CART))
    with navigation(tab):
        assert tab.call("add", item="pen") == {"result": {"added": "pen"}}
    assert tab.page.inner_text("#cart") == "pen"


def test_a_redirect_is_reported_and_then_followed(site, tab):
    thanks = site.page("<h1>Thanks</h1>", "thanks", tag="agent_surface('x')")
    tab.open(site.page(PLAIN_CART))
    with navigation(tab):
        assert tab.call("add", item="pen", then="/thanks")["url"] == "/thanks"
    assert tab.page.url == thanks
    assert "x_numbers" in tab.tools()


def test_a_redirect_to_a_fragment_of_this_page_still_reloads(site, tab):
    tab.open(site.page(PLAIN_CART))
    with navigation(tab):
        tab.call("add", item="pen", then="/#cart")
    assert (tab.page.url, tab.page.inner_text("#cart")) == (f"{site.url}/#cart", "pen")


def test_calls_sent_together_navigate_once_to_the_last_destination(site, tab):
    site.page("One", "one")
    last = site.page("Two", "two")
    tab.open(site.page(PLAIN_CART))
    visited = []
    tab.page.on("framenavigated", lambda frame: visited.append(frame.url))
    calls = [Pending(tab, "add", item="a", then="/one", wait=True)]
    calls += [Pending(tab, "add", item="b", then="/two"), Pending(tab, "add", item="c")]
    with navigation(tab):
        site.control("release")
        assert calls[-1].reply() == {"result": {"added": "c"}}
    assert visited == [last]


@pytest.mark.parametrize(
    ("other", "in_place"),
    [
        (f'{LIVE_CART}<main id="main" data-agent-live>Thanks</main>', True),
        (f"{LIVE_CART}<main>Thanks</main>", False),
        (f'{LIVE_CART}<main id="main" data-agent-live>Thanks<script>1</script></main>', False),
        (f'{LIVE_CART}<main id="main" data-agent-live>Thanks</main><style>p{{}}</style>', False),
    ],
    ids=["same layout", "only the badge is shared", "a script to run", "styles of its own"],
)
def test_another_page_is_shown_in_place_only_if_nothing_would_be_missing(
    site, tab, other, in_place
):
    thanks = site.page(other, "thanks", tag="agent_surface('x')")
    page = tab.open(site.page(f'{LIVE_CART}<main id="main" data-agent-live>Shop</main>')).page
    record_events(tab)
    tab.call("add", item="pen", then="/thanks")
    expect(page.locator("main")).to_have_text("Thanks")
    assert (page.url, page.evaluate("'seen' in window")) == (thanks, in_place)
    assert "x_numbers" in tab.ready().tools()


def test_a_change_outside_the_live_regions_reloads(site, tab):
    tab.open(site.page(LIVE_CART + "<h1>{{ cart|length }} items</h1>"))
    with navigation(tab):
        tab.call("add", item="pen")
    assert tab.page.inner_text("h1") == "1 items"


def test_what_the_pages_own_script_shows_is_left_alone(site, tab):
    body = """<p id="clock" data-agent-keep></p>
      <div id="r" data-agent-live><p id="map" data-agent-keep></p>{{ cart|join }}</div>"""
    page = tab.open(site.page(body)).page
    page.evaluate("""() => {
      clock.textContent = map.textContent = "drawn";
      const banner = document.body.appendChild(document.createElement("div"));
      banner.textContent = "Cookies?";
      banner.style.position = "fixed";
    }""")
    site.page(body, head="<title>In place</title>")
    tab.call("add", item="pen")
    assert (page.title(), page.text_content("#r")) == ("In place", "drawnpen")


def test_a_view_with_no_data_reports_only_the_state_that_changed(site, tab):
    tab.open(site.page(LIVE_CART))
    assert tab.call("get_page_state") == {"result": {"cart": [], "user": "nobody"}}
    assert tab.call("add_quietly", item="pen")["state"] == {"cart": ["pen"]}


def test_changed_state_is_that_of_the_destination_and_within_budget(site, tab):
    site.page("Thanks", "thanks")
    tab.open(site.page("Shop"))
    tab.call("get_page_state")
    requested = []
    tab.page.on("request", lambda it: requested.append((it.headers.get("webmcp"), it.url)))
    with navigation(tab):
        reply = tab.call("add_quietly", item="pen " * 5000, message="Added.", then="/thanks")
    assert ("changes add_quietly", f"{site.url}/thanks") in requested
    assert (reply["url"], reply["messages"]) == (
        "/thanks",
        [{"level": "message", "text": "Added."}],
    )
    assert list(reply["state"]) == ["cart"]
    assert 500 < str(reply["state"]).count("pen") < 1000


def test_a_flash_in_a_live_region_is_shown_once(site, tab):
    page = tab.open(site.page(f'<div id="r" data-agent-live>{FLASHES}</div>')).page
    tab.call("add_quietly", item="pen", message="Added.")
    assert page.inner_text("#r") == "Added."
    page.reload()
    assert page.inner_text("#r") == ""


def test_a_flash_outside_the_live_regions_is_shown_by_a_reload(site, tab):
    tab.open(site.page(LIVE_CART + FLASHES))
    with navigation(tab):
        tab.call("add_quietly", item="pen", message="Added.")
    assert tab.page.inner_text("b") == "Added."


def test_state_shows_what_the_person_did_and_leaves_their_flash(site, tab):
    page = tab.open(site.page(FLASHES)).page
    page.evaluate("fetch('/by-hand/ink')")
    assert tab.call("get_page_state")["result"]["cart"] == ["ink"]
    page.reload()
    assert page.inner_text("b") == "You added ink."


@pytest.mark.parametrize("scheme", ["http://localhost:{port}/thanks", "javascript:void(0)"])
def test_the_tab_never_follows_to_another_origin(site, tab, scheme):
    elsewhere = scheme.format(port=site.client.base_url.port)
    tab.open(site.page(PLAIN_CART))
    with navigation(tab):
        assert tab.call("add", item="pen", then=elsewhere)["url"] == elsewhere
    assert (tab.page.url, tab.page.inner_text("#cart")) == (f"{site.url}/", "pen")


def test_a_failed_refresh_after_a_write_is_still_a_success(site, tab):
    tab.open(site.page(LIVE_CART))
    intercept(tab, "page", lambda route: route.abort())
    note = "Out of date: it could not be refreshed."
    assert tab.call("add", item="pen") == {"result": {"added": "pen"}, "tab": note}
    expect(tab.page.get_by_role("status")).to_have_text("This page is out of date.")


def test_a_refusal_leaves_the_page_alone(site, tab):
    tab.open(site.page(LIVE_CART))
    requests = record_requests(tab)
    assert tab.call("add", item="sold")["message"] == "Sold out."
    assert "page" not in requests


@pytest.mark.parametrize("start", ["shop", "checkout"])
def test_a_page_that_a_write_renders_is_shown_without_a_second_post(site, tab, start):
    site.page("<h1>Receipt</h1>", "receipt", head="<style>h1 { color: rgb(1, 2, 3) }</style>")
    page = tab.open(site.page("<p>Shop</p>", start)).page
    assert "isError" not in tab.call("checkout")
    assert page.inner_text("body") == "Receipt"
    expect(page.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    assert ("result" in tab.call("get_page_state")) == (start == "checkout")
    assert site.runs() == ["checkout"]


@pytest.mark.parametrize("state_url", [None, "/"])
def test_a_page_from_a_post_keeps_its_tools_and_is_never_reloaded(site, tab, state_url):
    form = """<form method="post" action="/done">
      <button name="csrf_token" value="{{ csrf_token() }}">Go</button></form>"""
    site.page(LIVE_CART + "Done", "done", tag=f"agent_surface(state_url={state_url!r})")
    page = tab.open(site.page(LIVE_CART + form)).page
    with navigation(tab):
        page.click("button")
    asked = []
    page.on("request", lambda request: asked.append(request.url))

    assert tab.call("add", item="pen")["tab"] == "Out of date: it could not be refreshed."
    state = tab.call("get_page_state")

    assert f"{site.url}/done" not in asked
    if state_url:
        assert (state["result"]["cart"], page.inner_text("#cart")) == (["pen"], "pen")
    else:
        assert "State is unavailable" in state["message"]


def test_a_page_that_opts_out_is_never_fetched(site, tab):
    tab.open(site.page(LIVE_CART, tag="agent_surface('my', state=False)"))
    requests = record_requests(tab)
    tab.call("add", item="pen")
    assert "State is unavailable" in tab.call("get_page_state")["message"]
    assert not {"page", "state", "tools"} & set(requests)


def test_once_the_tab_is_leaving_nothing_is_sent(site, tab):
    site.page("Thanks", "thanks")
    page = tab.open(site.page("Shop")).page
    page.evaluate("""async () => {
      const tool = (await document.modelContext.getTools()).find(({name}) => name === "add");
      document.addEventListener("webmcp:before-update", () => setTimeout(async () =>
        console.log(await document.modelContext.executeTool(tool, {item: "late"}))));
    }""")
    page.route("**/thanks", lambda _route: None)
    with page.expect_console_message(lambda it: "isError" in it.text) as message:
        tab.call("add", item="pen", then="/thanks")
    assert "Nothing ran. The page is loading; call again." in message.value.text
    assert site.runs() == ["add pen"]


def test_the_tab_takes_calls_again_after_a_destination_that_is_no_page(site, tab):
    page = tab.open(site.page("Shop")).page
    page.route("**/nothing", lambda route: route.fulfill(status=204))
    with page.expect_response("**/nothing"):
        tab.call("add", item="pen", then="/nothing")
    page.evaluate("{ const later = performance.now() + 10_000; performance.now = () => later; }")
    assert tab.call("get_page_state")["result"]["cart"] == ["pen"]
