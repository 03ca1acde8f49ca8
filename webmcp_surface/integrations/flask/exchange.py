"""A Flask request in the core's terms. Headers and paths can be read before its context exists."""

import hashlib
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar

import flask
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge
from werkzeug.wrappers import Response
from werkzeug.wsgi import get_path_info

from webmcp_surface.errors import too_large
from webmcp_surface.exchange import Answer, Exchange, Pairs
from webmcp_surface.integrations._shared import Aborted, environ_key
from webmcp_surface.surface import Surface

T = TypeVar("T")


class FlaskExchange(Exchange):
    rendered_template = False
    flashed: Sequence[dict[str, str]] = ()

    def __init__(self, surface: Surface, environ: dict[str, Any]) -> None:
        Exchange.__init__(self, environ["REQUEST_METHOD"])
        self.surface = surface
        self.environ = environ
        self.blocking = True

    @property
    def request(self) -> flask.Request:
        return flask.request._get_current_object()  # type: ignore[attr-defined, no-any-return]

    def header(self, name: str) -> str | None:
        return self.environ.get(environ_key(name))

    def prefix(self) -> str:
        prefix: str = self.environ.get("SCRIPT_NAME", "")
        return prefix and prefix.encode("latin-1").decode(errors="replace").rstrip("/")

    def path(self) -> str:
        return self.prefix() + get_path_info(self.environ)

    def query_string(self) -> str:
        return str(self.environ.get("QUERY_STRING", ""))

    def path_params(self) -> Mapping[str, Any]:
        request = self.request
        values, rule = request.view_args or {}, request.url_rule
        if rule is None or rule.arguments <= values.keys():
            return values
        # A `url_value_preprocessor` took some out.
        adapter = flask.current_app.create_url_adapter(request)
        return adapter.match()[1] if adapter else values

    def routed_view(self) -> Any:
        return flask.current_app.view_functions.get(self.request.endpoint or "")

    def enter_view(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Mapping[str, Any]:
        tool = self.tool
        if tool is not None and len(tool.route.params) <= len(kwargs):
            return kwargs
        return {**self.path_params(), **kwargs}

    def view_request(self) -> tuple[Any, ...]:
        return ()

    async def body(self, limit: int) -> bytes:
        request = self.request
        if not self.environ.get("CONTENT_LENGTH") or not self.verb:
            request.max_content_length = min(limit + 1, request.max_content_length or limit + 1)
        try:
            return request.get_data()
        except RequestEntityTooLarge:
            raise too_large(min(limit, request.max_content_length or limit)) from None

    async def form(self) -> Pairs:
        # Werkzeug gives a multipart field that has no name the key None.
        return [pair for pair in self.request.form.items(multi=True) if pair[0]]

    def respond(self, answer: Answer) -> flask.Response:
        return flask.Response(answer.body, answer.status, answer.headers)

    def is_response(self, value: object) -> bool:
        if isinstance(value, str):
            # Only a rendered template is HTML. Any other text is data, whatever it looks like.
            return self.rendered_template and value.lstrip().startswith("<")
        if type(value) is tuple:
            return (
                len(value) in (2, 3)
                and not isinstance(value[0], int | float)
                and (isinstance(value[1], dict) or value[1] in range(100, 600))
            )
        return isinstance(value, Response | HTTPException)

    def with_encoded_body(self, response: Any, encode: Callable[[object, int], bytes]) -> Any:
        if type(response) is not tuple or isinstance(response[0], str | bytes | Response):
            return response
        body, *rest = response
        status = rest[0] if isinstance(rest[0], int) else 200
        if body is None:
            return flask.Response(), *rest
        return flask.Response(encode(body, status), mimetype="application/json"), *rest

    def explain(self, error: BaseException) -> str:
        # Only a description that the app gave is on the instance.
        return str(vars(error).get("description") or "") if isinstance(error, HTTPException) else ""

    def abort(self, response: Any) -> Any:
        raise Aborted(response)

    def deliver(self, response: Any) -> Any:
        # Flask-Caching stores whatever a view returns, whatever its headers say.
        return self.abort(response) if self.method == "GET" else response

    def to_thread(self, function: Callable[[], T]) -> Awaitable[T]:
        from asgiref.sync import sync_to_async

        return sync_to_async(function)()

    def from_thread(self, function: Callable[[], Coroutine[Any, Any, T]]) -> T:
        return flask.current_app.async_to_sync(function)()  # type: ignore[no-any-return]

    def poster(self) -> Any:
        from webmcp_surface.integrations.flask.poster import FlaskPoster

        return FlaskPoster(self)

    def nonce(self) -> object:
        # Where Flask-Talisman keeps it.
        return getattr(self.request, "csp_nonce", None) or None

    def messages(self) -> list[dict[str, str]]:
        return list(self.flashed)

    def login_urls(self) -> Sequence[str]:
        manager = getattr(flask.current_app, "login_manager", None)
        if manager is None:
            return ()
        views = filter(None, [manager.login_view, *manager.blueprint_login_views.values()])
        return [view if "/" in view else flask.url_for(view) for view in views]

    def session(self) -> tuple[Mapping[str, str], str]:
        app, session = flask.current_app, flask.session
        if "csrf" not in app.extensions:
            return {}, ""
        from flask_wtf.csrf import generate_csrf

        headers = {app.config["WTF_CSRF_HEADERS"][0]: generate_csrf()}
        # Where the app's user is unknown, a new CSRF secret has to count as a new user.
        keys = ("_user_id", "user_id", app.config["WTF_CSRF_FIELD_NAME"])
        user = next((session[key] for key in keys if key in session), "")
        return headers, hashlib.sha256(f"{app.secret_key!r} {user}".encode()).hexdigest()[:16]

    def csrf_refused(self, status: int) -> bool:
        app = flask.current_app
        if "csrf" not in app.extensions or self.method == "GET" or flask.g.get("csrf_valid"):
            return False
        from flask_wtf.csrf import validate_csrf
        from wtforms import ValidationError

        # The status says nothing: an app's handler for CSRFError often redirects.
        try:
            validate_csrf(self.header(app.config["WTF_CSRF_HEADERS"][0]))
        except ValidationError:
            return bool(app.config["WTF_CSRF_ENABLED"])
        return False

    def end_peek(self) -> bool:
        app, session = flask.current_app, flask.session
        if not session.modified:
            return False
        before = dict(app.session_interface.open_session(app, self.request) or {})
        changed = dict(session) != before
        session.clear()
        session.update(before)
        session.modified = False
        return changed
