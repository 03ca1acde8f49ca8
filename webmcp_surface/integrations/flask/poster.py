"""A Flask request as a GET of its page, and as a form post. The request changes in place."""

import copy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import flask
from flask.globals import request_ctx
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.exceptions import HTTPException

from webmcp_surface.exchange import Pairs
from webmcp_surface.forms.posters import FORM_TYPE, Poster

# What Werkzeug works out from the body or the query, and keeps.
_DERIVED = ("values", "data", "stream", "content_length", "_parsed_content_type", "_cached_json")


class FlaskPoster(Poster):
    @contextmanager
    def as_get(self) -> Iterator[Any]:
        request, session, exchange = self._request, flask.session, self._exchange
        attributes, environ = dict(vars(request)), dict(request.environ)
        stored, modified = copy.deepcopy(dict(session)), session.modified
        flashes, flashed = request_ctx.flashes, exchange.flashed
        self.set_body(b"")
        self.fill(())
        request.method = request.environ["REQUEST_METHOD"] = "GET"
        try:
            yield request
        finally:
            vars(request).clear()
            vars(request).update(attributes)
            request.environ.update(environ)
            request_ctx.flashes, exchange.flashed = flashes, flashed
            if dict(session) != stored:
                session.clear()
                session.update(stored)
                # Flask-WTF keeps a token here, which may be for a secret that has just gone.
                flask.g.pop(_token_name(), None)
            session.modified = modified

    def get_page(self, request: Any) -> bytes:
        app = flask.current_app
        adapter: Any = app.create_url_adapter(request)
        try:
            rule, _ = adapter.match(method="GET", return_rule=True)
            # Another blueprint's hooks have not run, and they may be its guards.
            if (rule.endpoint.rpartition(".")[0] or None) != request.blueprint:
                return b""
            request.url_rule = rule
            view = app.ensure_sync(app.view_functions[rule.endpoint])
            response = app.make_response(view(**request.view_args))
        except HTTPException:
            return b""
        return response.get_data() if response.status_code == 200 else b""

    def fill(self, pairs: Pairs) -> None:
        attributes = vars(self._request)
        attributes.pop("values", None)
        if self._exchange.method == "GET":
            attributes["args"] = ImmutableMultiDict(pairs)
        else:
            attributes.update(form=ImmutableMultiDict(pairs), files=ImmutableMultiDict())

    def set_body(self, body: bytes) -> None:
        request = self._request
        request.environ.update(CONTENT_TYPE=FORM_TYPE, CONTENT_LENGTH=str(len(body)))
        request.environ["wsgi.input"], request._cached_data = BytesIO(body), body
        for name in _DERIVED:
            vars(request).pop(name, None)

    def token(self) -> Pairs:
        app = flask.current_app
        if "flask_wtf" in sys.modules and app.secret_key and app.config.get("WTF_CSRF_ENABLED", 1):
            from flask_wtf.csrf import generate_csrf

            return [(_token_name(), generate_csrf())]
        return ()


def _token_name() -> str:
    return str(flask.current_app.config.get("WTF_CSRF_FIELD_NAME", "csrf_token"))
