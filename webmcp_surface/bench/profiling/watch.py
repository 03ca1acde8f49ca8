"""`watch`: show the spans that pages send by beacon.

Anyone who reaches the port can send anything. So a request is small, validated and never
answered with data, and only the latest spans are kept.
"""

import argparse
import signal
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic import ValidationError
from rich.console import Group
from rich.live import Live
from rich.text import Text

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.profiling.formats import Beacon, Ledger, Profile, Session, Span
from webmcp_surface.bench.profiling.output import (
    add_output_arguments,
    deliver,
    overview,
    plain_console,
    prepare,
)
from webmcp_surface.bench.profiling.summary import assemble, onto_clock

MAX_BEACON_BYTES = 64 * 1024
MAX_SPANS = 5000
_TOOLS_SHOWN = 20
_LATEST_SHOWN = 8


class Inbox:
    """The latest spans of all sessions, on the first one's clock. A resent span replaces itself."""

    def __init__(self) -> None:
        self.refused = 0
        self._first: Session | None = None
        self._spans: dict[tuple[str, int], Span] = {}
        self._lock = threading.Lock()

    def receive(self, body: bytes) -> list[Span] | None:
        """The spans that are new, or None if this is no beacon."""
        try:
            beacon = Beacon.model_validate_json(body)
        except ValidationError:
            return None
        with self._lock:
            first = self._first = self._first or beacon.session
            new = [
                span for span in beacon.spans if (beacon.session.id, span.seq) not in self._spans
            ]
            for span in beacon.spans:
                self._spans[beacon.session.id, span.seq] = onto_clock(span, beacon.session, first)
            while len(self._spans) > MAX_SPANS:
                del self._spans[next(iter(self._spans))]
        return new

    def profile(self) -> Profile:
        with self._lock:
            spans = list(self._spans.values())
        ledger = Ledger(registered_tools=sorted({span.tool for span in spans}))
        return assemble(self._first or Session(), ledger, spans)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8377, help="default: 8377; 0 picks a free one")
    parser.add_argument("--bind", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1")
    add_output_arguments(parser, default_out=None)


def main(args: argparse.Namespace) -> int:
    budget = prepare(args)
    inbox = Inbox()
    console = plain_console()
    try:
        handler = _handler(inbox, log=not console.is_terminal)
        server = ThreadingHTTPServer((args.bind, args.port), handler)
    except (OSError, OverflowError) as error:
        raise SetupError(f"Cannot listen on {args.bind}, port {args.port}: {error}") from None
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, suppress(KeyboardInterrupt):
        url = f"http://{args.bind}:{server.server_port}/"
        print(f'Listening. In the page: attachProfiler({{beacon: {{url: "{url}"}}}})', flush=True)
        with Live(console=console, auto_refresh=False, transient=True) as live:
            while True:
                if console.is_terminal:
                    live.update(_view(inbox), refresh=True)
                time.sleep(0.5)
    return deliver(inbox.profile(), budget, args)


def _view(inbox: Inbox) -> Group:
    profile = inbox.profile()
    busiest = sorted(profile.tools, key=lambda row: -(row.calls or 0))[:_TOOLS_SHOWN]
    footer = (
        f"{len(profile.spans):,} spans, {inbox.refused:,} requests refused. Ctrl-C grades them."
    )
    latest = "\n".join(map(_line, profile.spans[-_LATEST_SHOWN:]))
    return Group(overview(busiest, profile.spans), Text(f"\n{latest}\n"), Text(footer, "dim"))


def _line(span: Span) -> str:
    outcome = f"  {span.error or 'isError'}" if span.is_error else ""
    return f"{span.tool}#{span.seq}  {span.wall_ms:,.1f} ms  {span.est_tokens:,} tokens{outcome}"


def _handler(inbox: Inbox, *, log: bool) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def handle(self) -> None:
            with suppress(ConnectionError):
                super().handle()

        def do_POST(self) -> None:
            status = self._receive()
            inbox.refused += status is not HTTPStatus.NO_CONTENT
            self.send_response(status)
            self.end_headers()

        def _receive(self) -> HTTPStatus:
            length = self.headers.get("Content-Length", "")
            if not length.isdecimal():
                return HTTPStatus.LENGTH_REQUIRED
            if float(length) > MAX_BEACON_BYTES:
                return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            spans = inbox.receive(self.rfile.read(int(float(length))))
            if spans is None:
                return HTTPStatus.BAD_REQUEST
            if log and spans:
                print("\n".join(map(_line, spans)), flush=True)
            return HTTPStatus.NO_CONTENT

        def log_message(self, format: str, *args: object) -> None:
            """A request line is a stranger's text, and would tear the live view."""

    return Handler
