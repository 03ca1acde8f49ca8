"""Start the demos and run both lanes on each task. Other options go on to `bench run`."""

import argparse
import sys
from pathlib import Path

from demos.serving import serve_demo
from webmcp_surface.bench.__main__ import main as run_command

TASKS = Path(__file__).with_name("tasks")


def main() -> int:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("--out", type=Path, default=Path("out"), help="gets a folder a task")
    parser.add_argument("--task", choices=("catalog", "salon"), help="run only this one")
    args, others = parser.parse_known_args()
    worst = 0
    for name in [args.task] if args.task else ["catalog", "salon"]:
        with serve_demo(name) as url:
            task, out = str(TASKS / f"{name}.json"), str(args.out / name)
            worst = max(worst, run_command(["run", task, "--url", url, "--out", out, *others]))
        if worst > 1:
            break
    return worst


if __name__ == "__main__":
    sys.exit(main())
