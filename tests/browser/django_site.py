"""Django with its real sign-in, a token that scripts can't read, and a cached page."""

import os

import django
from django.conf import settings

MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "webmcp_surface.integrations.django.WebMCPMiddleware",
]
APPS = ["django.contrib.auth", "django.contrib.contenttypes", "webmcp_surface.integrations.django"]
settings.configure(
    SECRET_KEY="test",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF="tests.browser.django_urls",
    INSTALLED_APPS=APPS,
    MIDDLEWARE=MIDDLEWARE,
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ["DATABASE"]}},
    SESSION_ENGINE="django.contrib.sessions.backends.cache",
    CSRF_HEADER_NAME="HTTP_X_SITE_TOKEN",
    **{os.environ["TOKEN_SETTING"]: True},
)
django.setup()


def create_app():
    from django.core.management import call_command
    from django.core.wsgi import get_wsgi_application

    call_command("migrate", verbosity=0, skip_checks=True)
    return get_wsgi_application()
