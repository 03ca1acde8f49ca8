"""What an agent gets from a call, for each thing that a view can return."""

import json

import pytest

from webmcp_surface.encoding import count_tokens, find_cursors


def tokens(reply):
    return count_tokens(json.dumps(reply, separators=(",", ":"), ensure_ascii=False))


def test_a_valid_call_runs_the_view_once(agent, site, order):
    assert agent.call("place_order", order) == {"result": {"city": "Bonn", "quantity": 1}}
    assert site.runs(order["ref"]) == 1


def test_invalid_input_names_each_path_and_never_reaches_the_view(agent, site, order):
    reply = agent.call("place_order", order, email="nope", address={"country": "FR"}, quantty=2)

    assert reply["error"] == "invalid_input"
    assert set(reply["problems"]) == {"email", "address.city", "address.country", "quantty"}
    assert reply["retry"].startswith("Nothing ran.")
    assert site.runs(order["ref"]) == 0


def test_tools_carry_their_hints(agent):
    tools = agent.tools()

    assert tools["place_order"]["annotations"] == {"consequentialHint": True}
    assert tools["place_order"]["title"] == "Order"
    assert tools["search"]["annotations"] == {"readOnlyHint": True, "untrustedContentHint": True}
    assert tools["answer"]["description"].endswith("Price: 2 EUR.")


def test_a_read_carries_nested_arguments_and_moves_the_tab_to_a_persons_url(agent, client):
    arguments = {"word": "[4] & 5", "ids": [4, 5], "near": {"city": "札幌", "country": "GB"}}

    reply = agent.call("search", arguments)

    assert reply["result"] == arguments
    assert agent.url == reply["url"]
    assert "Found [4] &amp; 5" in agent.html
    assert client.get(reply["url"]).text == agent.html


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("reply", {"result": {"n": 1}, "url": "/shelf"}),
        ("lazy reply", {"result": {"n": 1}, "url": "/shelf"}),
        ("text", {"result": "<b>plain</b>"}),
        ("nothing", {"result": None}),
        ("ok", {"result": "OK"}),
        ("fragment", {"result": None}),
        ("elsewhere", {"result": None, "url": "https://pay.example/checkout"}),
    ],
)
def test_what_a_view_returns(agent, how, expected):
    agent.state()
    assert agent.call("answer", how=how) == expected


@pytest.mark.parametrize("how", ["ok", "fragment"])
def test_html_that_is_no_page_never_replaces_the_tab(agent, how):
    agent.call("answer", how=how)
    assert "<h1>Home</h1>" in agent.html


def test_a_frameworks_json_response_is_budgeted_and_a_write_has_no_cursor(agent):
    reply = agent.call_raw("answer", {"how": "json"})

    rows = reply["result"]["rows"]["rows"]
    assert rows[-1] == f"+{400 - len(rows) + 1} more"
    assert 900 <= tokens(reply) <= 1000


def test_a_redirect_brings_only_the_changed_state_and_the_messages(agent, site):
    agent.state()

    reply = agent.call("add", item="pen")

    assert reply["state"] == {"basket": ["pen"]}
    if site.has_tokens:
        assert reply["messages"] == [{"level": "success", "text": "Added pen"}]
    assert "<p>Added pen</p>" in agent.html


def test_small_writes_do_not_repeat_a_large_slice(agent):
    agent.open("/shelf").state()

    replies = [agent.call("answer", how="elsewhere") for _ in range(10)]

    assert not any("state" in reply for reply in replies)


def test_a_page_rendered_by_post_keeps_its_tools_but_has_no_state(agent):
    agent.call("add", item="pen")

    assert agent.call("answer", how="html")["state"]["receipt"] == 42
    assert "Posted" in agent.html
    assert {"place_order", "empty"} <= set(agent.tools())
    assert "unavailable" in agent.call("get_page_state")["message"]


def test_a_second_redirect_is_reported_and_never_followed_off_the_site(agent):
    agent.state()
    reply = agent.call("answer", how="hop away")
    assert (reply["url"], agent.url) == ("https://pay.example/checkout", "/")

    reply = agent.call("answer", how="hop")
    assert (reply["url"], agent.url) == ("/shelf", "/shelf")
    assert "shelf" in reply["state"]


def test_a_one_time_link_is_fetched_once(agent, site, ref):
    agent.call("answer", how="one-time", ref=ref)

    assert "Use 1" in agent.html
    assert site.runs(f"once {ref}") == 1


def test_a_write_that_yields_runs_to_its_end(agent, site, ref):
    assert not agent.call("answer", how="generator", ref=ref).get("isError")
    assert site.runs(f"{ref} step") == 500


@pytest.mark.parametrize(
    ("how", "error"),
    [
        ("401", "login_required"),
        ("402", "payment_required"),
        ("403", "forbidden"),
        ("409", "refused"),
        ("413", "too_large"),
        ("429", "rate_limited"),
        ("503", "server_error"),
        ("missing", "not_found"),
        ("422", "invalid_input"),
        ("refusal", "refused"),
    ],
)
def test_an_error_from_the_view_never_claims_that_nothing_ran(agent, how, error):
    reply = agent.call("answer", how=how)

    assert (reply["isError"], reply["error"]) == (True, error)
    assert "Nothing ran" not in reply["retry"]


def test_errors_carry_what_the_agent_needs(agent):
    assert agent.call("answer", how="refusal")["message"] == "Not <b>today</b>."
    assert agent.call("answer", how="422")["message"] == "qty must be at least 1"
    assert agent.call("answer", how="402")["price"] == "2 EUR"
    assert agent.call("answer", how="429")["retryAfter"] == 7
    assert "message" not in agent.call("answer", how="503")


def test_an_exception_is_logged_and_its_text_stays_on_the_server(agent, site, ref):
    reply = agent.call("answer", how="crash", ref=ref)

    assert reply["error"] == "server_error"
    assert "may have run" in reply["retry"]
    assert "canary" not in str(reply)
    assert site.observed()["logged"].count(f"canary-{ref}") == 1


def test_an_object_goes_out_only_through_a_model(agent):
    assert agent.call("account") == {"result": {"name": "Test Buyer"}}
    reply = agent.call("answer", how="object")
    assert reply["error"] == "server_error"
    assert "canary" not in str(reply)


@pytest.mark.parametrize(("tool", "count"), [("items", 400), ("lazy_items", 60)])
def test_following_cursors_gives_each_item_once_even_from_another_page(agent, tool, count):
    reply = agent.call(tool)
    assert tokens(agent.call_raw(tool, {})) <= 200

    rows = agent.open("/reviews").whole(reply)["result"]

    assert [row["id"] for row in rows] == list(range(count))


def test_a_made_up_position_is_refused(agent, client):
    assert find_cursors(agent.call("items"))
    answer = client.get("/items", headers={"WebMCP": "call items", "WebMCP-More": "made-up"})
    assert list(answer.json()["reply"]["problems"]) == ["more"]
    assert list(agent.more("123")["problems"]) == ["more"]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused(client, token, site, order, chunked):
    body = json.dumps({**order, "email": "x" * 30_000}).encode()
    headers = {**token, "WebMCP": "call place_order", "Content-Type": "application/json"}

    answer = client.post("/order", content=iter([body]) if chunked else body, headers=headers)

    assert answer.json()["reply"]["error"] == "too_large"
    assert "20000" in answer.json()["reply"]["message"]
    assert site.runs(order["ref"]) == 0


def test_a_chunked_body_arrives_whole(client, token, order):
    body = json.dumps(order).encode()
    headers = {**token, "WebMCP": "call place_order", "Content-Type": "application/json"}

    answer = client.post("/order", content=iter([body[:9], body[9:]]), headers=headers)

    assert answer.json()["reply"] == {"result": {"city": "Bonn", "quantity": 1}}


def test_deep_nesting_is_refused(agent, order):
    nested = json.loads("[" * 200 + "]" * 200)
    assert agent.call("place_order", order, address=nested)["error"] == "too_large"
