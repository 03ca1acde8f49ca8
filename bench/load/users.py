"""One user's agent. It knows the exact reply to each of its calls."""

import random
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import httpx2

from bench.load.shop import STOCK, WISHES, wishes_of
from webmcp_surface.testing import AgentClient

_NAME = re.compile(r"user-\d+")
_RESENT_SHARE = 0.2


class Fault(NamedTuple):
    """`is_cut` says that the proxy lost its connection to a worker, as when one is killed."""

    site: str
    started: float
    ended: float
    is_cut: bool
    text: str


class _Cut(Exception):
    pass


class _Wire(httpx2.HTTPTransport):
    """Sends some writes twice, as Chromium does on a cut connection, and reads every response."""

    def __init__(self, user: "User") -> None:
        # Plain HTTP on loopback, so no certificate is loaded.
        super().__init__(verify=False)
        self._user = user

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        response = self._send(request)
        if "Idempotency-Key" in request.headers and self._user.random.random() < _RESENT_SHARE:
            first, response = response, self._send(request)
            self._user.counts["resent writes"] += 1
            _expect(response.content, first.content)
        return response

    def _send(self, request: httpx2.Request) -> httpx2.Response:
        response = super().handle_request(request)
        self._user.counts["requests"] += 1
        if others := set(_NAME.findall(response.read().decode())) - {self._user.name}:
            self._user.leaks.append(f"{self._user.name} read {others} at {request.url}")
        if response.status_code == 502:
            raise _Cut(f"HTTP 502 at {request.url}")
        return response


class User:
    def __init__(self, number: int, url: str, site: str, seed: int) -> None:
        self.name = f"user-{number}"
        self.site = site
        self.random = random.Random(f"{seed} {number}")
        self.counts: Counter[str] = Counter()
        self.faults: list[Fault] = []
        self.leaks: list[str] = []
        self.seconds: list[float] = []
        # The reference of each acknowledged order, by its number.
        self.orders: dict[int, str] = {}
        self.client = httpx2.Client(base_url=url, transport=_Wire(self), timeout=120)
        self._agent = AgentClient(self.client).open(f"/{site}/enter/{self.name}")
        self._steps: dict[Callable[[], None], int] = {
            self._read_state: 20,
            self._read_rows: 20,
            self._follow_cursor: 5,
            self._read_order: 10,
            self._order: 25,
            self._move: 10,
            self._send_bad_input: 5,
            self._order_too_many: 5,
        }

    def take_step(self) -> None:
        [step] = self.random.choices(list(self._steps), list(self._steps.values()))
        started = time.monotonic()
        try:
            step()
        except Exception as error:
            is_cut = isinstance(error, _Cut | httpx2.RemoteProtocolError)
            text = f"{self.name}, {step.__name__}: {error!r:.400}"
            self.faults.append(Fault(self.site, started, time.monotonic(), is_cut, text))

    def _call(self, tool: str, **arguments: object) -> dict[str, Any]:
        self.counts["calls"] += 1
        started = time.perf_counter()
        reply = self._agent.call(tool, arguments)
        self.seconds.append(time.perf_counter() - started)
        return reply

    def _unique(self) -> str:
        return f"{self.counts['calls']} of {self.name}"

    def _read_state(self) -> None:
        _expect_in(self._call("get_page_state"), "result", {"user": self.name})

    def _read_rows(self) -> None:
        first = self.random.randint(1, 30)
        _expect(self._call("list_wishes", first=first), {"result": wishes_of(self.name)[:first]})

    def _follow_cursor(self) -> None:
        rows = self._call("list_wishes")["result"]
        while len(rows) < WISHES:
            rows += self._call("get_page_state", more=rows.pop().cursor)["result"]
        _expect(rows, wishes_of(self.name))

    def _read_order(self) -> None:
        if self.orders:
            number = self.random.choice(list(self.orders))
            _expect(
                self._call("get_order", number=number), {"result": {"ref": self.orders[number]}}
            )

    def _order(self) -> None:
        ref = self._unique()
        reply = self._call("place_order", ref=ref, quantity=self.random.randint(1, STOCK))
        _expect_in(reply, "result", {"user": self.name})
        self.orders[reply["result"]["number"]] = ref

    def _move(self) -> None:
        address = self._unique()
        _expect_in(self._call("set_address", address=address), "state", {"address": address})
        _expect(self._agent.url, f"/{self.site}/")

    def _send_bad_input(self) -> None:
        reply = self._call("place_order", ref=self._unique(), quantity=0)
        _expect([reply.get("error"), *reply.get("problems", ())], ["invalid_input", "quantity"])

    def _order_too_many(self) -> None:
        reply = self._call("place_order", ref=self._unique(), quantity=STOCK + 1)
        _expect(reply.get("message", reply), f"Only {STOCK} are left, {self.name}.")


def _expect(got: object, expected: object) -> None:
    if got != expected:
        raise ValueError(f"got {got!r:.200}, not {expected!r:.150}")


def _expect_in(reply: Mapping[str, Any], key: str, part: Mapping[str, object]) -> None:
    if not part.items() <= reply.get(key, {}).items():
        raise ValueError(f"got {reply!r:.200}, without {part}")
