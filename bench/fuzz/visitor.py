"""One visitor of one app in this process, who has the session and token that writes need."""

import json
from typing import Any
from urllib.parse import unquote

import httpx2

from bench.fuzz.requests import CUT_READS, Positions, Request, call
from bench.fuzz.site import TARGETS


class Visitor:
    def __init__(self, app: Any) -> None:
        self._app = app
        self._headers = {"Sec-Fetch-Site": "same-origin"}
        self.positions: Positions = []

    async def arrive(self) -> None:
        """Fails unless each good input works, since damaging it would then prove nothing."""
        response = await self._send(Request("GET", "/", {"WebMCP": "session"}))
        self._headers |= response.json()["session"]["headers"]
        cookies = response.headers.get_list("set-cookie")
        self._headers["Cookie"] = "; ".join(cookie.partition(";")[0] for cookie in cookies)
        for target in TARGETS:
            response = await self._send(call(target, target.arguments))
            if "result" not in response.json()["reply"]:
                raise RuntimeError(f"A good call to {target.tool} gave {response.text}")
        for read in CUT_READS:
            cursors = (await self._send(read)).json()["cursors"]
            self.positions += [(read, position) for position in cursors.values()]

    async def outcome(self, request: Request) -> str:
        """Raises on a 5xx, and on an envelope that the page's script could not read."""
        response = await self._send(request)
        if response.is_server_error:
            raise RuntimeError(f"HTTP {response.status_code}")
        if "webmcp" in response.headers and request.method != "HEAD":
            json.loads(response.content.decode(), parse_constant=_refuse_constant)
        return "refused" if response.is_client_error else "accepted"

    async def _send(self, request: Request) -> httpx2.Response:
        request = request._replace(headers={**self._headers, **request.headers})

        async def app(scope: Any, receive: Any, send: Any) -> None:
            # Given to httpx, the path and the query would be tidied or refused.
            scope |= {"path": unquote(request.path), "raw_path": request.path.encode()}
            await self._app({**scope, "query_string": request.query}, receive, send)

        sent = httpx2.Request(
            request.method, "http://127.0.0.1", headers=request.raw_headers(), content=request.body
        )
        response = await httpx2.ASGITransport(app).handle_async_request(sent)
        await response.aread()
        return response


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON.")
