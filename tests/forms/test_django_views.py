import pytest
from asgiref.sync import sync_to_async
from django import forms
from django.contrib import messages
from django.contrib.auth.models import Group, User
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.template import engines
from django.urls import path
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_POST
from starlette.testclient import TestClient

from tests.forms.support import Note, form_view, page, publish, schema_of
from tests.support.django_setup import project
from webmcp_surface import agent_action, agent_state
from webmcp_surface.testing import AgentClient


class Profile(forms.ModelForm):
    class Meta:
        model = User
        fields = ["username", "first_name", "is_active", "groups", "date_joined"]


@pytest.fixture
def user(database):
    user = User.objects.create(username="old", first_name="Kept")
    user.groups.add(Group.objects.create(name="team"))
    return user


def assert_only_the_username_changed(user):
    now = User.objects.get(pk=user.pk)
    assert (now.username, now.first_name, now.is_active) == ("new", "Kept", True)
    assert now.groups.count() == 1
    assert now.date_joined == user.date_joined.replace(microsecond=0)


def save(form):
    if not form.is_valid():
        return JsonResponse(form.errors, status=400)
    assert form.changed_data == ["username"]
    form.save()
    return redirect("/done/")


def both_methods(request, pk):
    instance = get_object_or_404(User, pk=pk)
    if request.method == "POST":
        return save(Profile(request.POST, instance=instance, prefix="user"))
    return page(request, "{{ form }}", form=Profile(instance=instance, prefix="user"))


def never_checks_the_method(request, pk):
    return save(Profile(request.POST, instance=User.objects.get(pk=pk)))


def nothing_for_a_get(request, pk):
    if request.method == "POST":
        return never_checks_the_method(request, pk)


async def asynchronous(request, pk):
    return await sync_to_async(both_methods)(request, pk)


@pytest.mark.parametrize(
    "view",
    [
        both_methods,
        require_POST(both_methods),
        csrf_protect(both_methods),
        never_checks_the_method,
        nothing_for_a_get,
        asynchronous,
    ],
)
def test_editing_one_field_changes_no_other(django_site, user, view):
    agent = django_site(publish(view, "users/<int:pk>/", form=Profile))
    assert schema_of(agent)["required"] == ["pk"]
    assert list(agent.call("do", pk=user.pk, username="a b")["problems"]) == ["username"]
    assert agent.call("do", pk=user.pk, username="new")["url"] == "/done/"
    assert_only_the_username_changed(user)


def test_a_view_that_copies_the_post_keeps_its_own_changes(django_site, user):
    class Names(forms.ModelForm):
        class Meta:
            model = User
            fields = ["username", "first_name", "last_name", "is_active"]

    @require_POST
    def view(request):
        form = Names({**request.POST.dict(), "last_name": "Set"}, instance=user)
        form.save()
        return redirect("/done/")

    user.last_name = "Before"
    django_site(publish(view, form=Names)).call("do", username="new")
    user.refresh_from_db()
    assert (user.first_name, user.last_name, user.is_active) == ("Kept", "Set", True)


def test_a_page_that_saves_whatever_it_gets_is_not_run_by_a_look(django_site):
    class Preferences(forms.Form):
        emails = forms.BooleanField(required=False)

    saved = []

    def view(request):
        form = Preferences(request.POST)
        if form.is_valid():
            saved.append(form.cleaned_data)
        return redirect("/done/")

    django_site(publish(view, form=Preferences)).call("do", emails=True)
    assert saved == [{"emails": True}]


def test_a_view_with_no_get_logs_no_error_when_a_page_loads(django_site, caplog):
    def view(request):
        if request.method == "POST":
            return form_view(Note, [])(request)

    assert schema_of(django_site(publish(view, form=Note)))["required"] == ["text"]
    assert caplog.text == ""


@pytest.mark.parametrize("is_async", [False, True])
def test_under_asgi(is_async):
    saved = []
    view = form_view(Note, saved, initial={"pinned": True})

    async def async_view(request):
        return view(request)

    tool = publish(async_view if is_async else view, form=Note)
    with project([path("", page), path("done/", page), tool]):
        agent = AgentClient(TestClient(ASGIHandler())).open("/")
        assert list(agent.call("do")["problems"]) == ["text"]
        agent.call("do", text="x")
    assert saved == [{"text": "x", "pinned": True}]


def test_the_view_gets_an_ordinary_post(django_site):
    seen = []

    def view(request):
        if request.method == "POST":
            seen.extend([request.content_type, request.POST.dict(), QueryDict(request.body).dict()])
        return form_view(Note, [])(request)

    django_site(publish(view, form=Note, fixed={"save": "Save"})).call("do", text="é & 札")
    kind, post, body = seen
    assert (kind, post) == ("application/x-www-form-urlencoded", body)
    assert len(post.pop("csrfmiddlewaretoken")) == 64
    assert post == {"text": "é & 札", "save": "Save"}


def test_a_subclass_with_extra_arguments_and_values_only_on_get(django_site, user):
    class OwnNote(Note):
        def __init__(self, owner, *args, **kwargs):
            super().__init__(*args, **kwargs)
            self.fields["team"] = forms.ModelChoiceField(owner.groups.all(), to_field_name="name")

    saved = []

    def view(request):
        if request.method == "GET":
            return page(request, "{{ form }}", form=OwnNote(request.user, initial={"pinned": True}))
        form = OwnNote(request.user, request.POST)
        saved.append(form.is_valid() and form.cleaned_data["pinned"])
        return redirect("/done/")

    agent = django_site(publish(view, form=Note), user=user)
    assert schema_of(agent)["properties"]["team"]["enum"] == ["team"]
    agent.call("do", text="a", team="team")
    assert saved == [True]


def test_a_factory_is_asked_only_for_an_admitted_visitor(django_site, user):
    saved = []

    def factory(request, slot) -> Note:
        return Note(initial={"text": f"{request.user.first_name} {slot}"})

    @require_POST
    def view(request, slot):
        if request.user.is_anonymous:
            return redirect("/accounts/login/")
        return form_view(Note, saved)(request)

    agent = django_site(publish(view, "<int:slot>/", form=factory))
    assert agent.call("do", slot=3, pinned=True)["error"] == "login_required"
    agent.client.force_login(user)
    agent.call("do", slot=3, pinned=True)
    assert saved == [{"text": "Kept 3", "pinned": True}]


def test_a_factory_picks_among_forms_of_one_class(django_site):
    saved = []

    def view(request):
        first, second = (Note(request.POST or None, prefix=prefix) for prefix in "ab")
        for form in (first, second):
            if form.is_valid():
                saved.append(form.prefix)
                return redirect("/done/")
        return page(request, "{{ a }}{{ b }}", a=first, b=second)

    agent = django_site(publish(view, form=lambda request: Note(prefix="b")))
    assert schema_of(agent)["required"] == ["text"]
    assert agent.call("do", text="x")["url"] == "/done/"
    assert saved == ["b"]


def test_a_second_form_is_not_emptied_in_silence(django_site, user):
    class Extra(forms.ModelForm):
        class Meta:
            model = User
            fields = ["first_name", "is_active"]

    def view(request):
        note, extra = Note(request.POST or None), Extra(request.POST or None, instance=user)
        if note.is_valid() and extra.is_valid():
            extra.save()
            return redirect("/done/")
        return page(request, "{{ note }}{{ extra }}", note=note, extra=extra)

    assert django_site(publish(view, form=Note)).call("do", text="x")["url"] == "/done/"
    user.refresh_from_db()
    assert (user.first_name, user.is_active) == ("Kept", True)


def test_a_look_leaves_messages_and_the_session_alone(django_site):
    def view(request):
        if request.method == "GET":
            list(messages.get_messages(request))
            request.session["looks"].append(1)
            request.session.modified = True
            messages.error(request, "Only on the form's page")
        return form_view(Note, [])(request)

    def start(request):
        request.session["looks"] = []
        messages.info(request, "Waiting")
        return redirect("/")

    def report(request):
        return JsonResponse([request.session["looks"], *map(str, request._messages)], safe=False)

    agent = django_site(
        path("start/", start),
        path("report/", report),
        publish(view, form=Note, when=lambda request: "looks" in request.session),
    ).open("/start/")
    assert agent.call("do", text="x") == {"result": None, "url": "/done/"}
    assert agent.client.get("/report/").json() == [[], "Waiting"]


def test_one_view_is_several_tools_and_people_see_no_change(django_site):
    saved = []

    def view(request):
        if request.POST.get("clear"):
            saved.clear()
            return HttpResponse(status=204)
        return form_view(Note, saved)(request)

    inner = agent_action(view, name="add", description="Add.", form=Note)
    agent = django_site(publish(inner, fixed={"clear": 1}), path("plain/", view))
    agent.call("add", text="x")
    assert len(saved) == 1
    assert agent.open("/").call("do", text="x")["problems"] == {"text": "unknown key; leave it out"}
    assert "isError" not in agent.call("do")
    assert saved == []
    assert agent.client.get("/do/").content == agent.client.get("/plain/").content


def test_a_search_form_is_a_read(django_site):
    class Search(forms.Form):
        q = forms.CharField(min_length=2)
        size = forms.IntegerField(initial=20)

    def view(request):
        form = Search(request.GET or None)
        found = f"{form.cleaned_data['q']} {form.cleaned_data['size']}" if form.is_valid() else ""
        return page(request, "{{ form }}<p>{{ found }}", form=form, found=found)

    agent = django_site(publish(view, form=Search, read_only=True))
    assert list(agent.call("do", q="a")["problems"]) == ["q"]
    assert agent.call("do", q="atlas")["url"] == "/do/?q=atlas&size=20"
    assert "<p>atlas 20" in agent.html


def test_a_field_named_like_a_path_parameter(django_site):
    saved = []
    view = form_view(Note, saved)
    agent = django_site(publish(lambda request, text: view(request), "<text>/edit/", form=Note))
    agent.call("do", text="old", new_text="new")
    assert saved[0]["text"] == "new"


def test_a_third_party_page_gets_the_tag_and_state_from_its_context(django_site):
    def third_party(request):
        template = engines["django"].from_string("<html><body>{{ items }}</body></html>")
        return HttpResponse(template.render({"items": [1, 2]}, request))

    @agent_state
    def items(context):
        return context["items"]

    @agent_state
    def elsewhere(context):
        return context["orders"]

    settings = {"INJECT": ["theirs"], "PROVIDERS": [items, elsewhere]}
    agent = django_site(path("theirs/", third_party, name="theirs"), WEBMCP=settings)
    assert agent.open("/theirs/").state() == {"items": [1, 2]}
