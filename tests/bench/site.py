"""One loopback server: plain pages, their orders, and an OpenAI-compatible endpoint."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
TASK = {
    "id": "keyboard",
    "prompt": "Buy the cheap keyboard.",
    "successPattern": "Ordered Cheap",
    "maxTurns": 8,
    "reset": {"url": "/reset"},
    "check": {"url": "/orders", "expect": [{"name": "Cheap"}]},
}
COMPLETE = {"call": "task_complete", "input": {"summary": {"$match": r"Ordered \w+"}}}
SCRIPT = {
    "dom": [{"call": "click", "input": {"ref": {"$ref": 'button "Buy Cheap"'}}}, COMPLETE],
    "tools": [
        {"call": "shop_list"},
        {"call": "buy", "input": {"product_id": {"$path": "products.0.id"}}},
        COMPLETE,
    ],
}


def says(*calls, usage=USAGE, **fields):
    """A completion. Each call is a name and its arguments, as an object or as raw text."""
    tool_calls = [
        {
            "id": f"{name}_{index}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": raw if isinstance(raw, str) else json.dumps(raw),
            },
        }
        for index, (name, raw) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": None, "tool_calls": tool_calls, **fields}
    return 200, {"choices": [{"message": message}], **({"usage": usage} if usage else {})}, {}


def refuses(status, message, code=None, headers=None):
    return status, {"error": {"message": message, "code": code}}, headers or {}


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {"/": Path(__file__).with_name("shop.html").read_text("utf-8")}
        self.orders = []
        self.answers = []
        self.requests = []

    def complete(self, request):
        self.requests.append(request)
        messages = request["messages"]
        asked = [call["id"] for message in messages for call in message.get("tool_calls", [])]
        if asked != [message["tool_call_id"] for message in messages if message["role"] == "tool"]:
            return refuses(400, "A tool call has no answer.")
        answer = self.answers.pop(0)
        return answer(request) if callable(answer) else answer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        if path == "/orders":
            self.send(200, self.server.orders)
        elif path == "/private" and "user=1" not in self.headers.get("Cookie", ""):
            self.send(403, "Sign in")
        else:
            self.send(200 if path in self.server.pages else 404, self.server.pages.get(path, ""))

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/v1/chat/completions":
            self.send(*self.server.complete(json.loads(body)))
        elif self.path == "/buy":
            self.server.orders.append(json.loads(body))
            self.send(200, {})
        elif self.path == "/reset":
            self.server.orders.clear()
            self.send(200, {})
        else:
            self.send(404, "")

    def send(self, status, body, headers=None):
        kind = "text/html; charset=utf-8" if isinstance(body, str) else "application/json"
        self.send_response(status)
        for name, value in {"Content-Type": kind, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serve_site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        site.shutdown()
