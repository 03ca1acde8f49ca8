"""The short-lived record of writes that keeps a resent request from running twice.

A key is claimed before anything of the app runs, and gets its answer once all of it has. A record
names its owner, and nobody else is given it.
"""

import hashlib
import json
import threading
import time
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from webmcp_surface.errors import DeclarationError
from webmcp_surface.exchange import Answer, Sender

LIFETIME_SECONDS = 600

# When it expires, its owner, and its answer.
_Entry = tuple[float, int, Answer | None]


class Record(NamedTuple):
    is_own: bool
    # None while the first request is still running.
    answer: Answer | None


class ReplayStore(ABC):
    """`sender` tells one user's request from another's. It holds secrets, so keep only a hash."""

    # Whether its methods wait on a network or a disk.
    is_remote = True

    @abstractmethod
    def claim(self, key: str, sender: Sender) -> Record | None:
        """Take a key, atomically. If it was already taken, return its record."""

    @abstractmethod
    def finish(self, key: str, sender: Sender, answer: Answer) -> None: ...


class MemoryStore(ReplayStore):
    """In this process, in two generations. When the newer is full or old, the older is dropped."""

    def __init__(self, max_records: int = 10_000, max_bytes: int = 16_000_000) -> None:
        self.is_remote = False
        self._most_records = max_records // 2
        self._most_bytes = max_bytes // 2
        self._running: dict[str, _Entry] = {}
        self._newer: dict[str, _Entry] = {}
        self._older: dict[str, _Entry] = {}
        self._bytes = 0
        self._renew_at = time.monotonic() + LIFETIME_SECONDS
        self._lock = threading.Lock()

    def claim(self, key: str, sender: Sender) -> Record | None:
        now, owner, running = time.monotonic(), hash(sender), self._running
        with self._lock:
            known = running.get(key) or self._newer.get(key) or self._older.get(key)
            if known is not None and known[0] > now:
                return Record(known[1] == owner, known[2])
            running[key] = (now + LIFETIME_SECONDS, owner, None)
            if len(running) > self._most_records + 1:
                del running[next(iter(running))]
        return None

    def finish(self, key: str, sender: Sender, answer: Answer) -> None:
        now = time.monotonic()
        with self._lock:
            if (
                len(self._newer) >= self._most_records
                or self._bytes >= self._most_bytes
                or now >= self._renew_at
            ):
                self._older, self._newer, self._bytes = self._newer, {}, 0
                self._renew_at = now + LIFETIME_SECONDS
            self._running.pop(key, None)
            self._newer[key] = (now + LIFETIME_SECONDS, hash(sender), answer)
            self._bytes += len(answer.body)


class SharedStore(ReplayStore):
    """In a server that all workers reach, which also expires the records."""

    @abstractmethod
    def add(self, key: str, value: bytes) -> bool: ...

    @abstractmethod
    def get(self, key: str) -> bytes | None: ...

    @abstractmethod
    def set(self, key: str, value: bytes) -> None: ...

    def claim(self, key: str, sender: Sender) -> Record | None:
        key, owner = f"webmcp:{_digest(key)}", _digest(sender)
        if self.add(key, json.dumps([owner]).encode()):
            return None
        value = self.get(key)
        if value is None:
            raise ConnectionError("The replay store neither took the key nor holds it.")
        head, _, body = value.partition(b"\n")
        first_owner, *answered = json.loads(head)
        if not answered:
            return Record(first_owner == owner, None)
        status, headers = answered
        return Record(first_owner == owner, Answer(status, list(map(tuple, headers)), body))

    def finish(self, key: str, sender: Sender, answer: Answer) -> None:
        head = json.dumps([_digest(sender), answer.status, answer.headers]).encode()
        self.set(f"webmcp:{_digest(key)}", b"%b\n%b" % (head, answer.body))


def _digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=16).hexdigest()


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
