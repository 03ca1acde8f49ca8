"""Write a site once, and serve it from any framework, with its sessions and its CSRF check on.

Views take the request first, and routes are spelled as in Starlette: `/orders/{number:int}`.
Django's settings belong to the process, so a process has at most one Django host.
"""

import inspect
import re
import types
from abc import ABC, abstractmethod
from collections.abc import Callable, MutableMapping
from typing import Any

import django
import flask
import jinja2
from django.conf import settings as django_settings
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, HttpResponseRedirect
from django.template import engines
from django.urls import path
from django.views.decorators.http import require_http_methods
from flask_wtf import CSRFProtect
from starlette.applications import Starlette
from starlette.middleware.sessions import SessionMiddleware
from starlette.responses import RedirectResponse
from starlette.templating import Jinja2Templates

from webmcp_surface import agent_action
from webmcp_surface.integrations import flask as flask_integration
from webmcp_surface.integrations import starlette as starlette_integration

View = Callable[..., Any]

_PAGE = "<!doctype html><html><body>{{ agent_surface(**bound) }}</body></html>"
_SECRET = "for loopback only"


class Host(ABC):
    @abstractmethod
    def __init__(self, **settings: Any) -> None:
        """`settings` are the SDK's."""

    @abstractmethod
    def application(self) -> Any:
        """The WSGI or ASGI application, once every route is added."""

    @abstractmethod
    def route(self, rule: str, view: View, *methods: str) -> None:
        """Add a view that has the framework's own signature."""

    @abstractmethod
    def render(self, request: Any, **bound: object) -> Any:
        """A page whose tag binds these path parameters."""

    @abstractmethod
    def redirect(self, request: Any, url: str) -> Any:
        """To a path of the site, under whatever prefix it is served."""

    def session(self, request: Any) -> MutableMapping[str, Any]:
        return request.session  # type: ignore[no-any-return]

    def adapt(self, view: View) -> View:
        return view

    def page(self, rule: str) -> Callable[[View], None]:
        return lambda view: self.route(rule, self.adapt(view), "GET")

    def tool(self, method: str, rule: str, **options: Any) -> Callable[[View], None]:
        action = agent_action(read_only=method == "GET", **options)
        return lambda view: self.route(rule, action(self.adapt(view)), method)


class StarletteHost(Host):
    def __init__(self, **settings: Any) -> None:
        loader = jinja2.DictLoader({"page": _PAGE})
        self._templates = Jinja2Templates(env=jinja2.Environment(loader=loader, autoescape=True))
        self._app = Starlette()
        self._app.add_middleware(SessionMiddleware, secret_key=_SECRET)
        starlette_integration.WebMCP(self._app, self._templates, **settings)

    def application(self) -> Any:
        return self._app

    def route(self, rule: str, view: View, *methods: str) -> None:
        self._app.add_route(rule, view, list(methods))

    def render(self, request: Any, **bound: object) -> Any:
        return self._templates.TemplateResponse(request, "page", {"bound": bound})

    def redirect(self, request: Any, url: str) -> Any:
        return RedirectResponse(request.scope.get("root_path", "") + url, 303)

    def adapt(self, view: View) -> View:
        def call(request: Any, **given: Any) -> Any:
            return view(request, **request.path_params | given)

        return _disguise(call, view)


class FlaskHost(Host):
    def __init__(self, **settings: Any) -> None:
        self._app = flask.Flask(__name__)
        self._app.secret_key = _SECRET
        CSRFProtect(self._app)
        flask_integration.WebMCP(self._app, **settings)
        self._page = self._app.jinja_env.from_string(_PAGE)

    def application(self) -> Any:
        return self._app

    def route(self, rule: str, view: View, *methods: str) -> None:
        self._app.add_url_rule(_angled(rule).replace("<str:", "<"), rule, view, methods=methods)

    def render(self, request: Any, **bound: object) -> Any:
        return flask.render_template(self._page, bound=bound)

    def redirect(self, request: Any, url: str) -> Any:
        return flask.redirect(request.script_root + url)

    def session(self, request: Any) -> MutableMapping[str, Any]:
        return flask.session

    def adapt(self, view: View) -> View:
        return _disguise(lambda **given: view(flask.request, **given), view, skipped=1)


class DjangoHost(Host):
    def __init__(self, **settings: Any) -> None:
        self._patterns: list[Any] = []
        urlconf = types.ModuleType("urls")
        vars(urlconf)["urlpatterns"] = self._patterns
        django_settings.configure(
            SECRET_KEY=_SECRET,
            ALLOWED_HOSTS=["127.0.0.1"],
            ROOT_URLCONF=urlconf,
            INSTALLED_APPS=["webmcp_surface.integrations.django"],
            SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
            MIDDLEWARE=[
                "django.contrib.sessions.middleware.SessionMiddleware",
                "django.middleware.csrf.CsrfViewMiddleware",
                "webmcp_surface.integrations.django.WebMCPMiddleware",
            ],
            TEMPLATES=[{"BACKEND": "django.template.backends.jinja2.Jinja2"}],
            WEBMCP={name.upper(): value for name, value in settings.items()},
        )
        django.setup()
        self._page = engines["jinja2"].from_string(_PAGE)

    def application(self) -> Any:
        return get_wsgi_application()

    def asgi_application(self) -> Any:
        return get_asgi_application()

    def route(self, rule: str, view: View, *methods: str) -> None:
        self._patterns.append(path(_angled(rule)[1:], require_http_methods(methods)(view)))

    def render(self, request: Any, **bound: object) -> Any:
        return HttpResponse(self._page.render({"bound": bound}, request))

    def redirect(self, request: Any, url: str) -> Any:
        return HttpResponseRedirect(request.META["SCRIPT_NAME"] + url)


def _angled(rule: str) -> str:
    return re.sub(r"\{(\w+):(\w+)\}", r"<\2:\1>", rule)


def _disguise(call: View, view: View, skipped: int = 0) -> View:
    """Give `call` the view's name, text and types, less its first `skipped` parameters."""
    signature = inspect.signature(view)
    call.__name__, call.__qualname__, call.__doc__ = view.__name__, view.__qualname__, view.__doc__
    parameters = list(signature.parameters.values())[skipped:]
    vars(call)["__signature__"] = signature.replace(parameters=parameters)
    return call
