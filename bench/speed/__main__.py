"""Print each workload's times and targets. The exit status is 1 if a target is missed."""

import argparse
import gc
import json
import logging
import os
import platform
import sys
from pathlib import Path

from bench.speed.workloads import WORKLOADS, Outcome


def show(outcome: Outcome) -> None:
    print(f"\n{outcome.title}")
    for name, timing in outcome.timings.items():
        rows = f"{timing.rows:>8,} rows" if timing.rows else ""
        print(f"  {name:<32}{timing.median:>12,.1f} us{rows}")
    for name, value, limit in outcome.targets:
        print(f"  {'met ' if value <= limit else 'MISS'}  {name}: {value:.3f} (at most {limit})")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/speed", description=__doc__)
    parser.add_argument("--only", choices=WORKLOADS, action="append")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--out", type=Path, default=Path("out/speed.json"), help="every batch")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    # The imported libraries would make each full collection fall hard on one contender.
    gc.freeze()
    outcomes = []
    for name in args.only or WORKLOADS:
        for outcome in WORKLOADS[name](args.rounds):
            show(outcome)
            outcomes.append(outcome)
    machine = {
        "python": platform.python_version(),
        "cpu": platform.machine(),
        "cores": os.cpu_count(),
    }
    args.out.parent.mkdir(parents=True, exist_ok=True)
    args.out.write_text(json.dumps({"machine": machine, "workloads": outcomes}))
    return int(any(value > limit for it in outcomes for _, value, limit in it.targets))


sys.exit(main())
