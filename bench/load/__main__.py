"""Load gunicorn and uvicorn workers, with Redis, behind nginx, under path prefixes, on loopback."""

import argparse
import signal
import sys
from itertools import chain

from bench.load.cluster import SHOPS, start_cluster
from bench.load.trials import mixed_calls, race_for_a_slot

_EXAMPLES_SHOWN = 10


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench.load",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--calls", type=int, default=50_000, help="in all")
    parser.add_argument("--users", type=int, default=50, help="at once")
    parser.add_argument("--workers", type=int, default=3, help="for each site")
    parser.add_argument("--seconds", type=float, default=1200, help="fail if the calls take longer")
    parser.add_argument("--seed", type=int, default=0, help="for the mix of calls")
    args = parser.parse_args()
    if args.workers < 2 or not len(SHOPS) <= args.users <= args.calls:
        parser.error(f"it takes at least 2 workers, {len(SHOPS)} users and a call for each user")

    # Being terminated stops the servers too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    failed = False
    with start_cluster(args.workers) as cluster:
        race = race_for_a_slot(cluster, users=args.users)
        mix = mixed_calls(
            cluster, users=args.users, calls=args.calls, seconds=args.seconds, seed=args.seed
        )
        for check in chain(race, mix):
            failed |= not check.passed
            print("ok    " if check.passed else "FAILED", check.text, flush=True)
            for example in check.examples[:_EXAMPLES_SHOWN]:
                print(f"         {example}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
