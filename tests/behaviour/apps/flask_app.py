import re

import flask
from flask_wtf import CSRFProtect

from tests.behaviour.apps import site
from tests.behaviour.apps.kit import Kit
from webmcp_surface.integrations.flask import WebMCP


class FlaskKit(Kit):
    html = flask.Response
    redirect = staticmethod(flask.redirect)

    def view(self, function):
        def call(**kwargs):
            return function(flask.request, **kwargs)

        return site.with_signature(function, lambda parameters: parameters[1:], call)

    provider = view

    def page(self, request, source, **context):
        flashes = flask.get_flashed_messages
        return flask.render_template_string(self.layout(source), flashes=flashes, **context)

    def streamed_page(self, request, source, **context):
        if site.ASYNC_VIEWS:
            # Flask can't stream with a context from an async view.
            return self.page(request, source, **context)
        return flask.Response(flask.stream_template_string(self.layout(source), **context))

    def json(self, data, status=200):
        return flask.jsonify(data), status

    def text(self, text, status, headers=None):
        return flask.Response(text, status, headers, mimetype="text/plain")

    def session(self, request):
        return flask.session

    def query(self, request):
        return request.args

    def flash(self, request, level, text):
        flask.flash(text, level)

    def raise_not_found(self):
        flask.abort(404)

    def login_required(self, view):
        return self.guard(view, lambda: flask.session.get("user"))


def create_app():
    app = flask.Flask(__name__)
    app.secret_key = "test"
    app.config.update({f"WEBMCP_{name.upper()}": it for name, it in site.SETTINGS.items()})
    WebMCP(app)
    CSRFProtect(app)
    group = flask.Blueprint("group", __name__, url_prefix="/group")

    def require_login():
        return None if flask.session.get("user") else flask.redirect("/login")

    group.before_request(require_login)
    app.before_request(lambda: require_login() if "/zone/" in flask.request.path else None)
    for path, methods, view in site.declare(FlaskKit()):
        rule = re.sub(
            r"\{(\w+):(\w+)\}", r"<\2:\1>", path.replace(":str}", ":string}")
        ).removeprefix("/group")
        owner = group if path.startswith("/group/") else app
        owner.add_url_rule(rule, view_func=view, methods=methods)
    app.register_blueprint(group)
    site.watch_log(app.logger.name)
    return app
