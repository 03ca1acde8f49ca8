"""Django in this process, configured once on import. Tests vary it with override_settings."""

import types
from contextlib import contextmanager

import django
from django.conf import settings
from django.core.management import call_command
from django.test import Client, override_settings

settings.configure(
    SECRET_KEY="test",
    ALLOWED_HOSTS=["*"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "django.contrib.messages",
        "django.contrib.sessions",
        "webmcp_surface.integrations.django",
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        "webmcp_surface.integrations.django.WebMCPMiddleware",
    ],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
    WEBMCP={"PROVIDERS": []},
)
django.setup()
call_command("migrate", verbosity=0)


@contextmanager
def project(urlpatterns, **overrides):
    """Yield a test client, with the CSRF check on, for a project that has these URLs."""
    urlconf = types.ModuleType("urls")
    urlconf.urlpatterns = urlpatterns
    with override_settings(ROOT_URLCONF=urlconf, **overrides):
        yield Client(enforce_csrf_checks=True, raise_request_exception=False)
