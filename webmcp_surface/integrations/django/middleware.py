"""The middleware. Being last, it has the session and the user, and surrounds only the view."""

from collections.abc import Callable
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction
from django.core.handlers.exception import response_for_exception
from django.http import HttpRequest, HttpResponseBase
from django.utils.cache import patch_vary_headers
from django.views.decorators.csrf import ensure_csrf_cookie

from webmcp_surface import assets, gateway
from webmcp_surface.conclusions import conclude
from webmcp_surface.exchange import CACHE_BUSTER, PEEKS, Answer, current
from webmcp_surface.integrations._shared import Aborted, collect, declared_size
from webmcp_surface.integrations.django.exchange import DjangoExchange
from webmcp_surface.integrations.django.surfaces import read_settings
from webmcp_surface.integrations.django.templates import inject, prepare_engines


class WebMCPMiddleware:
    sync_capable = True
    async_capable = True

    def __init__(self, get_response: Callable[[HttpRequest], Any]) -> None:
        self.get_response = get_response
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)
        self._injects = bool(read_settings().inject)
        prepare_engines(note_contexts=self._injects)

    def __call__(self, request: HttpRequest) -> Any:
        exchange = DjangoExchange(request)
        if self._is_async:
            return self._serve(exchange)
        if "HTTP_WEBMCP" in request.META or request.path_info.startswith(assets.URL_PREFIX):
            return exchange.block(self._serve(exchange))
        # A person's request under WSGI needs no coroutine.
        token = current.set(exchange)
        try:
            return self._finish_page(exchange, self.get_response(request))
        finally:
            current.reset(token)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponseBase | None:
        return error.response if isinstance(error, Aborted) else None

    def _finish_page(self, exchange: DjangoExchange, response: HttpResponseBase) -> Any:
        if self._injects:
            inject(exchange, response)
        if exchange.varies:
            patch_vary_headers(response, ("WebMCP",))
        return response

    async def _serve(self, exchange: DjangoExchange) -> Any:
        request = exchange.request
        if request.path_info.startswith(assets.URL_PREFIX):
            answer = assets.serve(request.path_info, exchange.header("accept-encoding"))
            return exchange.respond(answer)
        token = current.set(exchange)
        try:
            if "HTTP_WEBMCP" not in request.META:
                return self._finish_page(exchange, await self.get_response(request))
            meta = request.META
            if answer_now := await gateway.admit(
                exchange, meta["HTTP_WEBMCP"], declared_size(meta)
            ):
                return exchange.respond(answer_now)
            if exchange.verb == "session":
                return await exchange.offload(lambda: _session(exchange))
            return await self._serve_script(exchange)
        except BaseException:
            await gateway.remember(exchange, None)
            raise
        finally:
            current.reset(token)

    async def _serve_script(self, exchange: DjangoExchange) -> Any:
        request = exchange.request
        if refusal := gateway.answer_if_misdirected(exchange):
            await gateway.remember(exchange, refusal)
            return exchange.respond(refusal)
        if exchange.verb in PEEKS:
            exchange.begin_peek()
        else:
            exchange.watch_messages()
        if CACHE_BUSTER in exchange.query_string():
            # `cache_page` reads the raw query string; the view must not see the extra parameter.
            request.GET = request.GET.copy()
            request.GET.pop(CACHE_BUSTER, None)
        # A body that `gzip_page` compressed could not be read.
        accepted = request.META.pop("HTTP_ACCEPT_ENCODING", "")
        response = self.get_response(request)
        if self._is_async:
            response = await response
        request.META["HTTP_ACCEPT_ENCODING"] = accepted
        if not (exchange.answered and "WebMCP" in response):
            response = await exchange.offload(lambda: self._conclude(exchange, response))
        if exchange.replay_claim is not None:
            await _remember(exchange, response)
        return response

    def _conclude(self, exchange: DjangoExchange, response: Any) -> Any:
        try:
            self._finish_page(exchange, response)
            answer = conclude(exchange, _answer_of(exchange, response))
        except Exception as error:
            error_page = response_for_exception(exchange.request, error)
            answer = conclude(exchange, _answer_of(exchange, error_page))
        reply: Any = exchange.respond(answer)
        reply._resource_closers += response._resource_closers
        # Django has logged it once already, if it is an error.
        reply._has_been_logged = getattr(response, "_has_been_logged", False)
        return reply


def _session(exchange: DjangoExchange) -> Any:
    @ensure_csrf_cookie
    def view(_request: HttpRequest) -> HttpResponseBase:
        return exchange.respond(gateway.session_answer(exchange))

    return view(exchange.request)


def _cookies(response: Any) -> list[tuple[str, str]]:
    return [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]


def _answer_of(exchange: DjangoExchange, response: Any) -> Answer:
    if not response.streaming:
        body = response.content
    else:
        chunks = response.streaming_content
        body = collect(exchange.iterate(chunks) if response.is_async else chunks)  # type: ignore[arg-type]
    headers = list(response.items())
    if response.cookies:
        headers += _cookies(response)
    return Answer(response.status_code, headers, body)


async def _remember(exchange: DjangoExchange, response: Any) -> None:
    answer = _answer_of(exchange, response)
    session = getattr(exchange.request, "session", None)
    if not (getattr(session, "modified", False) or exchange.messages()):
        await gateway.remember(exchange, answer)
        return

    def remember_with_cookies() -> None:
        headers = [pair for pair in answer.headers if pair[0] != "Set-Cookie"] + _cookies(response)
        exchange.block(gateway.remember(exchange, answer._replace(headers=headers)))

    # Earlier middleware has yet to save the session and set its cookie, which a repeat needs too.
    response._resource_closers.append(remember_with_cookies)
