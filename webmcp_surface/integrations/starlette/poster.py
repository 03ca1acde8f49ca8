"""A Starlette request as a GET of its page, and as a form post."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlencode

from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request

from webmcp_surface.exchange import Pairs
from webmcp_surface.forms.posters import FORM_TYPE, Poster


class StarlettePoster(Poster):
    @contextmanager
    def as_get(self) -> Iterator[Any]:
        scope = {**self._request.scope, "method": "GET"}
        if self._exchange.method == "GET":
            scope["query_string"] = b""
        if isinstance(scope.get("session"), dict):
            scope["session"] = copy.deepcopy(dict(scope["session"]))
        request = Request(scope)
        request._body, request._form = b"", FormData()
        yield request

    def get_page(self, request: Any) -> bytes:
        tool = self._exchange.tool
        if tool is None or "GET" not in (tool.route.methods or ()):
            return b""
        try:
            response = self._exchange.resolve(tool.route.view, request)
        except HTTPException:
            return b""
        return bytes(getattr(response, "body", b"")) if response.status_code == 200 else b""

    def fill(self, pairs: Pairs) -> None:
        if self._exchange.method == "GET":
            self._request.scope["query_string"] = urlencode(pairs).encode()
            vars(self._request).pop("_query_params", None)
        else:
            self._request._form = FormData(list(pairs))

    def set_body(self, body: bytes) -> None:
        request = self._request
        ours = {b"content-type": FORM_TYPE.encode(), b"content-length": b"%d" % len(body)}
        others = [pair for pair in request.scope["headers"] if pair[0] not in ours]
        request.scope["headers"], request._body = [*others, *ours.items()], body
        vars(request).pop("_headers", None)
