"""With JINJA set, pages are rendered by Django's Jinja2 backend."""

import os
import re

import django
from django.conf import settings
from django.contrib import messages
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.http import (
    Http404,
    HttpResponse,
    HttpResponseRedirect,
    JsonResponse,
    StreamingHttpResponse,
)
from django.template import engines
from django.urls import include, path
from django.utils.deprecation import MiddlewareMixin

from tests.behaviour.apps import site
from tests.behaviour.apps.kit import Kit

JINJA = bool(os.environ.get("JINJA"))
ENGINE = "jinja2.Jinja2" if JINJA else "django.DjangoTemplates"

settings.configure(
    SECRET_KEY="test",
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django.contrib.messages", "webmcp_surface.integrations.django"],
    SESSION_ENGINE="django.contrib.sessions.backends.signed_cookies",
    MIDDLEWARE=[
        "django.middleware.gzip.GZipMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        f"{__name__}.ZoneGuard",
        "webmcp_surface.integrations.django.WebMCPMiddleware",
    ],
    TEMPLATES=[{"BACKEND": f"django.template.backends.{ENGINE}", "NAME": "pages"}],
    WEBMCP={name.upper(): value for name, value in site.SETTINGS.items()},
)
django.setup()


class ZoneGuard(MiddlewareMixin):
    def process_view(self, request, *_):
        if "/zone/" in request.path and not request.session.get("user"):
            return HttpResponseRedirect("/login")
        return None


class DjangoKit(Kit):
    html = HttpResponse
    redirect = HttpResponseRedirect
    flashes = "{% for text in flashes %}<p>{{ text }}</p>{% endfor %}"

    def tag(self, *boundaries, **options):
        if JINJA:
            return super().tag(*boundaries, **options)
        arguments = [*map(repr, boundaries), *(f"{key}={it!r}" for key, it in options.items())]
        return "{% load webmcp %}{% agent_surface " + " ".join(arguments) + " %}"

    def _render(self, request, source, context):
        template = engines["pages"].from_string(self.layout(source))
        return template.render({**context, "flashes": messages.get_messages(request)}, request)

    def page(self, request, source, **context):
        return HttpResponse(self._render(request, source, context))

    def streamed_page(self, request, source, **context):
        def chunks():
            yield self._render(request, source, context)

        async def async_chunks():
            yield self._render(request, source, context)

        return StreamingHttpResponse(async_chunks() if hasattr(request, "scope") else chunks())

    def json(self, data, status=200):
        return JsonResponse(data, status=status)

    def text(self, text, status, headers=None):
        return HttpResponse(text, "text/plain", status, headers=headers)

    def session(self, request):
        return request.session

    def query(self, request):
        return request.GET

    def flash(self, request, level, text):
        getattr(messages, level)(request, text)

    def raise_not_found(self):
        raise Http404

    def login_required(self, view):
        return self.guard(view, lambda request: request.session.get("user"))


kit = DjangoKit()
grouped = []
urlpatterns = [path("group/", include(grouped))]
for url, _methods, view in site.declare(kit):
    rule = re.sub(r"\{(\w+):(\w+)\}", r"<\2:\1>", url[1:])
    if rule.startswith("group/"):
        grouped.append(path(rule.removeprefix("group/"), kit.login_required(view)))
    else:
        urlpatterns.append(path(rule, view, name=view.__name__))

wsgi = get_wsgi_application()
asgi = get_asgi_application()
site.watch_log("django.request")
