import datetime
import json
from decimal import Decimal

import pytest
from django import forms
from django.core.validators import MinValueValidator
from django.utils import translation
from django.utils.translation import gettext_lazy

from tests.forms.support import form_view, publish, schema_of
from webmcp_surface.inputs import minimal_schema


class Order(forms.Form):
    title = forms.CharField(min_length=2, max_length=30, help_text="Shown on the <b>label</b>.")
    copies = forms.IntegerField(label="How many?", min_value=1, max_value=9)
    price = forms.DecimalField(required=False, validators=[MinValueValidator(Decimal("0.5"))])
    email = forms.EmailField(required=False)
    speed = forms.ChoiceField(choices=[("", "---"), ("std", "Standard"), ("express", "Express")])
    extras = forms.MultipleChoiceField(choices={"Paper": {1: "Wrap", 2: "Card"}}, required=False)
    gift = forms.BooleanField(required=False)
    due = forms.DateField(required=False)
    origin = forms.CharField(widget=forms.HiddenInput, initial="web")
    photo = forms.FileField(required=False)
    code = forms.CharField(disabled=True, initial="X1")

    def clean(self):
        if self.cleaned_data.get("gift") and not self.cleaned_data.get("email"):
            raise forms.ValidationError("A gift needs an email.")


ORDER = {"title": "Atlas", "copies": 2, "speed": "std"}


@pytest.fixture
def use(django_site):
    def use(form_class, settings=None, action=None, **options):
        saved = []
        view = form_view(form_class, saved, **options)
        tool = publish(view, form=form_class, **action or {})
        return django_site(tool, **settings or {}), saved

    return use


def test_the_schema_has_labels_help_bounds_and_choices(use):
    agent, _ = use(Order)
    assert schema_of(agent) == {
        "type": "object",
        "properties": {
            "title": {
                "type": "string",
                "minLength": 2,
                "maxLength": 30,
                "description": "Shown on the label.",
            },
            "copies": {"type": "integer", "minimum": 1, "maximum": 9, "description": "How many?"},
            "price": {"type": "number", "minimum": 0.5},
            "email": {"type": "string", "format": "email"},
            "speed": {"type": "string", "enum": ["std", "express"], "description": "std=Standard"},
            "extras": {
                "type": "array",
                "items": {"type": "integer"},
                "description": "1=Wrap, 2=Card",
            },
            "gift": {"type": "boolean"},
            "due": {"type": "string", "format": "date"},
        },
        "required": ["title", "copies", "speed"],
    }


def test_the_rewriter_applies_in_the_tag_and_to_the_visitor(use):
    agent, _ = use(Order, {"WEBMCP": {"PROVIDERS": [], "SCHEMA_REWRITER": minimal_schema}})
    assert "minimum" not in agent.html
    assert schema_of(agent)["properties"]["copies"]["description"] == "How many? (1 to 9)"


def test_values_reach_the_form_under_its_prefix(use):
    agent, saved = use(Order, prefix="order")
    given = {"price": 1.5, "extras": [1, 2], "gift": True, "email": "a@example.com"}
    assert agent.call("do", ORDER, due="2027-02-03", **given)["url"] == "/done/"
    assert saved == [
        {
            **ORDER,
            **given,
            "extras": ["1", "2"],
            "due": datetime.date(2027, 2, 3),
            "origin": "web",
            "photo": None,
            "code": "X1",
        }
    ]


def test_field_and_form_errors_become_hints(use):
    agent, saved = use(Order)
    reply = agent.call("do", title="A", speed="expres", gift=True)
    assert reply["error"] == "invalid_input"
    assert reply["problems"].pop("speed").endswith("std, express; did you mean express?)")
    assert reply["problems"] == {
        "title": "Ensure this value has at least 2 characters (it has 1).",
        "copies": "This field is required.",
        "arguments": "A gift needs an email.",
    }
    assert saved == []


@pytest.mark.parametrize(
    ("name", "value", "hint"),
    [
        ("titel", "x", "unknown key; did you mean title?"),
        ("origin", "api", "unknown key; use title, copies, price, email, speed, extras, gift, due"),
        ("title", {"a": 1}, "must be a string, 2 to 30 characters"),
        ("copies", True, "must be an integer, 1 to 9"),
        ("copies", 1.5, "must be an integer, 1 to 9"),
        ("copies", 2**53 + 1, "too large for a JSON number; send it as a string"),
        ("price", "NaN", "must be a number, at least 0.5"),
        ("price", "1e999999", "must be a number, at least 0.5"),
        ("price", "1,5", "must be a number, at least 0.5"),
        ("gift", "maybe", "must be a boolean"),
        ("due", "02/03/2027", "must be a date (YYYY-MM-DD)"),
        ("due", 20270203, "must be a date (YYYY-MM-DD)"),
        ("extras", [1] * 1001, "must have at most 1000 items"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_a_post_cannot_say_is_refused_before_the_view(use, name, value, hint):
    agent, saved = use(Order)
    reply = agent.call("do", {**ORDER, name: value})
    assert (reply["problems"], saved) == ({name: hint}, [])
    assert reply["retry"].startswith("Nothing ran.")


def test_unambiguous_slips_are_mended(use):
    agent, saved = use(Order)
    slips = {"title": 1984, "copies": "2", "speed": "STANDARD", "extras": "[2]", "gift": "false"}
    agent.call("do", params=slips)
    got = {name: saved[0][name] for name in slips}
    assert got == {"title": "1984", "copies": 2, "speed": "std", "extras": ["2"], "gift": False}


def test_unknown_keys_can_be_ignored(use):
    agent, saved = use(Order, {"WEBMCP": {"PROVIDERS": [], "IGNORE_UNKNOWN_KEYS": True}})
    agent.call("do", ORDER, origin="api")
    assert saved[0]["origin"] == "web"


def test_left_out_keeps_and_null_empties(use):
    initial = {**ORDER, "gift": True, "email": "a@example.com", "extras": [2], "due": "2027-02-03"}
    agent, saved = use(Order, initial=initial)
    assert "required" not in schema_of(agent)
    assert schema_of(agent)["properties"]["due"]["description"] == "null empties it"
    agent.call("do", copies=3, title=None, gift=None)
    agent.call("do", due=None, extras=[], gift=False, email="")
    names = ("title", "copies", "gift", "email", "extras", "due")
    assert [[record[name] for name in names] for record in saved] == [
        ["Atlas", 3, True, "a@example.com", ["2"], datetime.date(2027, 2, 3)],
        ["Atlas", 2, False, "", [], None],
    ]


def test_fields_picks_and_fixed_sets(use):
    action = {"fields": ["title", "origin"], "fixed": {"copies": 4, "speed": "express"}}
    agent, saved = use(Order, action=action, prefix="p")
    assert list(schema_of(agent)["properties"]) == ["title", "origin"]
    assert "copies" in agent.call("do", title="Atlas", copies=1)["problems"]
    agent.call("do", title="Atlas", origin="map")
    assert [(it["copies"], it["speed"], it["origin"]) for it in saved] == [(4, "express", "map")]


def test_a_fault_in_a_field_that_the_agent_cannot_set_is_a_refusal(use):
    agent, _ = use(Order, action={"fields": ["title", "speed"]})
    reply = agent.call("do", title="Atlas", speed="std")
    assert reply["error"] == "refused"
    assert reply["message"].endswith("copies: This field is required.")


class PhoneWidget(forms.MultiWidget):
    def decompress(self, value):
        return value.split("-") if value else []


class Phone(forms.MultiValueField):
    def __init__(self):
        widget = PhoneWidget({"area": forms.NumberInput, "line": forms.TextInput})
        super().__init__([forms.IntegerField(), forms.CharField()], widget=widget)

    def compress(self, parts):
        return "-".join(map(str, parts))


class Visit(forms.Form):
    day = forms.DateField(localize=True)
    odd_day = forms.DateField(input_formats=["%d|%m|%y", "%d|%m|%Y"])
    birthday = forms.DateField(widget=forms.SelectDateWidget)
    hour = forms.TimeField(localize=True)
    start = forms.SplitDateTimeField()
    end = forms.DateTimeField(localize=True)
    length = forms.DurationField()
    fee = forms.DecimalField(localize=True)
    ratio = forms.FloatField(localize=True)
    seats = forms.IntegerField(localize=True)
    phone = Phone()
    paid = forms.NullBooleanField()
    extra = forms.JSONField()


VISIT = {
    "day": datetime.date(2027, 2, 3),
    "odd_day": datetime.date(1950, 2, 3),
    "birthday": datetime.date(1990, 12, 1),
    "hour": datetime.time(9, 30, 15),
    "start": datetime.datetime(2027, 2, 3, 9, 30, tzinfo=datetime.UTC),
    "end": datetime.datetime(2027, 2, 3, 11, 0, tzinfo=datetime.UTC),
    "length": datetime.timedelta(minutes=90),
    "fee": Decimal("1234.500"),
    "ratio": 1.125,
    "seats": 12000,
    "phone": "30-1234",
    "paid": False,
    "extra": {"a": [1]},
}
SPOKEN = {
    **{name: it.isoformat() for name, it in VISIT.items() if hasattr(it, "isoformat")},
    **{name: VISIT[name] for name in ("ratio", "seats", "paid")},
    "length": "PT1H30M",
    "fee": "1234.500",
    "phone": [30, "1234"],
    "extra": json.dumps(VISIT["extra"]),
}


@pytest.mark.parametrize("language", ["en-us", "de", "fr", "ja"])
@pytest.mark.parametrize("is_kept", [False, True])
def test_localized_and_compound_fields(use, language, is_kept):
    settings = {"USE_THOUSAND_SEPARATOR": True, "TIME_ZONE": "Asia/Tokyo"}
    agent, saved = use(Visit, settings, initial=VISIT if is_kept else None)
    with translation.override(language):
        assert agent.call("do", {} if is_kept else SPOKEN).get("problems") is None
    assert saved == [VISIT]


def test_a_compound_field_takes_its_parts_in_order(use):
    agent, _ = use(Visit)
    assert schema_of(agent)["properties"]["phone"]["description"] == "in order: integer, string"
    reply = agent.call("do", SPOKEN, phone=["x", "1"])
    assert reply["problems"] == {"phone.0": "must be an integer"}


def test_lazy_texts_follow_the_request(use):
    class Contact(forms.Form):
        to = forms.CharField(label=gettext_lazy("Email address"))

    agent, _ = use(Contact, action={"description": gettext_lazy("Yes")})
    for language, label, description in [
        ("de", "E-Mail-Adresse", "Ja"),
        ("en", "Email address", "Yes"),
    ]:
        with translation.override(language):
            tool = agent.open("/").tools()["do"]
        assert f'"{label}"' in agent.html
        assert tool["inputSchema"]["properties"]["to"]["description"] == label
        assert tool["description"] == description
