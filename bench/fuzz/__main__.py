"""Send damaged input to Starlette, Flask, Django and the bench's readers, all in this process.

An input depends only on the seed and its number, so `--first N --count 1` sends it again.
"""

import argparse
import asyncio
import faulthandler
import logging
import sys
import time
import traceback
import warnings
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

from bench.fuzz import readers, requests
from bench.fuzz.apps import build_apps
from bench.fuzz.visitor import Visitor
from webmcp_surface import DeclarationWarning

_SHARES = {kind: share for kind, (_, share) in (requests.KINDS | readers.KINDS).items()}
_HANG_SECONDS = 60
# Where an app gives a 500 with or without the SDK, before any view. These are counted apart.
_FRAMEWORK_FAULTS = {
    # A number of over 4,300 digits in the path.
    ("starlette/convertors.py", "convert"): "crashed in Starlette's router",
    # A multipart field with no name.
    ("flask_wtf/csrf.py", "_get_csrf_token"): "crashed in Flask-WTF's CSRF check",
}


class _LoggedError(logging.Handler):
    """Flask and Django log an exception, and answer 500 without it."""

    error: BaseException | None = None

    def emit(self, record: logging.LogRecord) -> None:
        self.error = self.error or (record.exc_info[1] if record.exc_info else None)


async def fuzz(seed: int, numbers: range, kinds: list[str]) -> int:
    visitors = {name: Visitor(app) for name, app in build_apps().items()}
    for visitor in visitors.values():
        await visitor.arrive()
    logged = _LoggedError()
    logging.root.addHandler(logged)
    for logger in logging.root.manager.loggerDict:
        logging.getLogger(logger).handlers.clear()

    outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    causes: set[object] = set()
    slowest = (0.0, 0)
    for number in numbers:
        random = Random(f"{seed} {number}")
        [kind] = random.choices(list(_SHARES), list(_SHARES.values()))
        if kind not in kinds:
            continue
        # It prints every thread's stack and ends the process, even from inside compiled code.
        faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True)
        logged.error, sent, started = None, "", time.process_time()
        try:
            if kind in readers.KINDS:
                outcome = readers.KINDS[kind][0](random)
            else:
                name, visitor = random.choice(list(visitors.items()))
                request = requests.KINDS[kind][0](random, visitor.positions)
                sent = f" to {name}: {request!r:.700}"
                outcome = await visitor.outcome(request)
        except Exception as error:
            cause = logged.error or error
            frames = traceback.extract_tb(cause.__traceback__)
            module = "/".join(Path(frames[-1].filename).parts[-2:])
            outcome = _FRAMEWORK_FAULTS.get((module, frames[-1].name), "FAILED")
            place = (type(cause), module, frames[-1].lineno)
            if outcome == "FAILED" and place not in causes:
                causes.add(place)
                print(f"Input {number}, {kind}{sent}")
                print(*traceback.format_list(frames[-6:]), f"{cause!r:.300}\n", sep="", flush=True)
        outcomes[kind][outcome] += 1
        slowest = max(slowest, (time.process_time() - started, number))
    faulthandler.cancel_dump_traceback_later()

    for kind, tally in sorted(outcomes.items()):
        print(f"{kind}:", ", ".join(f"{count:,} {name}" for name, count in sorted(tally.items())))
    total = sum(outcomes.values(), Counter[str]())
    print(f"{total.total():,} inputs, {total['FAILED']:,} failed.")
    print(f"The slowest, number {slowest[1]}, took {slowest[0] * 1000:.0f} ms of CPU time.")
    return int(bool(causes))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.fuzz", description=__doc__)
    parser.add_argument("--count", type=int, default=100_000, help="default: 100,000")
    parser.add_argument("--first", type=int, default=0, help="the first input's number")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--requests-only", action="store_true", help="skip files and beacons")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", ".* is recursive", DeclarationWarning)
    kinds = list(requests.KINDS if args.requests_only else _SHARES)
    return asyncio.run(fuzz(args.seed, range(args.first, args.first + args.count), kinds))


if __name__ == "__main__":
    sys.exit(main())
