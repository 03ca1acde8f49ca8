"""A Django request in the core's terms, under WSGI and ASGI alike."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar

from asgiref.sync import async_to_sync, sync_to_async
from django.conf import settings
from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, RawPostDataException
from django.middleware.csrf import get_token
from django.urls import NoReverseMatch, Resolver404, resolve
from django.utils.crypto import salted_hmac

from webmcp_surface.envelopes import HEADERS
from webmcp_surface.errors import CallError, too_large
from webmcp_surface.exchange import Answer, Exchange, Pairs
from webmcp_surface.integrations._shared import Aborted, environ_key
from webmcp_surface.integrations.django.surfaces import surface_for
from webmcp_surface.surface import Surface

T = TypeVar("T")

_REPLY_HEADERS = {name.lower(): (name, value) for name, value in HEADERS}


class DjangoExchange(Exchange):
    encodes_in_thread = True
    _queued_messages: Sequence[Any] = ()
    _real_messages: Any = None
    _session_was_modified = False

    def __init__(self, request: HttpRequest) -> None:
        Exchange.__init__(self, request.method or "")
        self.request = request
        self._surface: Surface | None = None

    @property
    def surface(self) -> Surface:  # type: ignore[override]
        if self._surface is None:
            self._surface = surface_for(getattr(self.request, "urlconf", None))
        return self._surface

    def header(self, name: str) -> str | None:
        return self.request.META.get(environ_key(name))  # type: ignore[no-any-return]

    def host(self) -> str:
        return str(self.request.get_host())

    def prefix(self) -> str:
        return str(self.request.META.get("SCRIPT_NAME", "")).rstrip("/")

    def path(self) -> str:
        return self.prefix() + self.request.path_info  # type: ignore[no-any-return]

    def query_string(self) -> str:
        return str(self.request.META.get("QUERY_STRING", ""))

    def path_params(self) -> Mapping[str, Any]:
        match = self.request.resolver_match
        return match.kwargs if match else {}

    def routed_view(self) -> Any:
        request = self.request
        try:
            match = request.resolver_match or resolve(
                request.path_info, getattr(request, "urlconf", None)
            )
        except Resolver404:
            return None
        return match.func

    def has_event_loop(self) -> bool:
        return hasattr(self.request, "scope")

    def enter_view(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Mapping[str, Any]:
        self.keep_out_of_cache()
        return kwargs

    def keep_out_of_cache(self) -> None:
        """`cache_page` would store what was rendered for the script, under a URL of no use."""
        if self.verb:
            self.request._cache_update_cache = False

    async def body(self, limit: int) -> bytes:
        meta = self.request.META
        if "HTTP_TRANSFER_ENCODING" in meta and "wsgi.input" in meta:
            # Under WSGI, Django takes a chunked body for an empty one.
            if not meta.get("wsgi.input_terminated"):
                raise CallError("This server needs a Content-Length.")
            return bytes(meta["wsgi.input"].read(limit + 1))
        try:
            return self.request.body  # type: ignore[no-any-return]
        except RawPostDataException:
            # The CSRF check has read it as a multipart form.
            raise CallError("The body must be JSON.") from None
        except RequestDataTooBig:
            raise too_large(min(limit, settings.DATA_UPLOAD_MAX_MEMORY_SIZE)) from None

    async def form(self) -> Pairs:
        return [(name, value) for name, values in self.request.POST.lists() for value in values]

    def respond(self, answer: Answer) -> HttpResponse:
        if answer.headers is HEADERS:
            # Django would check these same headers again for every reply.
            response = HttpResponse(answer.body, "application/json", answer.status)
            response.headers._store.update(_REPLY_HEADERS)
            return response
        response = HttpResponse(answer.body, answer.header("content-type"), answer.status)
        for name, value in answer.headers:
            if name == "Set-Cookie":
                response.cookies.load(value)
            elif name != "Content-Type":
                response.headers[name] = value
        return response

    def is_response(self, value: object) -> bool:
        return isinstance(value, HttpResponseBase)

    def explain(self, error: BaseException) -> str:
        # Django hands these two to its error templates.
        is_public = isinstance(error, Http404 | PermissionDenied) and error.args
        return str(error) if is_public and not isinstance(error.args[0], dict) else ""

    def abort(self, response: Any) -> Any:
        # `ATOMIC_REQUESTS` rolls back only on an exception.
        raise Aborted(response)

    def to_thread(self, function: Callable[[], T]) -> Awaitable[T]:
        return sync_to_async(function)()

    def from_thread(self, function: Callable[[], Coroutine[Any, Any, T]]) -> T:
        return async_to_sync(function)()

    def poster(self) -> Any:
        from webmcp_surface.integrations.django.poster import DjangoPoster

        return DjangoPoster(self)

    def nonce(self) -> object:
        # Django's own from 6.0, then django-csp's.
        nonce = getattr(self.request, "_csp_nonce", None)
        return getattr(self.request, "csp_nonce", nonce)

    def watch_messages(self) -> None:
        storage = getattr(self.request, "_messages", None)
        # Rendering messages moves them out of the storage, but leaves this list as it is.
        self._queued_messages = getattr(storage, "_queued_messages", ())

    def messages(self) -> list[dict[str, str]]:
        if not self._queued_messages:
            return []
        from django.contrib.messages import DEFAULT_TAGS

        return [
            {"level": DEFAULT_TAGS.get(message.level, message.level_tag), "text": str(message)}
            for message in self._queued_messages
        ]

    def login_urls(self) -> Sequence[str]:
        from django.shortcuts import resolve_url

        try:
            return [resolve_url(settings.LOGIN_URL)]
        except NoReverseMatch:
            return []

    def session(self) -> tuple[Mapping[str, str], str]:
        name = settings.CSRF_HEADER_NAME.removeprefix("HTTP_").replace("_", "-")
        user = getattr(self.request, "session", {}).get("_auth_user_id", "")
        fingerprint = salted_hmac("webmcp_surface.user", str(user), algorithm="sha256").hexdigest()
        return {name: get_token(self.request)}, fingerprint[:16]

    def csrf_refused(self, status: int) -> bool:
        view = getattr(self.request.resolver_match, "func", None)
        passed = getattr(self.request, "csrf_processing_done", False)
        checked = any(path.endswith(".CsrfViewMiddleware") for path in settings.MIDDLEWARE)
        return status == 403 and checked and not (passed or getattr(view, "csrf_exempt", False))

    def begin_peek(self) -> None:
        """Give the page a copy of the flash messages to use up."""
        request = self.request
        self._session_was_modified = getattr(vars(request).get("session"), "modified", False)
        if hasattr(request, "_messages"):
            self._real_messages = request._messages
            request._messages = type(request._messages)(request)

    def end_peek(self) -> bool:
        request, consumed = self.request, False
        if self._real_messages is not None:
            shown, request._messages = request._messages, self._real_messages
            consumed, self._real_messages = shown.used and len(shown) > 0, None
        session = vars(request).get("session")
        if session is not None and session.modified and not self._session_was_modified:
            session.modified, consumed = False, True
        return consumed
