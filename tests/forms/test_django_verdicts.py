import pytest
from django import forms
from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect

from tests.forms.support import Note, form_view, page, publish


def answering(respond):
    def view(request):
        form = Note(request.POST or None)
        return respond(request, form) if form.is_valid() else page(request, "{{ form }}", form=form)

    return view


def flashing(*levels):
    def respond(request, form=None):
        for level in levels:
            getattr(messages, level)(request, f"An {level}")
        return redirect("/done/")

    return respond


def late_error(request, form):
    form.add_error(None, "Taken.")
    return page(request, "{{ form }}", status=422, form=form)


@pytest.mark.parametrize(
    ("respond", "error"),
    [
        (flashing(), None),
        (flashing("success", "warning"), None),
        (flashing("error"), "refused"),
        (flashing("warning"), "outcome_unknown"),
        (flashing("success", "error"), "outcome_unknown"),
        (late_error, "invalid_input"),
        (lambda request, form: page(request, "Thanks"), None),
        (lambda request, form: page(request, "{{ form }}", form=Note()), None),
        (lambda request, form: page(request, "Sold out {{ form }}", form=form), "outcome_unknown"),
        (lambda request, form: JsonResponse({"id": 1}), None),
        (lambda request, form: JsonResponse({"ok": False}), "refused"),
        (lambda request, form: HttpResponse(status=204), None),
    ],
)
def test_what_counts_as_success(django_site, respond, error):
    agent = django_site(publish(answering(respond), form=Note))
    assert agent.call("do", text="x").get("error") == error


def test_a_flashed_error_is_the_message(django_site):
    reply = django_site(publish(answering(flashing("error")), form=Note)).call("do", text="x")
    assert reply["message"] == "An error"


def test_a_form_that_was_never_validated_is_no_success(django_site, caplog):
    def view(request):
        if "save" in request.POST:
            return form_view(Note, [])(request)
        return page(request, "{{ form }}", form=Note())

    agent = django_site(publish(view, form=Note, succeeded=lambda request, response: True))
    assert agent.call("do", text="x")["message"] == "The site did not check the form."
    assert "fixed=" in caplog.text


@pytest.mark.parametrize(
    ("view", "options", "error"),
    [
        (flashing("success"), {}, None),
        (flashing("error"), {}, "refused"),
        (flashing(), {}, "outcome_unknown"),
        (flashing(), {"succeeded": lambda _, response: response["Location"] == "/done/"}, None),
        (flashing(), {"succeeded": lambda _, response: response.status_code == 200}, "refused"),
        (flashing(), {"succeeded": lambda _, response: None}, "outcome_unknown"),
        (flashing("error"), {"succeeded": lambda _, response: True}, "refused"),
        (form_view(Note, []), {}, "refused"),
    ],
)
def test_a_view_without_a_form(django_site, view, options, error):
    assert django_site(publish(view, **options)).call("do").get("error") == error


def test_the_tab_follows_an_unconfirmed_write(django_site):
    agent = django_site(publish(flashing()))
    assert agent.call("do")["message"].startswith("Unconfirmed")
    assert agent.url == "/done/"


def test_a_formset_beside_the_form_is_no_success(django_site):
    def view(request):
        form, notes = Note(request.POST or None), forms.formset_factory(Note)(request.POST or None)
        if form.is_valid() and notes.is_valid():
            return redirect("/done/")
        return page(request, "{{ form }}{{ notes }}", form=form, notes=notes)

    reply = django_site(publish(view, form=Note)).call("do", text="x")
    assert (reply["error"], "TOTAL_FORMS" in reply["message"]) == ("outcome_unknown", True)
