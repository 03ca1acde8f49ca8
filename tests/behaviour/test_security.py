"""Guards, cross-site requests and caches, with no setting to make them safe."""

import pytest

from webmcp_surface.testing import AgentClient


@pytest.mark.parametrize("where", ["above", "below", "group", "zone"])
def test_a_login_guard_stops_an_anonymous_call_wherever_it_stands(agent, client, site, ref, where):
    agent.open("/guards")

    assert agent.call(f"guard_{where}", ref=ref)["error"] == "login_required"
    assert site.runs(ref) == 0

    client.get("/login?user=member")
    assert agent.call(f"guard_{where}", ref=ref) == {"result": {"user": "member"}}


@pytest.mark.parametrize("page", ["/private", "/group/page", "/zone/page"])
def test_a_guarded_pages_state_needs_a_login(client, page):
    client.get("/login?user=member")
    agent = AgentClient(client).open(page)
    assert agent.state()["private"] == "canary-private"

    client.cookies.clear()

    assert agent.call("get_page_state")["error"] == "login_required"
    for read in ("tools", "page", "changes add"):
        assert list(client.get(page, headers={"WebMCP": read}).json()) == ["reply"]


@pytest.mark.parametrize(
    "sender",
    [
        {"Sec-Fetch-Site": "cross-site", "Origin": "https://elsewhere.example"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Origin": "https://partner.example.elsewhere.example"},
    ],
)
def test_another_site_cannot_write_or_read(client, token, site, ref, sender):
    arguments = {"how": "nothing", "ref": ref}
    call = {**token, **sender, "WebMCP": "call answer"}

    assert (
        client.post("/answer", json=arguments, headers=call).json()["reply"]["error"] == "forbidden"
    )
    assert client.post("/answer", data=arguments, headers={**token, **sender}).status_code == 403
    assert client.get("/", headers={**sender, "WebMCP": "state"}).status_code == 403
    assert client.get("/", headers={**sender, "WebMCP": "session"}).status_code == 403
    assert site.runs(ref) == 0


def test_the_site_itself_and_trusted_origins_pass(client, token, site):
    own = {**token, "Origin": site.url}
    partner = {
        "Sec-Fetch-Site": "cross-site",
        "Origin": "https://partner.example",
        "WebMCP": "state",
    }

    assert client.post("/answer", data={"how": "nothing"}, headers=own).status_code == 303
    assert client.get("/", headers=partner).status_code == 200


def test_the_frameworks_csrf_check_stays_on(client, site, order):
    envelope = client.post("/order", json=order, headers={"WebMCP": "call place_order"}).json()

    assert envelope.get("retry") == ("csrf" if site.has_tokens else None)
    assert site.runs(order["ref"]) == (0 if site.has_tokens else 1)


@pytest.mark.parametrize("method", ["GET", "HEAD"])
@pytest.mark.parametrize("kind", [None, "call answer", "state", "describe answer", "session", "?"])
def test_a_write_never_runs_on_a_safe_method(client, site, ref, method, kind):
    headers = {"WebMCP": kind} if kind else {}
    client.request(method, f"/answer?how=nothing&ref={ref}", headers=headers)
    assert site.runs(ref) == 0


def test_a_call_runs_no_view_but_its_own_tools(client, token, site, ref):
    for name in ("place_order", "unheard_of"):
        headers = {**token, "WebMCP": f"call {name}"}
        answer = client.post("/answer", json={"how": "nothing", "ref": ref}, headers=headers)
        assert answer.json()["reply"]["error"] == "not_found"
    assert site.runs(ref) == 0


def test_a_path_argument_cannot_lead_to_another_view(agent, site):
    agent.open("/notes/1")

    assert agent.call("order_note_label", label="urgent") == {"result": "urgent"}
    assert agent.call("order_note_label", label="purge")["error"] == "not_found"
    assert site.runs("purge") == 0


@pytest.mark.parametrize("kind", ["state", "tools", "page", "session", "call search", "call items"])
def test_no_cache_may_keep_a_reply(client, kind):
    url = "/" + kind.removeprefix("call ") if kind.startswith("call") else "/"
    answer = client.get(url, headers={"WebMCP": kind})

    assert answer.status_code == 200
    assert "no-store" in answer.headers["cache-control"]
    assert "server-timing" not in answer.headers
