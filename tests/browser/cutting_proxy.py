"""A loopback HTTP proxy that cuts the connection of some writes, at a seeded random moment."""

import http.client
import random
import socket
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MOMENTS = ("before the server", "while it runs", "after it ran", "inside the answer")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        moment = self.server.choose(self.headers.get("Idempotency-Key"))
        if moment == "before the server":
            return self.cut()
        upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)
        try:
            upstream.request(self.command, self.path, body, dict(self.headers))
            if moment == "while it runs":
                self.cut()
            response = upstream.getresponse()
            content = response.read()
        finally:
            upstream.close()
        if moment in ("while it runs", "after it ran"):
            return self.cut()
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if moment else content)
        return self.cut() if moment else None

    do_GET = do_POST = relay

    def cut(self):
        if not self.close_connection:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)


class _Proxy(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, upstream_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream_port = upstream_port
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.copies, self.cuts = Counter(), Counter()
        self._random = random.Random(4)

    def choose(self, key):
        if key is None:
            return None
        self.copies[key] += 1
        moment = self._random.choice([*MOMENTS, *[None] * len(MOMENTS)])
        self.cuts[moment] += 1
        return moment


@contextmanager
def cutting_proxy(upstream_port):
    with _Proxy(upstream_port) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
