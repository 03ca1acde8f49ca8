"""Django 6's own CSP. Django 5.2 has none, so only scripts/test-versions names this file."""

import re

import pytest
from django.conf import settings
from django.http import HttpResponse
from django.template import engines
from django.urls import path
from django.utils.csp import CSP

from tests.support.django_setup import project
from webmcp_surface import agent_action
from webmcp_surface.testing import AgentClient

WITH_CSP = {
    "MIDDLEWARE": ["django.middleware.csp.ContentSecurityPolicyMiddleware", *settings.MIDDLEWARE],
    "SECURE_CSP": {"script-src": [CSP.NONCE]},
}


def page(source):
    return lambda request: HttpResponse(engines["django"].from_string(source).render({}, request))


@agent_action
def greet(request, name: str):
    """Greet someone."""
    return f"Hello, {name}."


URLS = [
    path("tagged", page("{% load webmcp %}{% agent_surface %}")),
    path("injected", page("<html><body></body></html>"), name="injected"),
    path("greet", greet),
]


@pytest.mark.parametrize("url", ["/tagged", "/injected"])
def test_the_tag_has_the_nonce_of_its_own_responses_policy(url):
    with project(URLS, WEBMCP={"PROVIDERS": [], "INJECT": ["injected"]}, **WITH_CSP) as client:
        responses = [client.get(url), client.get(url)]
        reply = AgentClient(client).open(url).call("greet", name="Test")

    nonces = [re.findall(r'<script [^>]*nonce="([^"]+)"', it.text) for it in responses]
    for response, (manifest, loader) in zip(responses, nonces, strict=True):
        assert manifest == loader
        assert response["Content-Security-Policy"] == f"script-src 'nonce-{loader}'"
    assert nonces[0] != nonces[1]
    assert reply == {"result": "Hello, Test."}


def test_without_the_middleware_the_tag_has_no_nonce():
    with project(URLS) as client:
        assert "nonce" not in client.get("/tagged").text
