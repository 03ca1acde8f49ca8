"""Serve the demos until Ctrl-C. Their data lasts as long as they run."""

import argparse
import signal
import time
from contextlib import ExitStack, suppress

from demos.serving import accepts, serve_demo
from webmcp_surface.bench.chromium import find_chromium

PORTS = {"catalog": 8701, "salon": 8702, "landing": 8700}

ADVICE = """
They are ordinary sites in any browser. To see their tools, start a Chromium with WebMCP on:

  "{chromium}" --enable-features=WebMCP --user-data-dir="$(mktemp -d)" {url}

Press Ctrl-C to stop."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m demos", description=__doc__)
    parser.add_argument("name", nargs="?", choices=PORTS, help="default: all three")
    chosen = parser.parse_args().name
    ports = {chosen: PORTS[chosen]} if chosen else PORTS
    for name, port in ports.items():
        if accepts(port):
            parser.error(f"{name} needs port {port}, which is in use")

    # Being terminated stops the servers too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as servers:
        urls = []
        for name, port in ports.items():
            urls.append(servers.enter_context(serve_demo(name, port=port, env={"DEMO_BENCH": "0"})))
            print(f"{name:8} {urls[-1]}", flush=True)
        print(ADVICE.format(chromium=find_chromium() or "chromium", url=urls[0]), flush=True)
        while True:
            time.sleep(3600)


if __name__ == "__main__":
    main()
