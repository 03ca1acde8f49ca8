"""The page's end of docs/protocol.md, in Python, over a framework's own test client."""

import json
import re
import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple, Self
from urllib.parse import quote, urlencode, urljoin, urlsplit

from webmcp_surface.envelopes import local_url
from webmcp_surface.errors import InvalidInput
from webmcp_surface.exchange import CACHE_BUSTER, Answer
from webmcp_surface.names import STATE_TOOL
from webmcp_surface.page_reads import text_of
from webmcp_surface.testing import script
from webmcp_surface.testing.agents import Agent, Reply
from webmcp_surface.testing.transport import send

Envelope = dict[str, Any]

_MANIFEST = re.compile(r'<script type="application/json" data-webmcp[^>]*>(.*?)</script>', re.S)
_PUBLIC_KEYS = ("name", "title", "description", "inputSchema", "annotations")
_MOST_REDIRECTS = 20
_MOST_HOPS = 5


class _Request(NamedTuple):
    kind: str
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = {}
    body: bytes = b""
    write: bool = False

    def with_headers(self, headers: Mapping[str, str]) -> "_Request":
        return self._replace(headers={**self.headers, **headers})


class AgentClient(Agent):
    """An agent in a tab, with no browser. `url` and `html` are what the tab shows.

    `client` is Django's `Client`, Flask's `test_client()`, Starlette's `TestClient` or an httpx
    client, and keeps the cookies. `confirms` is what the person answers to `confirm=`.
    """

    def __init__(self, client: Any, *, confirms: bool = True) -> None:
        self.client = client
        self.confirms = confirms
        self.url = self.html = ""
        self._manifest: dict[str, Any] = {}
        self._actions: dict[str, dict[str, Any]] = {}
        self._cursors: dict[str, _Request] = {}
        self._digests: dict[str, str] = {}

    def open(self, url: str) -> Self:
        """Load a page, following redirects on the site."""
        page = self._load(url)
        if page.status >= 400:
            raise AssertionError(f"{self.url} answered with HTTP {page.status}.")
        return self

    def tools(self) -> dict[str, dict[str, Any]]:
        listed = [*self._actions.values(), self._manifest["state"]] if self._manifest else []
        return {it["name"]: {key: it[key] for key in _PUBLIC_KEYS if key in it} for it in listed}

    def call_raw(self, name: str, arguments: Mapping[str, Any]) -> Reply:
        if name not in self.tools():
            raise self._missing(name)
        try:
            if name == STATE_TOOL:
                return self._read_state(**arguments)
            return self._call(self._actions[name], arguments)
        except InvalidInput as error:
            return script.invalid_input(error.problems)

    def _load(self, url: str) -> Answer:
        for _ in range(_MOST_REDIRECTS):
            page = send(self.client, "GET", url, {"Accept": "text/html"})
            if not page.header("location"):
                self._show(url, text_of(page))
                return page
            url = local_url(urlsplit(urljoin(url, page.header("location"))))
        raise AssertionError(f"{url} redirects without end.")

    def _show(self, url: str, html: str) -> None:
        self.url, self.html = url.partition("#")[0], html
        manifests = [json.loads(text) for text in _MANIFEST.findall(html)]
        self._manifest = {key: value for it in manifests for key, value in it.items()}
        tools = [tool for manifest in manifests for tool in manifest["tools"]]
        if self._manifest.get("partial") and (page_url := self._page_url()):
            tools += self._read(_Request("tools", page_url)).get("manifest", {}).get("tools", [])
        described = filter(None, map(self._described, {it["name"]: it for it in tools}.values()))
        self._actions = {tool["name"]: tool for tool in described}

    def _described(self, tool: dict[str, Any]) -> dict[str, Any] | None:
        if not tool.get("describe") or "path" in tool:
            return tool
        own = self._read(_Request(f"describe {tool['name']}", tool["url"])).get("tool", tool)
        return own and {**tool, **own}

    def _page_url(self) -> str | None:
        return self._manifest.get("stateUrl") or (None if self._manifest.get("once") else self.url)

    def _send(self, request: _Request) -> Envelope:
        headers = {**request.headers, "WebMCP": request.kind, "Sec-Fetch-Site": "same-origin"}
        if request.write:
            headers["Idempotency-Key"] = uuid.uuid4().hex
        answer = send(self.client, request.method, request.url, headers, request.body)
        if answer.header("webmcp") != "reply":
            return {"reply": script.foreign(answer, write=request.write)}
        envelope: Envelope = json.loads(answer.body)
        self._digests |= envelope.get("digests", {})
        origin = _Request("state", request.url) if "digests" in envelope else request
        for cursor, position in envelope.get("cursors", {}).items():
            self._cursors[cursor] = origin.with_headers({"WebMCP-More": quote(position, safe="")})
        return envelope

    def _read(self, request: _Request) -> Envelope:
        envelope = self._send(request)
        if envelope.get("retry") != "uncached":
            return envelope
        joint = "&" if "?" in request.url else "?"
        url = f"{request.url}{joint}{CACHE_BUSTER}={uuid.uuid4().hex}"
        return self._send(request._replace(url=url))

    def _send_as_visitor(self, request: _Request) -> Envelope:
        if request.method != "GET" and self._manifest.get("csrf"):
            asked = self._send(_Request("session", request.url))
            if "session" not in asked:
                return asked
            request = request.with_headers(asked["session"]["headers"])
        return self._send(request) if request.write else self._read(request)

    def _read_state(self, more: object = None, **unknown: object) -> Reply:
        if unknown:
            raise InvalidInput(dict.fromkeys(unknown, "unknown; the only argument is more"))
        if more not in (None, ""):
            if str(more) not in self._cursors:
                raise InvalidInput({"more": "unknown or expired cursor; repeat the read"})
            reply: Reply = self._send_as_visitor(self._cursors[str(more)])["reply"]
            return {key: value for key, value in reply.items() if key != "url"}
        url = self._page_url()
        if url is None:
            message = "State is unavailable: this page can't be fetched again."
            advice = "Use the other tools, or open another page."
            return script.failure("refused", advice, message=message)
        state: Reply = self._read(_Request("state", url))["reply"]
        self._show(self.url, self.html)
        return state

    def _call(self, tool: Mapping[str, Any], arguments: Mapping[str, Any]) -> Reply:
        request = _request_for(tool, arguments)
        if "confirm" in tool and not self.confirms:
            return script.failure("declined", "Nothing ran. The person said no; don't ask again.")
        envelope = self._send_as_visitor(request)
        reply: Reply = envelope["reply"]
        if reply.get("error") == "payment_required" and "price" in tool:
            reply.setdefault("price", tool["price"])
        if reply.get("url") == self.url:
            del reply["url"]
        show = dict(envelope.get("show", {}))
        if not show.get("url", "/").startswith("/"):
            show = {}
        if "room" in envelope:
            self._attach_changes(tool["name"], envelope["room"], reply, show)
        if "html" in show:
            self._show(show.get("url", self.url), show["html"])
        elif "url" in show:
            self._load(show["url"])
        elif request.write and not reply.get("isError") and not self._manifest.get("once"):
            self._load(self.url)
        return reply

    def _attach_changes(self, name: str, room: int, reply: Reply, show: dict[str, str]) -> None:
        url = show.get("url", self.url).partition("#")[0]
        page_url = self._page_url() if url == self.url else url
        headers = {
            "WebMCP-Known": quote(json.dumps(self._digests), safe=""),
            "WebMCP-Room": str(room),
        }
        changes: Envelope = {}
        for _ in range(_MOST_HOPS if page_url else 0):
            changes = self._read(_Request(f"changes {name}", page_url or "", headers=headers))
            if "moved" not in changes or "url" not in show:
                break
            page_url = reply["url"] = changes["moved"]
            if not changes["moved"].startswith("/"):
                show.clear()
                break
        if "html" in changes:
            show.update(url=page_url or url, html=changes["html"])
        if state := changes.get("reply", {}).get("state"):
            reply["state"] = {**state, **reply.get("state", {})}


def _request_for(tool: Mapping[str, Any], arguments: Mapping[str, Any]) -> _Request:
    url, kind = script.fill_path(tool, arguments), f"call {tool['name']}"
    rest = {name: value for name, value in arguments.items() if name not in tool.get("path", {})}
    if tool["method"] != "GET":
        write = not tool["annotations"].get("readOnlyHint")
        headers = {"Content-Type": "application/json"}
        return _Request(kind, url, tool["method"], headers, _json(rest).encode(), write)
    kinds = "".join("t" if isinstance(value, str) else "j" for value in rest.values())
    query = urlencode({key: it if isinstance(it, str) else _json(it) for key, it in rest.items()})
    return _Request(kind, f"{url}?{query}" if query else url, headers={"WebMCP-Kinds": kinds})


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))
