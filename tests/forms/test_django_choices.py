import json

import pytest
from django import forms
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import Group, User
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.views.decorators.http import require_POST

from tests.forms.support import form_view, page, publish, schema_of


class Assign(forms.Form):
    note = forms.CharField(required=False)
    team = forms.ModelChoiceField(Group.objects.order_by("pk"))
    owner = forms.ModelChoiceField(User.objects.all(), required=False)


@pytest.fixture
def user(database):
    Group.objects.bulk_create([Group(1, "Secret team"), Group(2, "Other, team")])
    return User.objects.create(pk=7, username="secret_user")


def told(agent):
    """Everything that a visitor can learn from the tag, the schema and a wrong call."""
    return json.dumps([agent.html, agent.tools(), agent.call("do", team=99, owner=99)]).lower()


def test_an_admitted_visitor_gets_choices_but_the_tag_has_none(django_site, user):
    saved = []
    agent = django_site(publish(login_required(form_view(Assign, saved)), form=Assign), user=user)
    assert "ecret" not in agent.html
    assert schema_of(agent)["properties"]["team"] == {
        "type": "integer",
        "description": '1=Secret team, "2=Other, team"',
    }
    assert "1=Secret team" in agent.call("do", team=99)["problems"]["team"]
    agent.call("do", team="secret team", owner=7)
    assert (saved[0]["team"].pk, saved[0]["owner"]) == (1, user)


SLOTS = ["Mon 10:00", "Tue 10:00"]


class FromQueryset(forms.Form):
    slot = forms.ModelChoiceField(Group.objects.filter(name=SLOTS[1]), to_field_name="name")


class Narrowed(forms.Form):
    slot = forms.ChoiceField(choices=[(slot, slot) for slot in SLOTS])

    def __init__(self, data):
        super().__init__(data)
        self.fields["slot"].choices = self.fields["slot"].choices[1:]


@pytest.mark.parametrize("form", [FromQueryset, Narrowed])
def test_a_visitors_own_choices_are_listed_without_a_guess(django_site, database, form):
    Group.objects.bulk_create(Group(name=slot) for slot in SLOTS)
    agent = django_site(publish(form_view(form, []), form=form))
    assert agent.call("do", slot=SLOTS[0])["problems"]["slot"].endswith("one of Tue 10:00)")


def denies_first(request):
    raise PermissionDenied


def denies_after_building(request):
    Assign(request.POST or None)
    raise PermissionDenied


def denies_with_a_200(request):
    return page(request, "Staff only.", form=Assign(request.POST or None))


@pytest.mark.parametrize("fields", [{}, {"fields": ["team", "owner"]}])
@pytest.mark.parametrize(
    ("view", "error"),
    [
        (login_required(form_view(Assign, [])), "login_required"),
        (require_POST(login_required(form_view(Assign, []))), "login_required"),
        (denies_first, "forbidden"),
        (denies_after_building, "forbidden"),
        (denies_with_a_200, "refused"),
    ],
)
def test_guards_inside_the_view_keep_choices_from_others(django_site, user, view, error, fields):
    agent = django_site(publish(view, form=Assign, **fields))
    assert "secret" not in told(agent)
    assert agent.call("do", team=1)["error"] == error


@pytest.mark.parametrize(
    "source",
    [
        "{{ form.team }}",
        "{{ form.team }}<input type=hidden name=owner>",
        "{% for option in form.team %}<input type='radio' name='team'>{% endfor %}",
    ],
)
def test_choices_that_the_page_does_not_show_are_not_told(django_site, user, source):
    text = told(django_site(publish(form_view(Assign, [], source), form=Assign)))
    assert "secret team" in text
    assert "secret_user" not in text


def test_a_widget_that_lists_nothing_keeps_its_choices(django_site, user):
    class Autocomplete(forms.Select):
        def optgroups(self, name, value, attrs=None):
            return []

    class Typed(forms.Form):
        team = forms.ModelChoiceField(Group.objects.all(), widget=forms.TextInput)
        owner = forms.ModelChoiceField(User.objects.all(), widget=Autocomplete)

    assert "secret" not in told(django_site(publish(form_view(Typed, []), form=Typed)))


def test_a_page_costs_people_no_query_for_choices(django_site, user):
    class Called(Assign):
        team = forms.ChoiceField(choices=lambda: Group.objects.values_list("pk", "name"))

    agent = django_site(publish(form_view(Called, []), form=Called))
    with CaptureQueriesContext(connection) as queries:
        assert "data-webmcp" in agent.client.get("/").text
    assert list(queries) == []
    assert "Secret team" in schema_of(agent)["properties"]["team"]["description"]


def test_ten_thousand_rows_are_neither_listed_nor_read(django_site, user):
    Group.objects.bulk_create(Group(number, f"g{number}") for number in range(3, 10_001))
    labelled, saved = [], []

    class Counting(forms.ModelChoiceField):
        def label_from_instance(self, group):
            labelled.append(group)
            return group.name

    class Large(forms.Form):
        team = Counting(Group.objects.order_by("pk"))

    agent = django_site(publish(form_view(Large, saved), form=Large))
    note = schema_of(agent)["properties"]["team"]["description"]
    assert note == "Too many to list, such as 1=Secret team"
    assert agent.call("do", team=10_001)["problems"]["team"].startswith("Select a valid choice.")
    agent.call("do", team=9_999)
    assert saved[0]["team"].name == "g9999"
    assert len(labelled) < 500
    assert agent.client.get("/do/").text.count("<option") == 10_001


def test_when_hides_the_tool_and_its_choices(django_site, user):
    agent = django_site(publish(form_view(Assign, []), form=Assign, when=lambda request: False))
    assert agent.client.get("/do/", headers={"WebMCP": "describe do"}).json() == {"tool": None}


def test_a_fragment_cache_never_keeps_half_a_form(django_site, user):
    source = "{% load cache %}{% cache 60 assign_form %}{{ form }}{% endcache %}"
    agent = django_site(publish(form_view(Assign, [], source), form=Assign))
    assert "secret_user" in agent.client.get("/do/").text
