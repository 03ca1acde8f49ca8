"""A write that the browser sends again."""

from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def send(client, new_client, token, ref):
    """Post as the browser resends: the same key and the cookies of the first attempt."""
    cookie = "; ".join(f"{name}={value}" for name, value in client.cookies.items())

    def post(tool, url, arguments, **headers):
        headers = {**token, "Cookie": cookie, "Idempotency-Key": ref, **headers}
        return new_client().post(url, json=arguments, headers={**headers, "WebMCP": f"call {tool}"})

    return post


def test_a_repeat_gets_the_first_reply_and_its_cookies(send, site, ref):
    first, second = (send("add", "/basket", {"item": "pen", "ref": ref}) for _ in range(2))

    assert second.json() == first.json()
    assert dict(second.cookies) == dict(first.cookies) != {}
    assert site.runs(ref) == 1


def test_a_repeat_waits_for_the_first(send, site, ref):
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(send, "slow", "/slow", {"ref": ref}) for _ in range(3)]
        while not site.runs(ref):
            assert not any(call.done() for call in calls)
        site.observed(open=ref)

    assert [call.result().json()["reply"] for call in calls] == [{"result": {"run": 1}}] * 3
    assert site.runs(ref) == 1


def test_a_failure_is_not_run_again(send, site, ref):
    replies = [send("answer", "/answer", {"how": "crash", "ref": ref}).json() for _ in range(2)]

    assert [it["reply"]["error"] for it in replies] == ["server_error"] * 2
    assert site.runs(ref) == 1


def test_another_user_never_gets_the_reply(send, site, order):
    send("place_order", "/order", order)

    answer = send("place_order", "/order", order, Cookie="session=someone-else")

    assert answer.json()["reply"]["error"] == "outcome_unknown"
    assert "Bonn" not in answer.text
    assert site.runs(order["ref"]) == 1


def test_a_new_key_is_a_new_write(send, site, order):
    send("place_order", "/order", order)
    send("place_order", "/order", order, **{"Idempotency-Key": f"other-{order['ref']}"})
    assert site.runs(order["ref"]) == 2
