"""Where something was declared, which tells apart the apps that one factory makes."""

import inspect
import os
from types import FrameType
from typing import Any

_STANDARD_LIBRARY = os.__file__.removesuffix("os.py")


class Site:
    """A module, or the calls of the app's own functions that were running, innermost first."""

    def __init__(self) -> None:
        frame = inspect.currentframe()
        while frame and _package(frame) == "webmcp_surface":
            frame = frame.f_back
        # Holding a frame keeps its identity from passing to the next call of an app factory.
        self._frames: list[FrameType] = []
        first = frame
        while first and frame and frame.f_code.co_flags & inspect.CO_NEWLOCALS:
            if _package(frame) != _package(first) and _is_library(frame):
                break
            self._frames.append(frame)
            frame = frame.f_back
        self.scopes = tuple(map(id, self._frames)) or (id(first and first.f_globals),)

    def local_names(self) -> dict[str, Any]:
        return dict(self._frames[0].f_locals) if self._frames else {}


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _is_library(frame: FrameType) -> bool:
    path = frame.f_code.co_filename
    return path.startswith((_STANDARD_LIBRARY, "<frozen")) or "-packages" in path
