"""Reset the server before a run, and judge the outcome without trusting the agent."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

from playwright.sync_api import BrowserContext
from playwright.sync_api import Error as PageError

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.files import parse_json
from webmcp_surface.bench.host import Host, first_line
from webmcp_surface.bench.running.conversation import RunFailed
from webmcp_surface.bench.running.tasks import COMPLETE, Check, Reset, Task


def reset_server(context: BrowserContext, reset: Reset, url: str) -> None:
    _request(context, reset.method, urljoin(url, reset.url), "reset step")


def require_verifiable(host: Host, task: Task, url: str) -> None:
    if host.search(task.success_pattern, host.text()) is not None:
        raise SetupError(
            f"The task {task.id} is unverifiable: its successPattern matches the page at load. "
            "Narrow the pattern, or give the task a reset step."
        )
    if task.check:
        _server_state(host, task.check, url)


def verify(host: Host, task: Task, url: str) -> None:
    """Raise `RunFailed` unless the page, and the server if it is asked, show the outcome."""
    if host.search(task.success_pattern, host.text()) is None:
        raise RunFailed(f"The agent called {COMPLETE}, but the page does not match successPattern.")
    if task.check:
        state = _server_state(host, task.check, url)
        if difference := next(_differences(state, task.check.expect, "answer"), None):
            raise RunFailed(f"The server-side check failed: {difference}.")


def _server_state(host: Host, check: Check, url: str) -> Any:
    body = _request(host.context, "GET", urljoin(url, check.url), "check")
    return parse_json(body, "The answer to the task's check")


def _request(context: BrowserContext, method: str, url: str, purpose: str) -> bytes:
    try:
        # A redirect is not followed, or a login page would pass for an answer.
        response = context.request.fetch(url, method=method, max_redirects=0)
    except PageError as error:
        raise SetupError(f"The task's {purpose} cannot reach {url}: {first_line(error)}") from None
    if not response.ok:
        raise SetupError(f"The task's {purpose}, {method} {url}, got HTTP {response.status}.")
    return response.body()


def _differences(actual: Any, expected: Any, path: str) -> Iterator[str]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            if key in actual:
                yield from _differences(actual[key], value, f"{path}.{key}")
            else:
                yield f"{path} has no {key!r}"
    elif isinstance(expected, list) and isinstance(actual, list):
        if len(actual) != len(expected):
            yield f"{path} has {len(actual)} items, not {len(expected)}"
        for index, (found, value) in enumerate(zip(actual, expected, strict=False)):
            yield from _differences(found, value, f"{path}.{index}")
    elif actual != expected or isinstance(actual, bool) != isinstance(expected, bool):
        # Escapes show what the eye misses, such as a no-break space.
        yield f"{path} is {json.dumps(actual):.200}, not {json.dumps(expected):.200}"
