"""What is particular to Django."""

import io
import json

import pytest
from django.conf import settings
from django.core.management import call_command
from django.core.management.base import SystemCheckError
from django.db import connection
from django.http import HttpResponse
from django.template import engines
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import include, path, re_path
from django.utils.translation import gettext_lazy
from django.views import View
from django.views.decorators.cache import cache_page
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import etag, require_http_methods, require_POST

from tests.support.django_setup import project
from webmcp_surface import Refusal, Reply, agent_action, publish_state
from webmcp_surface.testing import AgentClient

# These need the apps to be loaded.
# isort: split
from django.conf.urls.i18n import i18n_patterns
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import Group, User
from django.views.generic import CreateView


def home(request, **_):
    publish_state("motto", "Hello")
    source = "{% load webmcp %}<body>{% agent_surface %}" + " " * 300
    return HttpResponse(engines["django"].from_string(source).render({}, request))


@agent_action
def add_group(request, name: str, then: str = ""):
    """Add a group."""
    Group.objects.create(name=name)
    if then:
        raise {"refuse": Refusal, "crash": RuntimeError}[then]("No.")
    return {"groups": Group.objects.count()}


@agent_action(read_only=True)
def groups(request):
    """List the groups."""
    return Group.objects.values("id", "name")


@pytest.fixture(autouse=True)
def _empty_tables():
    yield
    Group.objects.all().delete()
    User.objects.all().delete()


@pytest.mark.parametrize(("then", "error"), [("refuse", "refused"), ("crash", "server_error")])
def test_an_error_rolls_back_under_atomic_requests(monkeypatch, then, error):
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
    with project([path("", home), path("add", add_group)]) as client:
        agent = AgentClient(client).open("/")

        assert agent.call("add_group", name="lost", then=then)["error"] == error
        person = Client(raise_request_exception=False)
        assert person.post("/add", {"name": "lost too", "then": then}).status_code in (409, 500)
        assert agent.call("add_group", name="kept") == {"result": {"groups": 1}}


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"CSRF_USE_SESSIONS": True},
        {"CSRF_COOKIE_HTTPONLY": True, "CSRF_HEADER_NAME": "HTTP_X_XSRF"},
    ],
)
def test_the_csrf_check_is_met_however_it_is_set(overrides):
    with project([path("", home), path("add", add_group)], **overrides) as client:
        assert AgentClient(client).open("/").call("add_group", name="a") == {
            "result": {"groups": 1}
        }
        assert client.post("/add", {"name": "b"}).status_code == 403


def test_a_multipart_call_is_refused():
    with project([path("add", add_group)]) as client:
        token = client.get("/add", headers={"WebMCP": "session"}).json()["session"]["headers"]
        answer = client.post("/add", {"name": "a"}, headers={**token, "WebMCP": "call add_group"})

    assert answer.json()["reply"]["message"] == "The body must be JSON."


def test_the_session_names_the_user_without_revealing_them():
    def fingerprint():
        return client.get("/", headers={"WebMCP": "session"}).json()["session"]["user"]

    first, second = (User.objects.create(username=name) for name in ("first", "second"))
    with project([path("", home)]) as client:
        seen = [fingerprint()]
        for user in (first, second, first):
            client.force_login(user)
            seen.append(fingerprint())

    assert len(set(seen)) == 3
    assert seen[1] == seen[3]


@pytest.mark.parametrize("login_url", [None, "/staff/entrance", "https://id.example/authorize"])
def test_login_required_below_the_decorator_is_never_a_success(login_url):
    @agent_action
    @login_required(login_url=login_url)
    def leave(request):
        """Leave."""
        return request.user.username

    with project([path("", home), path("leave", leave)]) as client:
        agent = AgentClient(client).open("/")
        assert agent.call("leave")["error"] == "login_required"
        client.force_login(User.objects.create(username="member"))
        assert agent.call("leave") == {"result": "member"}


def test_a_sign_up_that_goes_on_to_the_login_page_is_a_success():
    class SignUp(CreateView):
        """Sign up."""

        model, fields, success_url = User, ["username"], settings.LOGIN_URL

        def render_to_response(self, context):
            return HttpResponse(str(context["form"]))

    sign_up = agent_action(SignUp.as_view())
    with project([path("", home), path("join", sign_up), path("accounts/login/", home)]) as client:
        reply = AgentClient(client).open("/").call("sign_up", username="new")

    assert (reply.get("error"), reply["url"]) == (None, "/accounts/login/")
    assert User.objects.get().username == "new"


def test_an_unsafe_object_is_never_dumped(caplog):
    @agent_action(read_only=True)
    def me(request):
        """Show the user."""
        return {"user": request.user}

    with project([path("", home), path("me", me)]) as client:
        client.force_login(User.objects.create(username="member", password="canary"))
        reply = AgentClient(client).open("/").call("me")

        assert reply["error"] == "server_error"
        assert "canary" not in str(reply) + client.get("/me").text
    assert "DeclarationError" in caplog.text


def test_a_queryset_costs_a_limit_and_a_count():
    Group.objects.bulk_create(Group(name=f"Group {number}") for number in range(3000))
    with project([path("", home), path("groups", groups)]) as client:
        agent = AgentClient(client).open("/")
        with CaptureQueriesContext(connection) as queries:
            *rows, cut = agent.call("groups")["result"]

    assert cut.missing == 3000 - len(rows)
    assert [("LIMIT" in it["sql"], "COUNT" in it["sql"]) for it in queries] == [
        (True, False),
        (False, True),
    ]


@pytest.mark.parametrize("decorate", [cache_page(60), etag(lambda request: "same"), gzip_page])
def test_state_is_read_past_a_cache_and_never_reaches_a_person(decorate):
    patterns = [path("cached", decorate(home)), path("groups", decorate(groups))]
    with project(patterns) as client:
        client.defaults["HTTP_ACCEPT_ENCODING"] = "identity"
        agent = AgentClient(client).open("/cached")
        page, data = agent.html, client.get("/groups").content
        client.defaults["HTTP_ACCEPT_ENCODING"] = "gzip"

        assert agent.state() == {"motto": "Hello"}
        assert agent.call("groups") == {"result": []}
        client.defaults["HTTP_ACCEPT_ENCODING"] = "identity"
        assert (client.get("/cached").text, client.get("/groups").content) == (page, data)


def test_a_site_wide_cache_keeps_people_and_agents_apart():
    middleware = [
        "django.middleware.cache.UpdateCacheMiddleware",
        "django.middleware.cache.FetchFromCacheMiddleware",
        settings.MIDDLEWARE[-1],
    ]
    with project([path("site-wide", home)], MIDDLEWARE=middleware) as client:
        agent = AgentClient(client).open("/site-wide")
        assert agent.state() == {"motto": "Hello"}
        assert "Age" in client.get("/site-wide")
        assert client.get("/site-wide").text == agent.html


def test_routes_are_found_through_includes_regexes_and_plain_decorators():
    def forgetful(view):
        return lambda *args, **kwargs: view(*args, **kwargs)

    @require_http_methods(["DELETE"])
    @agent_action
    def drop(request, shop: str, year: int, mode):
        """Drop a year."""
        return [shop, year, mode]

    class Tags(View):
        @agent_action(name="tag")
        def put(self, request, shop, label: str):
            """Tag it."""
            return [shop, label]

    inner = [
        re_path(r"^years/(?P<year>(19|20)[0-9]{2})/?$", forgetful(drop), {"mode": "soft"}),
        path("tags", Tags.as_view()),
    ]
    with project([path("", home), path("größe/<slug:shop>/", include((inner, "shop")))]) as client:
        agent = AgentClient(client).open("/")

        assert agent.tools()["drop"]["inputSchema"]["required"] == ["shop", "year"]
        assert agent.call("drop", shop="a", year=2024) == {"result": ["a", 2024, "soft"]}
        assert list(agent.call("drop", shop="a", year=1024)["problems"]) == ["year"]
        assert agent.call("tag", shop="a", label="b") == {"result": ["a", "b"]}


def test_urls_and_lazy_descriptions_follow_the_language():
    @agent_action(description=gettext_lazy("Enter a valid date."))
    def speak(request):
        return request.LANGUAGE_CODE

    middleware = ["django.middleware.locale.LocaleMiddleware", *settings.MIDDLEWARE]
    patterns = i18n_patterns(path("", home), path("speak", speak))
    with project(patterns, MIDDLEWARE=middleware) as client:
        agent = AgentClient(client)
        assert agent.open("/de/").call("speak") == {"result": "de"}
        assert agent.tools()["speak"]["description"] == "Bitte ein gültiges Datum eingeben."
        assert agent.open("/en/").call("speak") == {"result": "en"}
        assert agent.tools()["speak"]["description"] == "Enter a valid date."


def test_urls_follow_the_script_prefix():
    with project([path("", home), path("add", add_group)]) as client:
        page = client.get("/", SCRIPT_NAME="/my shop").text
    assert '"url":"/my%20shop/add"' in page
    assert 'src="/my%20shop/_webmcp/' in page


def test_the_frameworks_trusted_origins_count():
    sender = {"Sec-Fetch-Site": "same-site", "Origin": "https://a.example.com", "WebMCP": "state"}
    with project([path("", home)], CSRF_TRUSTED_ORIGINS=["https://*.example.com"]) as client:
        assert client.get("/", headers=sender).status_code == 200
        assert (
            client.get("/", headers={**sender, "Origin": "https://badexample.com"}).status_code
            == 403
        )


@pytest.mark.parametrize("backend", ["filebased.FileBasedCache", "dummy.DummyCache"])
def test_writes_are_recorded_whatever_the_cache(tmp_path, backend):
    caches = {"default": {"BACKEND": f"django.core.cache.backends.{backend}", "LOCATION": tmp_path}}
    headers = {"WebMCP": "call add_group", "Idempotency-Key": "once"}
    with project([path("add", add_group)], CACHES=caches):
        answers = [
            Client().post("/add", {"name": "a"}, "application/json", headers=headers) for _ in "12"
        ]

    assert [it.json()["reply"] for it in answers] == [{"result": {"groups": 1}}] * 2
    assert any(tmp_path.iterdir()) == ("File" in backend)


def test_debug_sends_server_timing_and_a_token_count():
    @require_POST
    @agent_action(read_only=True)
    def look(request):
        """Look."""
        return Reply({"seen": True})

    with project([path("look", look)], DEBUG=True):
        answer = Client().post("/look", "", "application/json", headers={"WebMCP": "call look"})

    phases = [part.split(";")[0] for part in answer["Server-Timing"].split(", ")]
    assert phases == ["validate", "view", "encode", "total"]
    assert json.loads(answer.content)["tokens"] == 7


def test_the_command_lists_routes_hints_and_tokens():
    out = io.StringIO()
    with project([path("add", add_group), path("groups", groups)]):
        call_command("webmcp", stdout=out)

    header, first, second, *_ = (line.split() for line in out.getvalue().splitlines())
    assert header == ["Tool", "Route", "Hints", "Tokens"]
    assert (first[:4], second[:4]) == (
        ["add_group", "POST", "/add", "-"],
        ["groups", "GET", "/groups", "readOnly"],
    )
    assert f"Tools: 2, {int(first[4]) + int(second[4])} tokens." in out.getvalue()


@pytest.mark.parametrize(
    ("patterns", "overrides", "words"),
    [
        ([], {"MIDDLEWARE": []}, "webmcp.E001"),
        ([], {"MIDDLEWARE": settings.MIDDLEWARE[::-1]}, "webmcp.W001"),
        ([], {"WEBMCP": {"budget": 500}}, "Did you mean BUDGET"),
        ([re_path(r"^([0-9]+)$", add_group)], {}, "named groups"),
    ],
)
def test_system_checks(patterns, overrides, words):
    with project(patterns, **overrides), pytest.raises(SystemCheckError, match=words):
        call_command("check", "--fail-level=WARNING", "--tag=webmcp")
