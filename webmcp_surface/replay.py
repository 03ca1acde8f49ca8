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
        self._room = self._most_bytes = max_bytes // 2
        # Counting each record as at least this large bounds their number too.
        self._least_bytes = max_bytes // max_records
        self._running: dict[str, _Entry] = {}
        self._newer: dict[str, _Entry] = {}
        self._older: dict[str, _Entry] = {}
        self._renew_at = time.monotonic() + LIFETIME_SECONDS
        self._lock = threading.Lock()

    # These take no lock. `setdefault` is atomic, and an answer is stored before its claim goes.
    def claim(self, key: str, sender: Sender) -> Record | None:
        now, owner, running = time.monotonic(), hash(sender), self._running
        entry = (now + LIFETIME_SECONDS, owner, None)
        known: _Entry | None = running.setdefault(key, entry)
        if known is entry:
            known = self._newer.get(key) or self._older.get(key)
            if known is not None and known[0] > now:
                running.pop(key, None)
        return None if known is None or known[0] <= now else Record(known[1] == owner, known[2])

    def finish(self, key: str, sender: Sender, answer: Answer) -> None:
        now = time.monotonic()
        self._newer[key] = (now + LIFETIME_SECONDS, hash(sender), answer)
        self._running.pop(key, None)
        size = len(answer.body)
        self._room -= size if size > self._least_bytes else self._least_bytes
        if self._room <= 0 or now >= self._renew_at:
            self._renew(now)

    def _renew(self, now: float) -> None:
        with self._lock:
            if self._room <= 0 or now >= self._renew_at:
                self._room, self._renew_at = self._most_bytes, now + LIFETIME_SECONDS
                self._older, self._newer = self._newer, {}
                for key, (expiry, *_) in list(self._running.items()):
                    if expiry <= now:
                        self._running.pop(key, None)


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
