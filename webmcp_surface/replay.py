"""The short-lived record of writes that keeps a resent request from running twice.

A key is claimed before anything of the app runs, and gets its answer once all of it has. A record
names its owner, and nobody else is given it.
"""

import json
import threading
import time
from abc import ABC, abstractmethod
from collections import OrderedDict
from typing import Any, NamedTuple

from webmcp_surface.errors import DeclarationError
from webmcp_surface.exchange import Answer

LIFETIME_SECONDS = 600


class Record(NamedTuple):
    owner: str
    # None while the first request is still running.
    answer: Answer | None


class ReplayStore(ABC):
    # Whether its methods wait on a network or a disk.
    is_remote = True

    @abstractmethod
    def claim(self, key: str, owner: str) -> Record | None:
        """Take a key, atomically. If it was already taken, return its record."""

    @abstractmethod
    def finish(self, key: str, owner: str, answer: Answer) -> None: ...


class MemoryStore(ReplayStore):
    """In this process. Past either bound, the oldest records go first."""

    is_remote = False

    def __init__(self, max_records: int = 10_000, max_bytes: int = 16_000_000) -> None:
        self._max_records = max_records
        self._max_bytes = max_bytes
        self._bytes = 0
        self._records: OrderedDict[str, tuple[float, str, Answer | None]] = OrderedDict()
        self._running: dict[str, tuple[float, str, None]] = {}
        self._lock = threading.Lock()

    def claim(self, key: str, owner: str) -> Record | None:
        now = time.monotonic()
        with self._lock:
            known = self._records.get(key) or self._running.get(key)
            if known is not None and known[0] > now:
                return Record(known[1], known[2])
            self._running[key] = (now + LIFETIME_SECONDS, owner, None)
            if len(self._running) > self._max_records:
                del self._running[next(iter(self._running))]
        return None

    def finish(self, key: str, owner: str, answer: Answer) -> None:
        now, records = time.monotonic(), self._records
        with self._lock:
            self._running.pop(key, None)
            if key in records:
                self._forget(key)
            records[key] = (now + LIFETIME_SECONDS, owner, answer)
            self._bytes += len(answer.body)
            while (oldest := next(iter(records))) is not key and (
                len(records) > self._max_records
                or self._bytes > self._max_bytes
                or records[oldest][0] <= now
            ):
                self._forget(oldest)

    def _forget(self, key: str) -> None:
        answer = self._records.pop(key)[2]
        self._bytes -= len(answer.body) if answer else 0


class SharedStore(ReplayStore):
    """In a server that all workers reach, which also expires the records."""

    @abstractmethod
    def add(self, key: str, value: bytes) -> bool: ...

    @abstractmethod
    def get(self, key: str) -> bytes | None: ...

    @abstractmethod
    def set(self, key: str, value: bytes) -> None: ...

    def claim(self, key: str, owner: str) -> Record | None:
        key = f"webmcp:{key}"
        if self.add(key, json.dumps([owner]).encode()):
            return None
        value = self.get(key)
        if value is None:
            raise ConnectionError("The replay store neither took the key nor holds it.")
        head, _, body = value.partition(b"\n")
        first_owner, *answered = json.loads(head)
        headers = [(name, text) for name, text in answered[1]] if answered else []
        return Record(first_owner, Answer(answered[0], headers, body) if answered else None)

    def finish(self, key: str, owner: str, answer: Answer) -> None:
        head = json.dumps([owner, answer.status, answer.headers]).encode()
        self.set(f"webmcp:{key}", b"%b\n%b" % (head, answer.body))


class RedisStore(SharedStore):
    def __init__(self, client: Any) -> None:
        self._client = client

    def add(self, key: str, value: bytes) -> bool:
        return bool(self._client.set(key, value, nx=True, ex=LIFETIME_SECONDS))

    def get(self, key: str) -> bytes | None:
        return self._client.execute_command("GET", key, NEVER_DECODE=True)  # type: ignore[no-any-return]

    def set(self, key: str, value: bytes) -> None:
        self._client.set(key, value, ex=LIFETIME_SECONDS)


def open_store(setting: object) -> ReplayStore:
    """The store for a `replay_store` setting."""
    if setting is None:
        return MemoryStore()
    if isinstance(setting, ReplayStore):
        return setting
    if isinstance(setting, str) and setting.startswith(("redis://", "rediss://", "unix://")):
        try:
            import redis
        except ImportError as error:
            raise DeclarationError("A Redis replay_store needs the `redis` extra.") from error
        return RedisStore(redis.Redis.from_url(setting, socket_timeout=5, socket_connect_timeout=5))
    if type(setting).__module__.startswith("redis.") and "asyncio" not in type(setting).__module__:
        return RedisStore(setting)
    raise DeclarationError(
        "replay_store must be a redis:// URL, a sync redis.Redis client or a ReplayStore; "
        f"it is a {type(setting).__name__}."
    )
