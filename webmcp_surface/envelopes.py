"""Replies within their budget, in the envelope that the page's script reads (docs/protocol.md).

Advice says that nothing ran only while the request has not entered the view.
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import SplitResult, unquote

from pydantic_core import to_json

from webmcp_surface.encoding import Encoded, count_tokens, encode_reply
from webmcp_surface.errors import CallError
from webmcp_surface.exchange import Answer, Exchange

NO_STORE = ("Cache-Control", "no-store, private")
HEADERS = (("Content-Type", "application/json"), NO_STORE, ("WebMCP", "reply"))

STATUS_OF = {
    "invalid_input": 422,
    "refused": 409,
    "login_required": 401,
    "forbidden": 403,
    "not_found": 404,
    "payment_required": 402,
    "rate_limited": 429,
    "too_large": 413,
    "server_error": 500,
    "outcome_unknown": 409,
}

_ADVICE = {
    "invalid_input": "Fix these and call again.",
    "refused": "Change the request, or tell the person.",
    "login_required": "Ask the person to sign in, then call again.",
    "forbidden": "Do not call again; tell the person.",
    "not_found": "Check the id, or read the page state.",
    "payment_required": "Ask the person to pay, then call again.",
    "rate_limited": "Wait, then call again.",
    "too_large": "Send less.",
    "server_error": "Try once more, then tell the person.",
    "outcome_unknown": "It may have run. Read the page state before calling again.",
}
_ADVICE_AFTER_A_WRITE = {
    "server_error": "Part of it may have run. Read the page state before calling again.",
    "login_required": "Ask the person to sign in. Read the page state before calling again.",
}

# Left free for the script's note that the tab is out of date.
_NOTE_TOKENS = 16
# Joining attached state to a reply can cost a token or two at the seam.
_SEAM_TOKENS = 4
MIN_ROOM = 40
_PHASES = (("validate", "route"), ("view", "validate"), ("encode", "view"))


def envelope(exchange: Exchange, status: int, reply: Encoded | None, **extra: Any) -> Answer:
    exchange.answered = True
    headers: tuple[tuple[str, str], ...] = HEADERS
    if reply is None:
        return Answer(status, headers, to_json(extra))
    if reply.cursors:
        extra["cursors"] = reply.cursors
    if exchange.timings is not None:
        # The profiler takes this count for an `o200k_base` one.
        if exchange.surface.settings.token_counter is count_tokens:
            extra["tokens"] = _tokens(exchange, reply)
        headers += (("Server-Timing", _server_timing(exchange.timings)),)
    rest = b"," + to_json(extra)[1:] if extra else b"}"
    return Answer(status, headers, b'{"reply":%b%b' % (reply.json, rest))


def success(
    exchange: Exchange,
    data: object,
    *,
    url: str | None = None,
    show: Mapping[str, str] | None = None,
    has_data: bool = True,
    state: Mapping[str, object] | None = None,
) -> Answer:
    reply = {"result": data}
    if url is not None:
        reply["url"] = url
    if state:
        reply["state"] = state
    if messages := exchange.messages():
        reply["messages"] = messages
    settings, origin = exchange.surface.settings, exchange.read_key
    budget = budget_of(exchange) - (_NOTE_TOKENS if show or origin is None else 0)
    position = None if origin is None else continuation(exchange)
    encoded = encode_reply(
        reply, budget, counter=settings.token_counter, origin=origin, position=position
    )
    if position is not None or (show is None and has_data):
        return envelope(exchange, 200, encoded)
    extra: dict[str, Any] = {"show": show} if show else {}
    if not has_data and settings.attach_state:
        room = budget - _tokens(exchange, encoded) - _SEAM_TOKENS
        if room >= MIN_ROOM:
            extra["room"] = room
    return envelope(exchange, 200, encoded, **extra)


def failure(exchange: Exchange, error: CallError, **extra: Any) -> Answer:
    reply: dict[str, object] = {"isError": True, "error": error.code}
    if message := str(error):
        reply["message"] = message
    reply.update(error.details)
    tool = exchange.tool
    if error.code == "payment_required" and tool and (price := tool.action.options.get("price")):
        reply["price"] = price
    if exchange.entered and (messages := exchange.messages()):
        reply.setdefault("messages", messages)
    reply["retry"] = error.retry or _advice(exchange, error.code)
    encoded = encode_reply(
        {key: value for key, value in reply.items() if value is not None},
        budget_of(exchange),
        counter=exchange.surface.settings.token_counter,
    )
    return envelope(exchange, STATUS_OF[error.code], encoded, **extra)


def _advice(exchange: Exchange, code: str) -> str:
    tool = exchange.tool
    if exchange.verb != "call" or code == "outcome_unknown":
        return _ADVICE[code]
    if not exchange.entered:
        return f"Nothing ran. {_ADVICE[code]}"
    is_write = tool is not None and not tool.action.read_only
    return (is_write and _ADVICE_AFTER_A_WRITE.get(code)) or _ADVICE[code]


def budget_of(exchange: Exchange) -> int:
    tool = exchange.tool
    return (tool and tool.action.budget) or exchange.surface.settings.budget


def _tokens(exchange: Exchange, reply: Encoded) -> int:
    return reply.tokens or exchange.surface.settings.token_counter(reply.json.decode())


def _server_timing(marks: Mapping[str, float]) -> str:
    marks = {**marks, "encode": time.perf_counter()}
    spans = [
        (name, marks[name] - marks[start]) for name, start in _PHASES if {name, start} <= {*marks}
    ]
    spans.append(("total", marks["encode"] - marks["start"]))
    return ", ".join(f"{name};dur={seconds * 1000:.3f}" for name, seconds in spans)


def continuation(exchange: Exchange) -> str | None:
    position = exchange.header("webmcp-more")
    return unquote(position) if position else None


def read_key(exchange: Exchange, body: bytes = b"") -> str:
    """Names a read, so that its cursors differ from another's."""
    return f"{exchange.verb} {exchange.path()} {exchange.own_query_string()} {body!r}"


def query_kinds(exchange: Exchange) -> str:
    return exchange.header("webmcp-kinds") or ""


def local_url(url: SplitResult) -> str:
    """An origin-relative URL that a browser can't take for another host's."""
    return url._replace(scheme="", netloc="", path="/" + url.path.lstrip("/\\")).geturl()
