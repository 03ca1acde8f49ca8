"""What importing the SDK and loading its tokenizer cost a fresh worker."""

import os
import statistics
import subprocess
import sys

# What an app has imported by the time it reaches us.
_BEFORE = {
    "starlette": "import starlette.applications, starlette.templating",
    "flask": "import flask",
    "django": "import django.core.wsgi, django.shortcuts",
}
_PROBE = """
import resource, sys, time
{before}
from pydantic import BaseModel, Field
class Model(BaseModel): name: str = Field("")
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
memory, start = peak(), time.process_time()
import webmcp_surface.integrations.{framework}
seconds = time.process_time() - start
from webmcp_surface.encoding import count_tokens
count_tokens("Load the tokenizer, 1234 " * 200)
print(seconds * 1e3, (peak() - memory) / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
"""


def footprints(runs: int = 9) -> dict[str, tuple[float, float]]:
    """For each integration, the median milliseconds to import and megabytes of growth."""
    found = {}
    # With bytecode, as in any installed package.
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    for framework, before in _BEFORE.items():
        # A shell between us keeps the child from inheriting this process's peak memory.
        command = ["sh", "-c", '"$0" -c "$1"; :', sys.executable]
        command.append(_PROBE.format(before=before, framework=framework))
        samples = [
            map(float, subprocess.check_output(command, env=env).split()) for _ in range(runs)
        ]
        millis, megabytes = map(statistics.median, zip(*samples, strict=True))
        found[framework] = millis, megabytes
    return found
