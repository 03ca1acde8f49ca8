"""Damaged files and beacons. A reader gives a result or refuses; any exception is a crash."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random

from bench.fuzz import damage
from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.profiling.budgets import read_budget
from webmcp_surface.bench.profiling.watch import Inbox
from webmcp_surface.bench.running.tasks import read_task

_TASKS = [
    json.loads(path.read_bytes()) for path in sorted(Path(__file__).parents[1].glob("tasks/*.json"))
]
_BUDGET = {"wallMs": 500, "registrationMs": 90, "tools": {"search": {"viewMs": 5, "wallMs": 9}}}
_SPAN = {"tool": "search", "seq": 0, "invokedAt": 10, "settledAt": 15, "wallMs": 5, "fetchMs": 3}
_SPAN |= {"resultBytes": 400, "estTokens": 100, "server": {"view": 1, "total": 2}, "error": None}
_BEACON = {
    "format": "webmcp-perf-spans/1",
    "session": {"id": "a"},
    "spans": [_SPAN, {**_SPAN, "seq": 1}],
}


def _read_file(reader: Callable[[Path], object], content: bytes) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.json")
        path.write_bytes(content)
        try:
            reader(path)
        except SetupError as error:
            # The message is for a terminal, so it must name the file and be printable.
            if path.name.encode() not in str(error).encode():
                raise
            return "refused"
    return "accepted"


def _task(random: Random) -> str:
    content = damage.as_json(random, random.choice(_TASKS))
    return _read_file(lambda path: read_task(path).as_json(), content)


def _budget(random: Random) -> str:
    return _read_file(lambda path: read_budget(path).of("search"), damage.as_json(random, _BUDGET))


def _beacon(random: Random) -> str:
    inbox = Inbox()
    inbox.receive(json.dumps(_BEACON).encode())
    spans = inbox.receive(damage.as_json(random, _BEACON))
    inbox.profile().model_dump_json()
    return "refused" if spans is None else "accepted"


KINDS: dict[str, tuple[Callable[[Random], str], int]] = {
    "task files": (_task, 5),
    "budget files": (_budget, 5),
    "beacons": (_beacon, 5),
}
