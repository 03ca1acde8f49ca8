"""What happens to the script's request before the app sees it, and after the app is done.

An integration calls `admit` as early as it can. If that gives no answer, it runs the app, passes
any response that is not ours to `conclusions.conclude`, and hands the final one to `remember`.
"""

import logging
import time
from functools import partial

from webmcp_surface.envelopes import envelope, failure
from webmcp_surface.errors import CallError, misdirected, too_large
from webmcp_surface.exchange import PEEKS, Answer, Exchange, Sender
from webmcp_surface.origins import refuse_cross_site
from webmcp_surface.replay import Record
from webmcp_surface.routes import leads_to

logger = logging.getLogger("webmcp_surface")

_LONGEST_KEY = 128
_NAMES_A_TOOL = frozenset({"call", "describe", "changes"})
_WAIT_SECONDS = 60
_POLL_SECONDS = 0.02


async def admit(exchange: Exchange, request_line: str, body_size: int) -> Answer | None:
    """Check a request that has the `WebMCP` header. An answer means that the app must not run."""
    surface, header = exchange.surface, exchange.header
    if surface.is_timed:
        exchange.timings = {"start": time.perf_counter()}
    verb, _, name = request_line.partition(" ")
    exchange.verb = verb or "unknown"
    try:
        refuse_cross_site(exchange)
        tool = exchange.tool = surface.tools.get(name) if verb in _NAMES_A_TOOL else None
        if body_size > surface.settings.max_request_bytes:
            raise too_large(surface.settings.max_request_bytes)
        if verb != "call" or tool is None:
            _check_read(exchange)
            return None
        if exchange.method != tool.method:
            raise CallError(f"This tool is called with {tool.method}.")
        if tool.action.read_only:
            return None
        key = header("idempotency-key")
        if key is None:
            return None
        if not 0 < len(key) <= _LONGEST_KEY:
            raise CallError(f"Idempotency-Key must be 1 to {_LONGEST_KEY} characters.")
        sender = (name, exchange.path(), header("cookie"), header("authorization"))
        store = surface.store
        if store.is_remote:
            record = await _claim_remotely(exchange, key, sender)
        else:
            record = store.claim(key, sender)
        if record is not None and (answer := await _first_answer(exchange, record, key, sender)):
            return answer
        exchange.replay_claim = key, sender
        return None
    except CallError as error:
        return failure(exchange, error)


def _check_read(exchange: Exchange) -> None:
    if exchange.verb in _NAMES_A_TOOL and exchange.tool is None:
        raise CallError("There is no such tool. Reload the page.", code="not_found")
    if exchange.method != "GET" or not (exchange.verb in PEEKS or exchange.verb == "session"):
        raise CallError("The server does not know this request. Reload the page.")
    if exchange.verb == "describe" and exchange.tool:
        if not exchange.tool.describes:
            raise CallError("This tool's schema is in the page.")
        exchange.tool.action.doorway.begin_description(exchange)


def answer_if_misdirected(exchange: Exchange) -> Answer | None:
    """Before dispatch: `/cart/checkout` may be another view's, though it fits `/cart/{sku}`."""
    tool = exchange.tool
    if tool is None or exchange.verb == "changes" or tool.known_path == exchange.path():
        return None
    view = exchange.routed_view()
    if view is None:
        return None
    if not leads_to(view, tool.action):
        return failure(exchange, misdirected())
    tool.known_path = exchange.path()
    return None


async def _first_answer(
    exchange: Exchange, record: Record | None, key: str, sender: Sender
) -> Answer | None:
    """Wait for the first attempt's answer. None if its record expired and the key is now ours."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while record is not None:
        if not record.is_own:
            # It may be the same person with new cookies, so running it again is not safe either.
            raise CallError("This call's key was already used.", code="outcome_unknown")
        if record.answer is not None:
            return record.answer
        if time.monotonic() > deadline:
            raise CallError("The first attempt has not finished.", code="outcome_unknown")
        await exchange.sleep(_POLL_SECONDS)
        record = await _claim_remotely(exchange, key, sender)
    return None


async def _claim_remotely(exchange: Exchange, key: str, sender: Sender) -> Record | None:
    try:
        return await exchange.offload(lambda: exchange.surface.store.claim(key, sender))
    except Exception as error:
        logger.exception("The replay store failed, so a write was not run.")
        # This may be a resent request whose first copy did run.
        retry = "Read the page state, then try once more."
        raise CallError(code="server_error", retry=retry) from error


async def remember(exchange: Exchange, answer: Answer | None) -> None:
    """Record a write's final answer. None says that the request ended without one."""
    if exchange.replay_claim is None:
        return
    (key, sender), exchange.replay_claim = exchange.replay_claim, None
    store = exchange.surface.store
    if answer is None:
        # The task may be cancelled, and can't wait for a thread.
        interrupted = CallError("The first attempt was interrupted.", code="outcome_unknown")
        _finish(exchange, key, sender, failure(exchange, interrupted))
    elif store.is_remote:
        await exchange.offload(partial(_finish, exchange, key, sender, answer))
    else:
        store.finish(key, sender, answer)


def _finish(exchange: Exchange, key: str, sender: Sender, answer: Answer) -> None:
    try:
        exchange.surface.store.finish(key, sender, answer)
    except Exception:
        logger.exception("The replay store failed after a write. Its reply is sent all the same.")


def session_answer(exchange: Exchange) -> Answer:
    """Answer a `session` request, from sync code that can see the session. No view runs."""
    headers, user = exchange.session()
    if custom := exchange.surface.settings.csrf_headers:
        headers = {**headers, **exchange.resolve(custom, exchange.request)}
    return envelope(exchange, 200, None, session={"headers": headers, "user": user})
