from contextlib import ExitStack

import flask
import pytest
from django.db import transaction
from django.urls import path

from tests.forms.support import page
from tests.support.django_setup import project
from webmcp_surface.integrations.flask import WebMCP
from webmcp_surface.testing import AgentClient


@pytest.fixture
def database():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@pytest.fixture
def django_site(database):
    """Opens the home page of a project that has these URLs too."""
    with ExitStack() as stack:

        def open_site(*patterns, user=None, **settings):
            urls = [path("", page), path("done/", page), *patterns]
            client = stack.enter_context(project(urls, **settings))
            if user is not None:
                client.force_login(user)
            return AgentClient(client).open("/")

        yield open_site


@pytest.fixture
def app():
    app = flask.Flask("forms")
    app.secret_key = "test"
    WebMCP(app, providers=[])
    app.add_url_rule("/", "home", lambda: flask.render_template_string("{{ agent_surface() }}"))
    return app
