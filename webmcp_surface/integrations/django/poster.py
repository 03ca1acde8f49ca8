"""A Django request as a GET of its page, and as a form post."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import Http404, QueryDict
from django.utils.datastructures import MultiValueDict

from webmcp_surface.exchange import Pairs
from webmcp_surface.forms.posters import FORM_TYPE, Poster


class DjangoPoster(Poster):
    @contextmanager
    def as_get(self) -> Iterator[Any]:
        request = copy.copy(self._request)
        request.method, request.POST, request._files = "GET", QueryDict(), MultiValueDict()
        request.META = {**request.META, "REQUEST_METHOD": "GET", "CONTENT_LENGTH": ""}
        request._body = b""
        if self._exchange.method == "GET":
            request.GET, request.META["QUERY_STRING"] = QueryDict(), ""
        if hasattr(request, "session"):
            request.session = session = copy.copy(request.session)
            if "_session_cache" in vars(session):
                session._session_cache = copy.deepcopy(session._session_cache)
        if hasattr(request, "_messages"):
            request._messages = type(request._messages)(request)
        yield request

    def get_page(self, request: Any) -> bytes:
        view, args, kwargs = request.resolver_match
        try:
            response = self._exchange.resolve(view, request, *args, **kwargs)
        except (Http404, PermissionDenied):
            return b""
        if getattr(response, "status_code", None) != 200 or response.streaming:
            return b""
        return bytes((response.render() if hasattr(response, "render") else response).content)

    def fill(self, pairs: Pairs) -> None:
        data = QueryDict(mutable=True)
        for key, text in pairs:
            data.appendlist(key, text)
        data._mutable = False
        if self._exchange.method == "GET":
            self._request.GET = data
        else:
            self._request.POST, self._request._files = data, MultiValueDict()

    def set_body(self, body: bytes) -> None:
        request = self._request
        request._body, request._stream, request.content_type = body, BytesIO(body), FORM_TYPE
        request.META.update(CONTENT_TYPE=FORM_TYPE, CONTENT_LENGTH=str(len(body)))
        vars(request).pop("headers", None)

    def token(self) -> Pairs:
        # The script's own token, so that a check inside the view is still a check.
        return [("csrfmiddlewaretoken", self._request.META.get(settings.CSRF_HEADER_NAME, ""))]
