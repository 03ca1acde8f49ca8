"""Damaged requests. Each is one that an HTTP server would still hand to the app."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from random import Random
from typing import Any, NamedTuple
from urllib.parse import quote

from bench.fuzz import damage
from bench.fuzz.site import ARCHIVE, FORM, SHELF, TARGETS, Target

_TYPED = [target for target in TARGETS if target is not FORM]
_FORM_TYPE = "application/x-www-form-urlencoded"
_GOOD_HEADERS = {
    "WebMCP": "call place_order",
    "WebMCP-Kinds": "tjtj",
    "WebMCP-More": ":0.1:0123456789ab",
    "WebMCP-Known": quote('{"archive":"0123","title":"4567"}'),
    "WebMCP-Room": "200",
    "Idempotency-Key": "0123456789abcdef",
    "Content-Type": "application/json; charset=utf-8",
    "Sec-Fetch-Site": "same-site",
    "Origin": "http://127.0.0.1",
    "Referer": "http://127.0.0.1/shelves/7/top?a=1",
    "Accept-Encoding": "gzip",
    "Authorization": "Bearer placeholder",
}
_PAGE_READS = ("tools", "state", "page", "session", f"changes {SHELF.tool}")


class Request(NamedTuple):
    method: str
    path: str
    headers: Mapping[str, str]
    query: bytes = b""
    body: bytes = b""

    def with_headers(self, headers: Mapping[str, str]) -> "Request":
        return self._replace(headers={**self.headers, **headers})

    def raw_headers(self) -> list[tuple[bytes, bytes]]:
        return [
            (name.encode(), re.sub(rb"[\0-\x08\n-\x1f\x7f]", b"", damage.encoded(text)).strip())
            for name, text in self.headers.items()
        ]


# Reads that were cut, each with the position that continues it.
Positions = list[tuple[Request, str]]


def call(target: Target, arguments: Any) -> Request:
    """As the page's script sends it."""
    request = Request(target.method, target.path, {"WebMCP": f"call {target.tool}"})
    if target.method != "GET":
        request = request._replace(body=json.dumps(arguments).encode())
        return request.with_headers({"Content-Type": "application/json"})
    given = arguments if isinstance(arguments, dict) else {"": arguments}
    kinds = "".join("t" if isinstance(it, str) else "j" for it in given.values())
    pairs = [(key, it if isinstance(it, str) else json.dumps(it)) for key, it in given.items()]
    return request._replace(query=_urlencoded(pairs)).with_headers({"WebMCP-Kinds": kinds})


def _spoiled_call(random: Random, target: Target) -> Request:
    if target.method != "GET":
        return call(target, {})._replace(body=damage.as_json(random, target.arguments))
    request = call(target, damage.in_data(random, target.arguments))
    if random.random() < 0.2:
        request = request._replace(query=_in_query(random, request.query))
    return request


def _arguments(random: Random, _: Positions) -> Request:
    return _spoiled_call(random, random.choice(_TYPED))


def _form_arguments(random: Random, _: Positions) -> Request:
    return _spoiled_call(random, FORM)


def _cursors(random: Random, positions: Positions) -> Request:
    request, position = random.choice(positions)
    if random.random() < 0.2:
        request = random.choice(CUT_READS)
    elif random.random() < 0.5:
        scope, _, check = position.split(":")
        steps = random.choices((0, 0, 1, 2, 3, 79, 80, 10**6, 10**12 - 1), k=random.randint(1, 5))
        position = f"{scope}:{'.'.join(map(str, steps))}:{check}"
    else:
        position = damage.in_text(random, position)
    return request.with_headers({"WebMCP-More": _quoted(position)})


def _headers(random: Random, _: Positions) -> Request:
    target = random.choice(TARGETS)
    request = random.choice(
        (
            call(target, target.arguments),
            Request("GET", "/", {"WebMCP": random.choice(_PAGE_READS)}),
            Request("GET", target.path, {"WebMCP": f"describe {target.tool}"}),
            _as_person(random, target, target.arguments),
        )
    )
    for name in random.sample(list(_GOOD_HEADERS), random.randint(1, 3)):
        good = request.headers.get(name, _GOOD_HEADERS[name])
        spoiled = damage.in_text(random, good)
        if name == "WebMCP-Known" and random.random() < 0.7:
            spoiled = quote(damage.as_json(random, {"archive": "0123", "title": "4567"}))
        request = request.with_headers({name: spoiled})
    if random.random() < 0.1:
        request = request._replace(method=random.choice(("GET", "HEAD", "POST", "PUT", "OPTIONS")))
    return request


def _paths(random: Random, _: Positions) -> Request:
    read = random.choice([{}, *({"WebMCP": kind} for kind in _PAGE_READS)])
    request = random.choice(
        (
            call(SHELF, SHELF.arguments),
            _as_person(random, SHELF, SHELF.arguments),
            Request("GET", "/shelves/7/top", read),
            Request("GET", "/named/top", read),
            Request("GET", "/_webmcp/0123/loader.js", {}),
        )
    )
    segments = request.path.split("/")
    at = random.randrange(2, len(segments))
    segments[at] = _quoted(damage.in_text(random, segments[at]))
    return request._replace(path="/".join(segments))


def _people(random: Random, _: Positions) -> Request:
    target = random.choice(_TYPED)
    request = _as_person(random, target, damage.in_data(random, target.arguments))
    if random.random() < 0.8:
        return request
    if request.body:
        return request._replace(body=damage.in_bytes(random, request.body))
    return request._replace(query=_in_query(random, request.query))


def _as_person(random: Random, target: Target, arguments: Any) -> Request:
    pairs = list(_fields(arguments, "", random.choice(("{}.{}", "{}[{}]"))))
    if target.method == "GET":
        return Request("GET", target.path, {}, _urlencoded(pairs))
    parts = "".join(
        f'--cut\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{text}\r\n'
        for name, text in pairs
    )
    kind, body = random.choice(
        (
            (_FORM_TYPE, _urlencoded(pairs)),
            ("multipart/form-data; boundary=cut", damage.encoded(f"{parts}--cut--\r\n")),
            ("application/json", json.dumps(arguments).encode()),
        )
    )
    return Request("POST", target.path, {"Content-Type": kind}, body=body)


def _fields(value: Any, name: str, nesting: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _fields(member, nesting.format(name, key) if name else key, nesting)
    elif isinstance(value, list):
        for index, member in enumerate(value):
            own = nesting.format(name, index) if isinstance(member, dict | list) else name
            yield from _fields(member, own, nesting)
    else:
        yield name, value if isinstance(value, str) else json.dumps(value)


def _quoted(text: str) -> str:
    return quote(damage.encoded(text), safe="")


def _urlencoded(pairs: list[tuple[str, str]]) -> bytes:
    return "&".join(f"{_quoted(name)}={_quoted(text)}" for name, text in pairs).encode()


def _in_query(random: Random, query: bytes) -> bytes:
    return quote(damage.in_bytes(random, query), safe="%&=+;[]{}").encode()


CUT_READS = [call(ARCHIVE, ARCHIVE.arguments), Request("GET", "/", {"WebMCP": "state"})]
KINDS: dict[str, tuple[Callable[[Random, Positions], Request], int]] = {
    "arguments": (_arguments, 25),
    "form tools": (_form_arguments, 10),
    "cursors": (_cursors, 10),
    "headers": (_headers, 15),
    "paths and bound values": (_paths, 10),
    "people's forms": (_people, 15),
}
