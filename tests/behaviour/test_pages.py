"""The tag, the tool list and state, all read through the page's own URL."""

import re

import pytest

from webmcp_surface.testing import AgentClient


def test_the_tag_is_inert_and_the_same_for_every_visitor(new_client):
    member, stranger = new_client(), new_client()
    member.get("/login?user=member")

    page = stranger.get("/reviews")

    assert page.text == member.get("/reviews").text
    assert "set-cookie" not in page.headers
    assert "cookie" not in page.headers["vary"].lower()
    assert "WebMCP" in page.headers["vary"]
    assert page.text.count("</script>") == 2
    assert "<!--" not in page.text
    assert '<meta http-equiv="origin-trial" content="trial&#34;token">' in page.text


def test_a_description_survives_escaping(agent):
    assert agent.tools()["place_order"]["description"] == "Buy it. </script><!-- stays text."


def test_the_script_is_served_for_ever_under_its_hash(client):
    url = re.search(r'<script type="module" src="([^"]+)"', client.get("/").text)[1]

    script = client.get(url)

    assert script.headers["content-type"].startswith("text/javascript")
    assert "immutable" in script.headers["cache-control"]
    assert client.get(url.replace("loader", "runtime")).status_code == 200
    assert client.get(url.replace("loader.js", "..%2Fassets.py")).status_code == 404
    assert client.get("/_webmcp/older/loader.js").headers["cache-control"] == "no-store"


def test_state_joins_providers_the_context_and_published_slices(agent):
    assert agent.state() == {"basket": [], "heading": "Home", "motto": "Hello"}


def test_state_is_computed_only_for_an_agent(client, site):
    before = site.runs("motto")
    AgentClient(client).open("/")
    assert site.runs("motto") == before


def test_state_shows_what_the_person_did_and_leaves_their_messages(agent, client, token):
    client.post("/basket", data={"item": "pen"}, headers=token)

    assert agent.state()["basket"] == ["pen"]
    assert client.get("/", headers={"WebMCP": "page"}).json()["consumes"] is True
    assert client.get("/").text.count("<p>Added pen</p>") == 1
    assert "Added pen" not in client.get("/").text


def test_a_large_slice_is_cut_beside_whole_small_ones_and_can_be_continued(agent):
    state = agent.open("/shelf").state()

    assert state["basket"] == []
    assert state["shelf"][-1].missing == 400 - (len(state["shelf"]) - 1)
    assert [row["id"] for row in agent.whole(state)["shelf"]] == list(range(400))


def test_when_hides_a_tool_and_refuses_everyone(agent, client, token):
    assert "empty" not in agent.tools()
    forced = client.post("/empty", headers={**token, "WebMCP": "call empty"})
    assert forced.json()["reply"]["error"] == "forbidden"
    assert client.post("/empty", headers=token).status_code == 403

    agent.call("add", item="pen")
    assert agent.tools()["empty"]["annotations"] == {"consequentialHint": True}
    assert agent.call("empty") == {"result": None}
    assert "empty" not in agent.tools()


def test_an_async_iterator_is_read_to_its_end(agent):
    assert agent.open("/counting").state()["evens"] == list(range(0, 60, 2))


def test_when_hides_a_slice(agent):
    assert "secret" not in agent.state()
    assert agent.open("/login?user=member").state()["secret"] == "members only"


def test_boundaries_come_from_the_tag_alone(agent, client):
    assert not [name for name in agent.tools() if name.startswith("order_")]
    assert "order.number" not in agent.open("/?boundary=order&order_id=1").state()
    assert {"order_cancel", "order_note_delete"} <= set(agent.open("/orders/7").tools())
    assert "order_cancel" not in agent.open("/notes/7").tools()


@pytest.mark.parametrize(("page", "number"), [("/orders/7", 7), ("/latest", 42)])
def test_a_path_parameter_is_bound_by_the_url_or_the_tag(agent, page, number):
    agent.open(page)

    assert list(agent.tools()["order_cancel"]["inputSchema"]["properties"]) == ["reason"]
    assert agent.call("order_cancel", reason="late")["result"]["order_id"] == number
    assert agent.call("order_cancel", order_id=1)["error"] == "invalid_input"
    assert agent.state()["order.number"] == number


def test_a_folders_pk_is_not_taken_for_a_notes(agent):
    assert agent.open("/notes/3").call("order_note_delete") == {"result": {"pk": 3}}

    agent.open("/folders/3")
    assert agent.tools()["order_note_delete"]["inputSchema"]["required"] == ["pk"]
    assert agent.call("order_note_delete", pk=8) == {"result": {"pk": 8}}
    assert list(agent.call("order_note_delete", pk="../1")["problems"]) == ["pk"]


def test_untrusted_state_is_flagged_and_not_attached_to_a_trusted_tool(agent):
    assert "untrustedContentHint" not in agent.tools()["get_page_state"]["annotations"]
    agent.open("/reviews")

    assert agent.tools()["get_page_state"]["annotations"]["untrustedContentHint"]
    assert "public.reviews" not in agent.call("answer", how="elsewhere")["state"]
    assert "public.reviews" in agent.state()


def test_a_failing_provider_is_logged_and_does_not_spoil_a_write(agent, site):
    agent.open("/faulty")

    reply = agent.call("get_page_state")

    assert reply["error"] == "server_error"
    assert "canary" not in str(reply)
    assert "canary-provider" in site.observed()["logged"]
    assert not agent.call("answer", how="elsewhere").get("isError")


def test_a_page_can_opt_out_of_state_and_give_a_nonce(agent, client):
    agent.open("/once")

    assert agent.html.count(' nonce="n0nce"') == 2
    assert agent.call("get_page_state")["isError"]
    assert client.get("/once", headers={"WebMCP": "state"}).json()["reply"]["isError"]


def test_a_streamed_page_has_tools_and_state(agent):
    assert agent.open("/streamed").state()["heading"] == "Streamed"


def test_inject_adds_the_tag_with_its_boundaries_and_context(agent):
    agent.open("/plain")

    assert agent.html.endswith("</script></body></html>")
    assert "order_cancel" in agent.tools()
    assert agent.state()["heading"] == "Injected"


def test_a_url_with_no_tag_has_no_state(client):
    reply = client.get("/observed", headers={"WebMCP": "state"}).json()["reply"]
    assert "unavailable" in reply["message"]
