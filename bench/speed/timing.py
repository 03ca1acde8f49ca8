"""Contenders take turns in short batches, so that a slow moment falls on all of them alike."""

import asyncio
import inspect
import json
import random
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from bench.speed.requests import Call
from webmcp_surface.encoding import decode_tables

_BATCH_SECONDS = 0.005
_LOOP = asyncio.new_event_loop()


class Timing(NamedTuple):
    """The microseconds a call of each batch, and the rows in the last reply."""

    batches: list[float]
    rows: int

    @property
    def median(self) -> float:
        return statistics.median(self.batches)


def race(
    contenders: Mapping[str, Callable[[], Call]], rounds: int, *, status: int = 200
) -> dict[str, Timing]:
    """Each contender is a function that prepares one new call. Preparing it is not timed."""
    sizes, rows = {}, {}
    for name, prepare in contenders.items():
        _batch([prepare() for _ in range(3)], status)
        micros, body = _batch([prepare() for _ in range(3)], status)
        sizes[name], rows[name] = max(1, int(_BATCH_SECONDS * 1e6 / micros)), _rows_in(body)
    batches: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name in random.sample(list(contenders), len(contenders)):
            calls = [contenders[name]() for _ in range(sizes[name])]
            batches[name].append(_batch(calls, status)[0])
    return {name: Timing(batches[name], rows[name]) for name in contenders}


def _batch(calls: list[Call], status: int) -> tuple[float, bytes]:
    async def in_turn() -> tuple[float, list[Any], float]:
        return time.process_time(), [await call() for call in calls], time.process_time()

    if inspect.iscoroutinefunction(calls[0]):
        start, results, end = _LOOP.run_until_complete(in_turn())
    else:
        start, results, end = time.process_time(), [call() for call in calls], time.process_time()
    for got, body in results:
        if got != status:
            raise RuntimeError(f"A timed call answered {got}, not {status}: {body[:300]!r}")
    return (end - start) * 1e6 / len(calls), results[-1][1]


def _rows_in(body: bytes) -> int:
    value = decode_tables(json.loads(body)) if body[:1] in (b"{", b"[") else None
    while isinstance(value, dict) and value:
        value = next(iter(value.values()))
    return sum(isinstance(row, dict) for row in value) if isinstance(value, list) else 0
