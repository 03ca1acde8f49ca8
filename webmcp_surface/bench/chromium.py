"""Find a Chromium, and say how to start it."""

import os
import shutil
from typing import Any

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_QUIET = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
)


def find_chromium() -> str | None:
    """The browser in `WEBMCP_CHROMIUM`, else one on PATH. None leaves it to Playwright's own."""
    return os.environ.get("WEBMCP_CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)


def launch_options(*, native: bool = True) -> dict[str, Any]:
    """Keywords for Playwright's `chromium.launch`. `native` switches the browser's WebMCP on."""
    features = ["--enable-features=WebMCP"] if native else []
    return {"executable_path": find_chromium(), "channel": "chromium", "args": [*features, *_QUIET]}
