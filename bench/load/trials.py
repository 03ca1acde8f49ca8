"""The two trials. Each yields checks, and any check that fails ends the program with status 1."""

import statistics
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import httpx2
from redis import Redis

from bench.load.cluster import SALON, SHOPS, Cluster
from bench.load.shop import orders_key
from bench.load.users import Fault, User
from webmcp_surface.testing import AgentClient

# Shares of the calls. Before the first, workers are still filling their thread pools and caches.
_WARM, _MIDWAY = 0.25, 0.5
_MOST_GROWTH_MB = 5
_FROZEN_SECONDS = 1


class Outage(NamedTuple):
    """From just before a worker was killed until it was gone."""

    started: float
    ended: float

    def explains(self, fault: Fault) -> bool:
        return fault.is_cut and fault.started <= self.ended and self.started <= fault.ended


class Check(NamedTuple):
    passed: bool
    text: str
    examples: Sequence[str] = ()


def mixed_calls(
    cluster: Cluster, *, users: int, calls: int, seconds: float, seed: int
) -> Iterator[Check]:
    crowd = [User(index, cluster.url, SHOPS[index % len(SHOPS)], seed) for index in range(users)]
    started = time.monotonic()
    done = threading.Event()

    def keep_calling(user: User) -> None:
        with closing(user.client):
            while not done.is_set():
                user.take_step()

    def wait_for(share: float) -> None:
        while sum(user.counts["calls"] for user in crowd) < calls * share:
            if time.monotonic() > started + seconds:
                return
            time.sleep(0.02)

    with ThreadPoolExecutor(users) as pool:
        try:
            running = pool.map(keep_calling, crowd)
            wait_for(_WARM)
            before = _memory(cluster)
            wait_for(_MIDWAY)
            kills = {site: _kill_a_worker(cluster, site) for site in SHOPS}
            wait_for(1)
        finally:
            done.set()
        list(running)
    yield _throughput(crowd, calls, time.monotonic() - started)
    yield _errors([fault for user in crowd for fault in user.faults], kills)
    leaks = [leak for user in crowd for leak in user.leaks]
    yield Check(not leaks, f"{len(leaks)} responses held another user's data", leaks)
    yield _orders(cluster, crowd)
    after = _memory(cluster)
    for site in SHOPS:
        yield _growth(site, before[site], after[site])


def _memory(cluster: Cluster) -> dict[str, dict[int, float]]:
    """Each worker's resident megabytes, by site and process id."""
    return {
        site: {worker.pid: worker.memory_info().rss / 1e6 for worker in cluster.workers(site)}
        for site in SHOPS
    }


def _kill_a_worker(cluster: Cluster, site: str) -> Outage:
    """The busiest one. It is frozen first, so that it dies with requests in hand."""
    worker = max(cluster.workers(site), key=lambda worker: worker.cpu_times().user)
    worker.suspend()
    time.sleep(_FROZEN_SECONDS)
    started = time.monotonic()
    worker.kill()
    worker.wait(60)
    return Outage(started, time.monotonic())


def _throughput(crowd: Sequence[User], calls: int, elapsed: float) -> Check:
    counts = sum((user.counts for user in crowd), Counter[str]())
    cuts = statistics.quantiles([one for user in crowd for one in user.seconds], n=100)
    return Check(
        counts["calls"] >= calls,
        f"{counts['calls']:,} calls ({counts['requests']:,} requests, {counts['resent writes']:,} "
        f"writes sent twice) from {len(crowd)} users in {elapsed:.0f} s; "
        f"a call took {cuts[49] * 1000:.0f} ms at p50 and {cuts[98] * 1000:.0f} ms at p99",
    )


def _errors(faults: Sequence[Fault], kills: dict[str, Outage]) -> Check:
    unexpected = [
        f"{fault.text}, {fault.ended - kills[fault.site].started:+.1f} s from the kill"
        for fault in faults
        if not kills[fault.site].explains(fault)
    ]
    cut = f"{len(faults) - len(unexpected)} calls were cut when {len(kills)} workers were killed"
    return Check(not unexpected, f"{len(unexpected)} unexpected errors; {cut}", unexpected)


def _orders(cluster: Cluster, crowd: Sequence[User]) -> Check:
    lost, doubled = [], []
    with Redis.from_url(cluster.redis_url, decode_responses=True) as redis:
        for user in crowd:
            stored: Any = redis.lrange(orders_key(user.name), 0, -1)
            numbered = dict(enumerate(stored, 1))
            lost += [ref for number, ref in user.orders.items() if numbered.get(number) != ref]
            doubled += [ref for ref, times in Counter(stored).items() if times > 1]
    acknowledged = sum(len(user.orders) for user in crowd)
    text = f"{acknowledged:,} orders acknowledged: {len(lost)} lost, {len(doubled)} placed twice"
    return Check(acknowledged > 0 and not lost and not doubled, text, lost + doubled)


def _growth(site: str, before: dict[int, float], after: dict[int, float]) -> Check:
    survivors = before.keys() & after.keys()
    is_flat = all(after[pid] - before[pid] <= _MOST_GROWTH_MB for pid in survivors)
    sizes = ", ".join(f"{before[pid]:.1f} to {after[pid]:.1f} MB" for pid in survivors)
    return Check(bool(survivors) and is_flat, f"{site} workers went from {sizes}")


def race_for_a_slot(cluster: Cluster, *, users: int) -> Iterator[Check]:
    start = threading.Barrier(users, timeout=120)

    def book(agent: AgentClient, name: str) -> str:
        start.wait()
        person = {"name": name, "email": "client@example.com"}
        reply = agent.call("book_appointment", service="haircut", slot=slot, **person)
        if not reply.get("isError"):
            return "booked"
        return (
            "told that it is taken" if list(reply.get("problems", ())) == ["slot"] else str(reply)
        )

    with ExitStack() as stack:
        clients = [
            stack.enter_context(httpx2.Client(base_url=cluster.url, verify=False, timeout=120))
            for _ in range(users)
        ]
        agents = [AgentClient(client).open(f"/{SALON}/") for client in clients]
        slot = agents[0].state()["free_times"][0]
        names = [f"Test Client {index}" for index in range(users)]
        outcomes = list(stack.enter_context(ThreadPoolExecutor(users)).map(book, agents, names))
        stored = clients[0].get(f"/{SALON}/bench/check").json()["bookings"]
    winners = [name for name, outcome in zip(names, outcomes, strict=True) if outcome == "booked"]
    tally = Counter(outcomes)
    yield Check(
        tally == Counter({"booked": 1, "told that it is taken": users - 1})
        and [booking["name"] for booking in stored] == winners,
        f"{users} agents raced for one salon slot: "
        f"{', '.join(f'{count} {outcome}' for outcome, count in tally.items())}; "
        f"{len(stored)} stored",
    )
