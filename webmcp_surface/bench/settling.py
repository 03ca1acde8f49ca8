"""The one rule for when a page has finished reacting. It knows nothing of who made the page.

A page has settled once its network, document and tool list have been still for `QUIET_MS`. One
that is never still, such as a page with a clock or a long poll, is taken as it is at a limit.
"""

import time
from collections.abc import Callable
from typing import Any

from playwright.sync_api import BrowserContext, Request

QUIET_MS = 300
PULSE_MS = 25
_RESTLESS_SECONDS = 2
_BUSY_SECONDS = 10
_AWAITED_REQUESTS = {"document", "fetch", "script", "stylesheet", "xhr"}


class Settler:
    def __init__(self, context: BrowserContext, pulse: Callable[[int], Any]) -> None:
        self._pulse = pulse
        self._pending: set[Request] = set()
        self._network_events = 0
        context.on("request", self._request_began)
        context.on("requestfinished", self._request_ended)
        context.on("requestfailed", self._request_ended)

    def wait(self) -> float:
        """Returns the milliseconds spent only on making sure, which are not the page's doing."""
        began = changed = worked = time.monotonic()
        seen = None
        while True:
            asked = time.monotonic()
            # The first pulse waits only for the work that the page is already doing.
            pulse = self._pulse(PULSE_MS if seen else 0)
            now = time.monotonic()
            current = (self._network_events, pulse["mark"])
            if self._pending or pulse["loading"]:
                changed = worked = now
            elif seen != current:
                changed = now
            seen = current
            # The pulse's timer runs after any that was due before `asked`, however slow the page.
            if asked - changed >= QUIET_MS / 1000:
                return (now - changed) * 1000
            if now - worked > _RESTLESS_SECONDS:
                return (now - worked) * 1000
            if now - began > _BUSY_SECONDS:
                self._pending.clear()
                return (now - began) * 1000

    def _request_began(self, request: Request) -> None:
        if request.resource_type in _AWAITED_REQUESTS:
            self._pending.add(request)
            self._network_events += 1

    def _request_ended(self, request: Request) -> None:
        if request in self._pending:
            self._pending.remove(request)
            self._network_events += 1
