import sys

from django.conf import settings
from django.core.management import execute_from_command_line
from django.http import HttpResponse
from django.template import engines
from django.urls import path

from webmcp_surface import agent_action

settings.configure(
    SECRET_KEY="test",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["webmcp_surface.integrations.django"],
    MIDDLEWARE=[
        "django.middleware.csrf.CsrfViewMiddleware",
        "webmcp_surface.integrations.django.WebMCPMiddleware",
    ],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
)


def home(request):
    page = engines["django"].from_string("<!doctype html>{% load webmcp %}{% agent_surface %}")
    return HttpResponse(page.render({}, request))


@agent_action
def count_to(request, last: int):
    """Count from one."""
    return list(range(1, last + 1))


urlpatterns = [path("", home), path("count", count_to)]
execute_from_command_line(["manage.py", "runserver", "--noreload", sys.argv[1]])
