"""The start of what `python -m bench.fuzz` sends. The readers have fuzz tests of their own."""

import re
import subprocess
import sys

from demos.serving import ROOT


def test_damaged_requests_give_no_crash_hang_or_500():
    command = [sys.executable, "-m", "bench.fuzz", "--requests-only", "--count", "1500"]

    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)

    assert run.returncode == 0, run.stdout + run.stderr
    # Of each kind, some get through and some are turned down.
    assert len(re.findall(r": \d+ accepted, .*\d+ refused\n", run.stdout)) == 6
