"""Ctrl-C that leaves Playwright able to close the browser.

An exception raised inside Playwright's event loop kills the loop, and its next call then hangs.
So there the interrupt is only noted, and `raise_if_interrupted` raises it. A second one ends the
process at once.
"""

import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_noted = threading.Event()


@contextmanager
def deferred_interrupts() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, _on_interrupt)
    try:
        yield
        raise_if_interrupted()
    finally:
        signal.signal(signal.SIGINT, previous)


def raise_if_interrupted() -> None:
    if _noted.is_set():
        _noted.clear()
        raise KeyboardInterrupt


def _on_interrupt(_number: int, frame: FrameType | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _noted.set()
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    if not any(name.startswith("playwright.") for name in modules):
        raise_if_interrupted()
