import pytest
from django import forms
from django.contrib.auth.mixins import PermissionRequiredMixin
from django.contrib.auth.models import Group, Permission, User
from django.shortcuts import redirect
from django.urls import path
from django.views import View, generic

from tests.forms.support import Note, page, publish, schema_of
from webmcp_surface import agent_action

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "OPTIONS": {
            "loaders": [
                (
                    "django.template.loaders.locmem.Loader",
                    {"form.html": "{% load webmcp %}{{ form }}{% agent_surface %}"},
                )
            ]
        },
    }
]


class Guarded(PermissionRequiredMixin):
    model = Group
    permission_required = "auth.change_group"
    template_name = "form.html"
    success_url = "/done/"


class AddGroupView(Guarded, generic.CreateView):
    """Add a group."""

    fields = ["name"]


class EditGroupView(Guarded, generic.UpdateView):
    """Edit a group."""

    fields = ["name", "permissions"]


class DeleteGroupView(Guarded, generic.DeleteView):
    """Delete a group."""


URLS = [
    path("groups/add/", agent_action(AddGroupView.as_view())),
    path("groups/<int:pk>/", agent_action(EditGroupView.as_view())),
    path("groups/<int:pk>/delete/", agent_action(DeleteGroupView.as_view(), destructive=True)),
]


@pytest.fixture
def group(database):
    group = Group.objects.create(name="Old")
    group.permissions.add(Permission.objects.get(codename="change_group"))
    return group


@pytest.fixture
def agent(django_site, group):
    user = User.objects.create(username="editor")
    user.groups.add(group)
    return django_site(*URLS, user=user, TEMPLATES=TEMPLATES)


def test_create(agent):
    assert schema_of(agent, "add_group") == {
        "type": "object",
        "properties": {"name": {"type": "string", "maxLength": 150}},
        "required": ["name"],
    }
    assert "already exists" in agent.call("add_group", name="Old")["problems"]["name"]
    assert agent.call("add_group", name="New")["url"] == "/done/"
    assert Group.objects.count() == 2


def test_update_on_the_page_of_its_record(agent, group):
    assert "Can change group" not in str(agent.tools())
    schema = schema_of(agent.open(f"/groups/{group.pk}/"), "edit_group")
    assert list(schema["properties"]) == ["name", "permissions"]
    assert "Can change group" in schema["properties"]["permissions"]["description"]
    assert agent.call("edit_group", name="New")["url"] == "/done/"
    group.refresh_from_db()
    assert (group.name, group.permissions.count()) == ("New", 1)


def test_delete(agent):
    other = Group.objects.create(name="Other")
    assert agent.call("delete_group", pk=999)["error"] == "not_found"
    assert agent.call("delete_group", pk=other.pk)["url"] == "/done/"
    assert Group.objects.count() == 1


@pytest.mark.parametrize(("name", "error"), [(None, "login_required"), ("guest", "forbidden")])
def test_permission_mixins_refuse(django_site, group, name, error):
    user = name and User.objects.create(username=name)
    agent = django_site(*URLS, user=user, TEMPLATES=TEMPLATES)
    assert agent.call("add_group", name="New")["error"] == error
    assert agent.call("edit_group", pk=group.pk, name="New")["error"] == error
    assert agent.call("delete_group", pk=group.pk)["error"] == error
    assert [it.name for it in Group.objects.all()] == ["Old"]


def test_a_form_view_that_picks_its_class_for_each_request(django_site):
    saved = []

    class NoteView(generic.FormView):
        initial = {"pinned": True}

        def get_form_class(self):
            return Note if self.request.user.is_anonymous else forms.Form

        def form_valid(self, form):
            saved.append(form.cleaned_data)
            return redirect("/done/")

    agent = django_site(publish(NoteView.as_view(template_name="form.html")), TEMPLATES=TEMPLATES)
    assert schema_of(agent)["required"] == ["text"]
    agent.call("do", text="x")
    assert saved == [{"text": "x", "pinned": True}]


def test_a_decorated_method(django_site):
    saved = []

    class NoteView(View):
        def get(self, request):
            return page(request, "{{ form }}", form=Note(initial={"text": "Draft"}))

        @agent_action(name="do", form=Note)
        def post(self, request):
            """Save the note."""
            form = Note(request.POST)
            saved.append(form.is_valid() and form.cleaned_data)
            return redirect("/done/")

    agent = django_site(path("note/", NoteView.as_view()))
    assert "required" not in schema_of(agent)
    agent.call("do", pinned=True)
    assert saved == [{"text": "Draft", "pinned": True}]
