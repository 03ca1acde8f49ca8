"""The record of writes: bounded, expiring, and shared through a real Redis."""

import time

import flask
import pytest
import redis

from tests.support.servers import free_port, serve_redis
from webmcp_surface import agent_action
from webmcp_surface.integrations.flask import WebMCP
from webmcp_surface.replay import LIFETIME_SECONDS, MemoryStore


@pytest.fixture(scope="module")
def redis_url():
    with serve_redis() as url:
        yield url


def worker(store, runs):
    """A function that posts a write with a given key, and returns the reply."""
    app = flask.Flask(__name__)
    WebMCP(app, replay_store=store, providers=[])

    @app.post("/write")
    @agent_action
    def write():
        """Write."""
        runs.append("größe")
        return runs

    def post(key):
        headers = {"WebMCP": "call write", "Idempotency-Key": key}
        return app.test_client().post("/write", json={}, headers=headers).json["reply"]

    return post


def test_workers_share_an_expiring_record_in_redis(redis_url):
    runs = []
    with redis.Redis.from_url(redis_url, decode_responses=True) as client:
        assert worker(client, runs)("key") == worker(client, runs)("key") == {"result": ["größe"]}
        assert 0 < client.ttl(*client.keys("webmcp:*")) <= LIFETIME_SECONDS


def test_a_write_does_not_run_while_the_store_is_down(caplog):
    runs = []

    reply = worker(f"redis://127.0.0.1:{free_port()}", runs)("key")

    assert (reply["error"], runs) == ("server_error", [])
    assert "replay store failed" in caplog.text


@pytest.mark.parametrize("bound", [{"max_records": 3}, {"max_bytes": 200}])
def test_memory_is_bounded_and_the_oldest_goes_first(bound):
    runs = []
    post = worker(MemoryStore(**bound), runs)
    for key in "abcdef":
        post(key)

    post("f")
    assert len(runs) == 6
    post("a")
    assert len(runs) == 7


def test_a_record_in_memory_expires(monkeypatch):
    runs = []
    post = worker(None, runs)
    post("key")
    later = time.monotonic() + LIFETIME_SECONDS + 1
    monkeypatch.setattr(time, "monotonic", lambda: later)

    post("key")
    post("key")

    assert len(runs) == 2


def test_a_malformed_key_is_refused():
    runs = []
    assert "Idempotency-Key" in worker(None, runs)("k" * 500)["message"]
    assert runs == []
