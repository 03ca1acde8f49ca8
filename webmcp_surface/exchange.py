"""One request, as the core sees it. Each integration subclasses `Exchange`, and only translates.

Steps that wait are written once, as coroutines. In sync code `Exchange.block` drives them, and
they never suspend; in async code they are awaited.
"""

from __future__ import annotations

import inspect
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl

if TYPE_CHECKING:
    from webmcp_surface.boundaries import Condition
    from webmcp_surface.forms.posters import Poster
    from webmcp_surface.forms.watching import Watch
    from webmcp_surface.reply import Reply
    from webmcp_surface.surface import Surface
    from webmcp_surface.tag import Page
    from webmcp_surface.tools import Tool

T = TypeVar("T")
Pairs = Sequence[tuple[str, str]]
Sender = tuple[str | None, ...]

CACHE_BUSTER = "_webmcp"
PEEKS = frozenset({"tools", "state", "changes", "page", "describe"})
MAX_RESPONSE_BYTES = 32_000_000


class Answer(NamedTuple):
    """A whole HTTP response, in no framework's terms."""

    status: int
    headers: Pairs
    body: bytes

    def header(self, name: str) -> str:
        for key, value in self.headers:
            if key.lower() == name:
                return value
        return ""


class Exchange(ABC):
    """What is known of the request, and what the core needs a framework to do."""

    request: Any
    surface: Surface

    # Python reads a class default slowly, so what every call uses is set in `__init__`.
    raised = False
    error_text = ""
    has_tag = False
    reply: Reply | None = None
    person_query: Callable[[], Pairs] | None = None
    form_watch: Watch | None = None
    page: Page | None = None
    context: Any = None
    published: Mapping[str, tuple[object, bool]] = {}
    # True where touching a lazy value on the event loop is an error, as with Django's querysets.
    encodes_in_thread = False

    def __init__(self, method: str) -> None:
        self.method = method
        self.blocking = False
        # What the page's script asked for (docs/protocol.md). Empty on a person's request.
        self.verb = ""
        self.tool: Tool | None = None
        self.replay_claim: tuple[str, Sender] | None = None
        self.timings: dict[str, float] | None = None
        # Its body, where that is read and measured before the app runs.
        self.prefetched: bytes | None = None
        # How far the request got.
        self.entered = self.answered = self.varies = False
        self.read_key: str | None = None

    @abstractmethod
    def header(self, name: str) -> str | None:
        """A request header, by its lower-case name."""

    @abstractmethod
    def prefix(self) -> str:
        """The path under which the app is mounted, unquoted and with no trailing slash."""

    @abstractmethod
    def path(self) -> str:
        """The request's whole path, unquoted."""

    @abstractmethod
    def query_string(self) -> str: ...

    @abstractmethod
    def path_params(self) -> Mapping[str, Any]: ...

    @abstractmethod
    def routed_view(self) -> Any:
        """The view that the request's URL leads to, or None."""

    @abstractmethod
    async def body(self, limit: int) -> bytes:
        """The request's body. Reading may stop anywhere past `limit` bytes."""

    @abstractmethod
    async def form(self) -> Pairs: ...

    @abstractmethod
    def respond(self, answer: Answer) -> Any:
        """The framework's response for an answer."""

    @abstractmethod
    def is_response(self, value: object) -> bool: ...

    @abstractmethod
    def to_thread(self, function: Callable[[], T]) -> Awaitable[T]: ...

    @abstractmethod
    def from_thread(self, function: Callable[[], Coroutine[Any, Any, T]]) -> T: ...

    @abstractmethod
    def poster(self) -> Poster:
        """The framework's side of form support, imported on first use."""

    def host(self) -> str:
        return self.header("host") or ""

    def view_request(self) -> tuple[Any, ...]:
        """The leading arguments of a view: the request, where the framework passes it."""
        return (self.request,)

    def enter_view(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Mapping[str, Any]:
        """Note that a decorated view was reached, and return its path parameters."""
        return kwargs

    def caller_keywords(self, kwargs: Mapping[str, Any]) -> Iterable[str]:
        """The keywords of a view's call that the framework did not supply."""
        return kwargs.keys() - self.path_params().keys() if kwargs else ()

    def with_encoded_body(self, response: Any, encode: Callable[[object, int], bytes]) -> Any:
        """For a framework that takes `(data, status)` as a response."""
        return response

    def explain(self, error: BaseException) -> str:
        """The text of one of the framework's HTTP errors, where it is meant for the visitor."""
        return ""

    def abort(self, response: Any) -> Any:
        """Leave the view with `response` in a way that rolls its transaction back."""
        return response

    def deliver(self, response: Any) -> Any:
        """Leave the view with an agent's reply in a way that no view cache stores."""
        return response

    def template_context(self) -> Mapping[str, Any]:
        """The variables of the template that rendered the page."""
        return self.context or {}

    def nonce(self) -> object:
        """The request's CSP nonce, where the framework or a known extension has one."""
        return None

    def messages(self) -> list[dict[str, str]]:
        """The flash messages that the action added: `level` and `text`."""
        return []

    def login_urls(self) -> Sequence[str]:
        """The framework's own login pages."""
        return ()

    def session(self) -> tuple[Mapping[str, str], str]:
        """The headers that pass the framework's CSRF check, and a fingerprint of the user."""
        return {}, ""

    def csrf_refused(self, status: int) -> bool:
        return False

    def end_peek(self) -> bool:
        """Undo what a page read did to the session, and say whether there was anything."""
        return False

    def query(self) -> Pairs:
        return parse_qsl(self.own_query_string(), keep_blank_values=True)

    def own_query_string(self) -> str:
        """Without the parameter that the script adds last to get past a cache."""
        return f"&{self.query_string()}".partition(f"&{CACHE_BUSTER}=")[0][1:]

    def mark(self, phase: str) -> None:
        """Close a phase of `Server-Timing`."""
        if self.timings is not None:
            self.timings[phase] = time.perf_counter()

    def block(self, steps: Coroutine[Any, Any, T]) -> T:
        """Run steps to their end in sync code."""
        outer, self.blocking = self.blocking, True
        try:
            steps.send(None)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        finally:
            self.blocking = outer
        raise RuntimeError("A step suspended in sync code.")

    async def offload(self, function: Callable[[], T]) -> T:
        """Call a sync function that may wait, off the event loop if there is one."""
        return function() if self.blocking else await self.to_thread(function)

    async def sleep(self, seconds: float) -> None:
        await self.offload(lambda: time.sleep(seconds))

    def resolve(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call the app's sync or async function, from sync code."""
        result = function(*args, **kwargs)
        if not inspect.isawaitable(result):
            return result

        async def wait() -> Any:
            return await result

        return self.from_thread(wait)

    def iterate(self, source: AsyncIterator[object]) -> Iterator[object]:
        """An async iterator's items, fetched in growing batches from sync code."""

        async def fetch(count: int) -> list[object]:
            if not self.has_event_loop():
                # This loop ends with the batch, and would close every generator that it started.
                sys.set_asyncgen_hooks(None, None)
            batch = []
            async for item in source:
                batch.append(item)
                if len(batch) == count:
                    break
            return batch

        count = 8
        while len(batch := self.resolve(fetch, count)) == count:
            yield from batch
            count = min(count * 2, 256)
        yield from batch

    def has_event_loop(self) -> bool:
        """Whether the server runs one. If not, each wait gets a loop of its own."""
        return False

    def allows(self, conditions: Sequence[Condition]) -> bool:
        return all(self.resolve(condition, self.request) for condition in conditions)


current: ContextVar[Exchange | None] = ContextVar("webmcp_exchange", default=None)
