"""`bench run` against a loopback endpoint that behaves, and misbehaves, as providers do."""

import json
import re
import signal
import subprocess
import sys
import threading

import pytest

from tests.bench.site import TASK, refuses, says
from tests.support.servers import ROOT

BUY = ("buy", {"product_id": 41})
DONE = ("task_complete", {"summary": "Done"})
SUCCESS = [says(BUY), says(DONE)]


def click(name):
    def answer(request):
        ref = re.search(rf'"{name}".*?\[ref=(\w+)', request["messages"][-1]["content"])[1]
        return says(("click", {"ref": ref}))

    return answer


def results(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def test_only_a_verified_outcome_succeeds_and_failures_keep_their_spend(run):
    wrong_keyboard = [says(("buy", {"product_id": 57})), says(DONE)]
    page_only = [says(("pretend", {})), says(DONE)]
    never_completes = [says(BUY), says(content="All done!"), says(content="Really.")]
    answers = [*wrong_keyboard, says(DONE), *page_only, *never_completes, *SUCCESS]
    done = run("--runs", "5", answers=answers, maxTurns=3)

    assert done.status == 1
    reasons = ["successPattern", "successPattern", "0 items, not 1", "within 3 turns"]
    for failed, reason in zip(done.runs[:4], reasons, strict=True):
        assert reason in failed["failure"]
    assert [one["totalTokens"] for one in done.runs] == [220, 110, 220, 330, 220]
    [lane] = done.report["lanes"]
    assert (lane["successRate"], lane["successInterval"]) == (0.2, [0.036, 0.624])
    assert lane["spread"]["totalTokens"] == {"median": 220, "mean": 220, "min": 220, "max": 220}


def test_parallel_calls_run_in_order_and_stop_at_a_navigation(run, site):
    answers = [
        says(("restart", {}), ("buy", {"product_id": 57})),
        says(("shop_list", {}), BUY, DONE),
    ]
    done = run(answers=answers)
    assert done.status == 0
    assert site.orders == [{"name": "Cheap"}]
    moved, skipped = results(site.requests[-1])
    assert moved == "Restarting\nThe page is now /?again"
    assert skipped.startswith("Skipped")


def test_malformed_calls_are_answered_and_run_nothing(run, site):
    bad = [("buy", '{"product_id": 57'), ("buy", "[57]"), ("steal", {}), ("task_complete", "{")]
    done = run(answers=[says(*bad), says(("shop_list", ""), ("half", {})), *SUCCESS])
    assert (done.status, done.runs[0]["errors"]) == (0, 4)
    cut, listed, unknown, _, empty_input, half_an_emoji, _ = results(site.requests[-1])
    assert "not valid JSON" in cut
    assert "must be a JSON object" in listed
    assert "No tool steal" in unknown
    assert "Costly" in empty_input
    assert len(half_an_emoji) == 1


def test_a_models_refusal_is_its_answer(run, site):
    assert run(answers=[says(refusal="I can't order that."), *SUCCESS]).status == 0
    assert site.requests[1]["messages"][2]["content"] == "I can't order that."


def test_unknown_fields_are_replayed_and_only_given_options_are_sent(run, site):
    first = says(BUY, reasoning_content="Hm")
    message = first[1]["choices"][0]["message"]
    message["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "abc"}}
    options = ["--option", "reasoning_effort=low", "--option", 'route={"api_key": "other-secret"}']
    done = run(*options, answers=[first, says(DONE)])
    assert site.requests[1]["messages"][2] == message
    assert set(site.requests[1]) == {"model", "messages", "tools", "reasoning_effort", "route"}
    assert done.report["requestOptions"] == {
        "reasoning_effort": "low",
        "route": {"api_key": "[hidden]"},
    }


def test_missing_usage_is_unknown_and_cached_tokens_are_a_subset(run):
    base = {"prompt_tokens": 900, "completion_tokens": 10}
    cached = {**base, "prompt_tokens_details": {"cached_tokens": 600}}
    reasoned = {**base, "total_tokens": 1000, "prompt_tokens_details": None}
    answers = [
        says(BUY, usage=None),
        says(DONE),
        *(says(BUY, DONE, usage=u) for u in (cached, reasoned)),
    ]
    done = run("--runs", "3", answers=answers)
    counts = [(one["promptTokens"], one["cachedTokens"], one["totalTokens"]) for one in done.runs]
    assert counts == [(None, None, None), (900, 600, 910), (900, None, 1000)]
    assert done.runs[0]["countedTokens"] > 0
    assert done.runs[2]["transcript"][0]["usage"] == reasoned
    assert done.report["lanes"][0]["medianTotalTokens"] == 955
    assert "Tokens, estimated" in done.output


def test_throttling_is_waited_out_apart_from_wall_clock(run):
    busy = [
        refuses(429, "Slow", headers={"Retry-After": "1"}),
        refuses(503, "", headers={"Retry-After": "0"}),
    ]
    [only] = run(answers=[*busy, *SUCCESS]).runs
    assert (only["success"], only["turns"], only["providerRetries"]) == (True, 2, 2)
    assert only["providerWaitMs"] >= 1000
    assert only["wallClockMs"] == pytest.approx(only["modelMs"] + only["browserMs"], abs=1)


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([refuses(429, "Pay up", "insufficient_quota")], "quota is exhausted"),
        ([refuses(429, "Capped", "project_spend_limit_exceeded")], "quota is exhausted"),
        ([refuses(429, "Request too large for m", "rate_limit_exceeded")], "key's rate limit"),
        ([refuses(500, "Broken", headers={"x-should-retry": "false"})], "not to try again"),
        ([refuses(409, "Busy", headers={"retry-after-ms": "600000"})], "Gave up after 1"),
        ([refuses(400, "Bad key placeholder-key-0123")], "400"),
        ([refuses(500, "Down", headers={"Retry-After": "0"})] * 7, "Gave up after 7"),
        ([(200, "<h1>Welcome</h1>", {})], "no chat completion"),
    ],
)
def test_a_providers_refusal_stops_the_benchmark_and_fails_no_run(run, answers, cause):
    done = run("--runs", "3", answers=[says(BUY, DONE), says(BUY), *answers])
    assert done.status == 2
    assert cause in done.errors
    assert cause in done.report["stopped"]
    assert [one["success"] for one in done.runs] == [True]
    assert done.report["unfinishedRun"]["totalTokens"] == 110
    assert "placeholder-key" not in "".join([done.errors, done.output, *done.files.values()])


def test_outgrowing_the_context_is_the_lanes_own_failure(run):
    done = run(answers=[refuses(400, "Too long", "context_length_exceeded")])
    assert done.status == 1
    assert "context" in done.runs[0]["failure"]


def test_the_cap_stops_before_the_request_that_would_pass_it(run, site):
    costly = says(BUY, DONE, usage={"total_tokens": 990})
    done = run("--runs", "3", "--max-tokens-total", "1000", answers=[costly] * 3)
    assert (done.status, len(site.requests), done.report["tokensSpent"]) == (2, 1, 990)
    assert "--max-tokens-total" in done.errors


def test_lanes_alternate_and_a_successful_run_replays_as_a_script(run, site, tmp_path):
    dom, tools = [click("Buy Cheap"), says(DONE)], [says(("shop_list", {})), *SUCCESS]
    saved = tmp_path / "saved.json"
    options = ["--lane", "both", "--runs", "2", "--save-script", str(saved)]
    assert run(*options, answers=[*dom, *tools, *tools, *dom]).status == 0
    assert len({request["messages"][0]["content"] for request in site.requests}) == 1
    assert json.dumps(site.requests[1]["messages"]).count("Buy Costly") == 1
    assert "Dock" not in json.dumps(site.requests)

    page = site.pages["/"].replace("id: 41", "id: 99")
    site.pages["/"] = page.replace("<h1>", "<button>New</button><h1>")
    assert run(**json.loads(saved.read_text())).status == 0


def test_ctrl_c_keeps_finished_runs(site, tmp_path):
    reached = threading.Event()
    site.answers = [says(BUY, DONE), lambda _: reached.set() or says(("restart", {}))]
    site.answers += [says(("restart", {}))] * 100
    (tmp_path / "task.json").write_text(json.dumps({**TASK, "url": site.url, "maxTurns": 100}))
    command = [sys.executable, "-m", "webmcp_surface.bench", "run", tmp_path / "task.json"]
    command += [
        "--lane",
        "tools",
        "--model",
        "m",
        "--base-url",
        f"{site.url}/v1",
        "--out",
        tmp_path,
    ]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as process:
        assert reached.wait(120)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    report = json.loads((tmp_path / "report.json").read_text())
    assert (process.returncode, report["stopped"]) == (130, "Interrupted.")
    assert [one["success"] for one in report["lanes"][0]["runs"]] == [True]
