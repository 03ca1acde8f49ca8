"""Requests as Chromium sends them, given straight to an ASGI or WSGI app."""

import io
import json
import random
import uuid
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlencode

_BROWSER = {
    "Host": "shop.example",
    "Connection": "keep-alive",
    "User-Agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/156.0.0.0",
    "Accept": "*/*",
    "Sec-Fetch-Site": "same-origin",
    "Sec-Fetch-Mode": "same-origin",
    "Sec-Fetch-Dest": "empty",
    "Referer": "https://shop.example/",
    "Accept-Encoding": "gzip, deflate, br, zstd",
    "Accept-Language": "en-US,en;q=0.9",
}


class Request(NamedTuple):
    method: str
    path: str
    query: str = ""
    body: bytes = b""
    headers: Mapping[str, str] = {}

    def all_headers(self) -> dict[str, str]:
        length = {"Content-Length": str(len(self.body))} if self.body else {}
        return {**_BROWSER, "Cookie": f"session={uuid.uuid4().hex}", **length, **self.headers}


def post(path: str, arguments: object, tool: str | None) -> Request:
    headers = {"Content-Type": "application/json", "Origin": "https://shop.example"}
    if tool:
        headers |= {"WebMCP": f"call {tool}", "Idempotency-Key": uuid.uuid4().hex}
    return Request("POST", path, body=json.dumps(arguments).encode(), headers=headers)


def write(*, ours: bool, path: str = "/cart", tool: str = "add_to_cart") -> Request:
    line = {"product_id": random.randrange(1, 10_000), "quantity": random.randrange(1, 100)}
    return post(path, line, tool if ours else None)


def search(limit: int, tool: str | None, path: str = "/search") -> Request:
    query = urlencode({"query": random.randrange(1000), "limit": limit})
    headers = {"WebMCP": f"call {tool}", "WebMCP-Kinds": "tj"} if tool else {}
    return Request("GET", path, query, headers=headers)


# A call that is ready to run. It gives the status and the body.
Call = Callable[[], Any]


def asgi_call(app: Any, request: Request) -> Call:
    headers = request.all_headers().items()
    scope = {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.4"},
        "http_version": "1.1",
        "method": request.method,
        "scheme": "https",
        "path": request.path,
        "raw_path": request.path.encode(),
        "root_path": "",
        "query_string": request.query.encode(),
        "headers": [(name.lower().encode(), value.encode()) for name, value in headers],
        "server": ("shop.example", 443),
    }
    message = {"type": "http.request", "body": request.body, "more_body": False}
    sent: list[dict[str, Any]] = []

    async def receive() -> dict[str, Any]:
        return message

    async def send(part: dict[str, Any]) -> None:
        sent.append(part)

    async def call() -> tuple[int, bytes]:
        await app(scope, receive, send)
        return sent[0]["status"], sent[1]["body"]

    return call


def wsgi_call(app: Any, request: Request) -> Call:
    environ = {
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": request.path,
        "QUERY_STRING": request.query,
        "SERVER_NAME": "shop.example",
        "SERVER_PORT": "443",
        "SERVER_PROTOCOL": "HTTP/1.1",
        "wsgi.url_scheme": "https",
        "wsgi.input": io.BytesIO(request.body),
    }
    for name, value in request.all_headers().items():
        prefix = "" if name.startswith("Content-") else "HTTP_"
        environ[prefix + name.upper().replace("-", "_")] = value
    started: list[str] = []

    def start_response(status: str, _headers: object, _exc_info: object = None) -> None:
        started.append(status)

    def call() -> tuple[int, bytes]:
        chunks = app(environ, start_response)
        body = b"".join(chunks)
        if hasattr(chunks, "close"):
            chunks.close()
        return int(started[0][:3]), body

    return call
