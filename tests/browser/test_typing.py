"""What the person has entered is never discarded, and nothing else holds the tab back."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.support import (
    LIVE_CART,
    PLAIN_CART,
    events,
    navigation,
    record_events,
    wait_for_event,
)
from webmcp_surface.encoding import count_tokens

NOTE = "Out of date, to keep the person's unsaved typing."
ROWS = """<div id="rows" data-agent-live>{% for item in cart|reverse %}
  <form><input type="hidden" name="item" value="{{ item }}">{{ item }} <input name="note"></form>
{% endfor %}</div>"""
ENTRIES = {
    "text": ("<input>", lambda page: page.fill("input", "draft")),
    "textarea": ("<textarea></textarea>", lambda page: page.fill("textarea", "draft")),
    "checkbox": ("<form><input type=checkbox></form>", lambda page: page.check("input")),
    "select": (
        "<select><option>a<option>b</select>",
        lambda page: page.select_option("select", "b"),
    ),
    "editor": ("<h1 contenteditable></h1>", lambda page: page.fill("h1", "draft")),
    "shadow": (
        "<h1><template shadowrootmode=open><input></template></h1>",
        lambda page: page.fill("input", "draft"),
    ),
}


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_page_that_would_have_to_reload_stays_and_says_so(site, tab, entry):
    field, enter = ENTRIES[entry]
    page = tab.open(site.page(PLAIN_CART + field)).page
    enter(page)
    assert tab.call("add", item="pen") == {"result": {"added": "pen"}, "tab": NOTE}
    expect(page.get_by_role("status")).to_have_text("This page is out of date.")


def test_the_note_fits_the_room_that_the_server_leaves():
    assert count_tokens("," + json.dumps({"tab": NOTE}, separators=",:")[1:-1]) <= 16


def test_untouched_and_already_sent_controls_hold_nothing_back(site, tab):
    fields = """<form><input type=range><input type=color value="#FFAA00"><input type=file>
      <input value="a&#10;b"><select><option disabled>Pick<option>a</select><input name=q></form>
      <input id=menu type=checkbox>"""
    page = tab.open(site.page(PLAIN_CART + fields)).page
    page.check("#menu")
    page.fill("[name=q]", "sent")
    page.evaluate("history.replaceState(null, '', '?q=sent')")
    with navigation(tab):
        assert "tab" not in tab.call("add", item="pen")


def test_typing_that_starts_after_the_result_still_stops_the_navigation(site, tab):
    page = tab.open(site.page(PLAIN_CART + "<input id=field>")).page
    record_events(tab)
    page.evaluate("""document.addEventListener("webmcp:result", () => {
      field.focus();
      document.execCommand("insertText", false, "draft");
    })""")
    tab.call("add", item="pen")
    wait_for_event(tab, "stale")
    assert page.input_value("input") == "draft"


def test_typing_outside_a_live_region_does_not_stop_its_update(site, tab):
    page = tab.open(site.page(LIVE_CART + '<input value="{{ cart|length }}">')).page
    page.fill("input", "draft")
    assert "tab" not in tab.call("add", item="pen")
    assert (page.inner_text("#cart"), page.input_value("input")) == ("pen", "draft")


def test_typing_stays_in_its_own_row_with_its_caret(site, tab):
    page = tab.open(site.page(ROWS)).page
    tab.call("add", item="pen")
    page.fill("[name=note]", "blue")
    page.keyboard.press("ArrowLeft")

    assert "tab" not in tab.call("add", item="ink")
    page.keyboard.type("X")

    rows = "[...document.forms].map((form) => [form.item.value, form.note.value])"
    assert page.evaluate(rows) == [["ink", ""], ["pen", "bluXe"]]


@pytest.mark.parametrize(
    "region",
    [
        "{% if not cart %}<input>{% endif %}",
        "{% for item in cart + ['old'] %}<p>{{ item }}<input></p>{% endfor %}",
        "<form action='/for/{{ cart|length }}'><input></form>",
    ],
    ids=["the field goes", "rows that nothing tells apart", "another record's form"],
)
def test_a_region_that_cannot_keep_the_typing_is_left_as_it_is(site, tab, region):
    page = tab.open(site.page(f'{LIVE_CART}<div id="r" data-agent-live>{region}</div>')).page
    page.fill("input", "draft")
    before = page.inner_html("#r")
    assert tab.call("add", item="pen")["tab"] == NOTE
    assert (page.inner_html("#r"), page.input_value("input")) == (before, "draft")
    assert page.inner_text("#cart") == "pen"


def test_a_redirect_is_not_followed_over_typing_but_the_agent_gets_its_url(site, tab):
    site.page("Thanks", "thanks")
    page = tab.open(site.page("<input>")).page
    page.fill("input", "draft")
    record_events(tab)
    reply = tab.call("add", item="pen", then="/thanks")
    assert (reply["url"], reply["tab"]) == ("/thanks", NOTE)
    assert events(tab, "stale")[0]["url"] == f"{site.url}/thanks"


def test_an_update_gives_exactly_the_rendered_markup(site, tab):
    """Over seeded random trees: reordered, retagged, with and without ids."""
    page = tab.open(site.page("")).page
    faults = page.evaluate("""async () => {
      const loader = document.querySelector("[src$='loader.js']").src;
      const {morph} = await import(new URL("morph.js", loader));
      let seed = 1;
      const pick = (n) => (seed = (seed * 48271) % 2147483647) % n;
      const tree = (depth) => Array.from({length: pick(5)}, () => {
        const tag = ["div", "span", "section", "template"][pick(4)];
        const attribute = ["", ` id="i${pick(6)}"`, ` class="c${pick(2)}"`, ` @click="x"`][pick(4)];
        return depth && pick(4) ? `<${tag}${attribute}>${tree(depth - 1)}</${tag}>` : `t${pick(3)}`;
      }).join("");
      const faults = [];
      for (let round = 0; round < 300; round++) {
        const [from, to] = [0, 1].map(() =>
          Object.assign(document.createElement("div"), {innerHTML: tree(3)}));
        document.body.replaceChildren(from);
        const wanted = to.innerHTML;
        morph(from, to, new Map(), []);
        if (from.innerHTML !== wanted) faults.push([from.innerHTML, wanted]);
      }
      return faults.slice(0, 1);
    }""")
    assert faults == []
