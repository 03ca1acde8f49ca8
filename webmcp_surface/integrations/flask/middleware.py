"""A WSGI layer around the whole app, and two steps inside its request context."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote, urlsplit
from wsgiref.types import StartResponse, WSGIApplication

import flask
from werkzeug.exceptions import HTTPException
from werkzeug.http import HTTP_STATUS_CODES
from werkzeug.routing import RequestRedirect
from werkzeug.wrappers import Response

from webmcp_surface import assets, gateway
from webmcp_surface.conclusions import conclude
from webmcp_surface.envelopes import NO_STORE, failure
from webmcp_surface.errors import CallError
from webmcp_surface.exchange import PEEKS, Answer, current
from webmcp_surface.integrations._shared import Aborted, collect, declared_size
from webmcp_surface.integrations.flask.exchange import FlaskExchange
from webmcp_surface.surface import Surface
from webmcp_surface.tag import with_injected_tag


def install(app: flask.Flask, surface: Surface) -> None:
    dispatch_request, process_response = app.dispatch_request, app.process_response

    # An error handler would lose to a blueprint's own catch-all.
    def dispatch_or_abort() -> Any:
        exchange = current.get()
        if exchange and exchange.verb and (refusal := gateway.answer_if_misdirected(exchange)):
            return exchange.respond(refusal)
        try:
            return dispatch_request()
        except Aborted as aborted:
            return aborted.response

    # An `after_request` hook could not be sure to come before one that compresses.
    def finish_and_process(response: flask.Response) -> flask.Response:
        exchange = current.get()
        if not isinstance(exchange, FlaskExchange):
            return process_response(response)
        if exchange.verb:
            return _never_stored(process_response(_as_reply(exchange, response)))
        if surface.settings.inject:
            _inject(exchange, response)
        if exchange.varies:
            _vary(response)
        return process_response(response)

    app.wsgi_app = _Layer(app, surface).serve  # type: ignore[method-assign]
    app.dispatch_request = dispatch_or_abort  # type: ignore[method-assign]
    app.process_response = finish_and_process  # type: ignore[method-assign]
    flask.message_flashed.connect(_note_message, app)
    flask.template_rendered.connect(_note_template, app)


class _Layer:
    def __init__(self, app: flask.Flask, surface: Surface) -> None:
        self._app = app
        self._wsgi_app: WSGIApplication = app.wsgi_app
        self._surface = surface

    def serve(self, environ: dict[str, Any], start_response: StartResponse) -> Iterable[bytes]:
        exchange = FlaskExchange(self._surface, environ)
        path = environ.get("PATH_INFO", "")
        # A middleware further in may be the one that takes a prefix off the path.
        if assets.URL_PREFIX in path:
            script = path[path.index(assets.URL_PREFIX) :]
            return _send(assets.serve(script, exchange.header("accept-encoding")), start_response)
        token = current.set(exchange)
        try:
            if "HTTP_WEBMCP" not in environ:
                return self._wsgi_app(environ, start_response)
            return _send(exchange.block(self._serve_script(exchange)), start_response)
        finally:
            current.reset(token)

    async def _serve_script(self, exchange: FlaskExchange) -> Answer:
        environ = exchange.environ
        answer = await gateway.admit(exchange, environ["HTTP_WEBMCP"], declared_size(environ))
        if answer is not None:
            return answer
        if exchange.verb == "session":
            return self._session(exchange)
        environ.pop("HTTP_ACCEPT_ENCODING", None)
        if exchange.tool is not None and exchange.tool.route.params:
            self._follow_defaults(environ)
        try:
            answer = self._run_app(environ)
        except Exception:
            # In debug, Flask leaves an exception to a debugger that no agent can use.
            if self._app.testing:
                raise
            self._app.logger.exception("Exception on %s [%s]", exchange.path(), exchange.method)
            answer = failure(exchange, CallError(code="server_error"))
        finally:
            await gateway.remember(exchange, answer)
        return self._without_session_cookie(answer) if exchange.verb in PEEKS else answer

    def _follow_defaults(self, environ: dict[str, Any]) -> None:
        """Werkzeug redirects `/page/1` to the rule that has that value among its `defaults`."""
        try:
            self._app.url_map.bind_to_environ(environ).match()
        except RequestRedirect as redirect:
            path = unquote(urlsplit(redirect.new_url).path, "latin-1")
            environ["PATH_INFO"] = path.removeprefix(environ.get("SCRIPT_NAME", ""))
        except HTTPException:
            return

    def _without_session_cookie(self, answer: Answer) -> Answer:
        """A permanent session is sent with every response, and could overwrite a newer one."""
        start = f"{self._app.session_interface.get_cookie_name(self._app)}="
        kept = [
            it for it in answer.headers if not (it[0] == "Set-Cookie" and it[1].startswith(start))
        ]
        return answer._replace(headers=kept)

    def _run_app(self, environ: dict[str, Any]) -> Answer:
        started: list[Any] = []

        def start_response(status: str, headers: Any, exc_info: object = None) -> Any:
            started[:] = int(status[:3]), headers

        chunks = self._wsgi_app(environ, start_response)
        try:
            body = collect(chunks)
        finally:
            if hasattr(chunks, "close"):
                chunks.close()
        return Answer(started[0], started[1], body)

    def _session(self, exchange: FlaskExchange) -> Answer:
        app = self._app
        with app.request_context(exchange.environ):
            response = exchange.respond(gateway.session_answer(exchange))
            if not app.session_interface.is_null_session(flask.session._get_current_object()):  # type: ignore[attr-defined]
                app.session_interface.save_session(app, flask.session, response)
        return _answer_of(response)


def _send(answer: Answer, start_response: StartResponse) -> Iterable[bytes]:
    headers, length = list(answer.headers), ("Content-Length", str(len(answer.body)))
    if length not in headers:
        headers.append(length)
    start_response(f"{answer.status} {HTTP_STATUS_CODES.get(answer.status, 'Unknown')}", headers)
    return [answer.body]


def _answer_of(response: Response) -> Answer:
    try:
        body = collect(response.iter_encoded())
    finally:
        if response.is_streamed:
            response.close()
    return Answer(response.status_code, response.headers.to_wsgi_list(), body)


def _as_reply(exchange: FlaskExchange, response: flask.Response) -> flask.Response:
    if exchange.answered and "WebMCP" in response.headers:
        return response
    _inject(exchange, response)
    return exchange.respond(conclude(exchange, _answer_of(response)))


def _never_stored(reply: flask.Response) -> flask.Response:
    """One of the app's own hooks may make every response cacheable."""
    if NO_STORE not in list(reply.headers):
        reply.headers.set(*NO_STORE)
    return reply


def _vary(response: Response) -> None:
    if response.headers.getlist("Vary"):
        response.vary.add("WebMCP")
    else:
        response.headers.add("Vary", "WebMCP")


def _inject(exchange: FlaskExchange, response: Response) -> None:
    boundaries = exchange.surface.settings.injected_boundaries(flask.request.endpoint)
    if (
        boundaries is not None
        and response.mimetype == "text/html"
        and not response.content_encoding
    ):
        response.direct_passthrough = False
        response.set_data(with_injected_tag(exchange, response.get_data(), boundaries))


def _note_message(_app: flask.Flask, message: object, category: str, **_: object) -> None:
    exchange = current.get()
    if isinstance(exchange, FlaskExchange) and exchange.verb:
        exchange.flashed = [*exchange.flashed, {"level": category, "text": str(message)}]


def _note_template(_app: flask.Flask, context: dict[str, Any], **_: object) -> None:
    exchange = current.get()
    if isinstance(exchange, FlaskExchange):
        exchange.rendered_template = True
        if exchange.verb and exchange.page is None:
            exchange.context = context
