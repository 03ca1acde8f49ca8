"""The site on each framework as an ASGI app, with a form view in the style of that framework."""

from typing import Any

import flask
import wtforms
from a2wsgi import WSGIMiddleware
from django import forms
from flask_wtf import FlaskForm
from starlette.requests import Request
from wtforms.validators import Email, InputRequired, Length, NumberRange, Optional

from bench.fuzz import site
from bench.hosts import DjangoHost, FlaskHost, Host, StarletteHost, View
from webmcp_surface import agent_action

_SERVICES = [("cut", "Cut"), ("dye", "Dye")]
_EXTRAS = [("tea", "Tea"), ("wash", "Wash")]


class DjangoVisit(forms.Form):
    name = forms.CharField(max_length=40)
    email = forms.EmailField()
    guests = forms.IntegerField(min_value=1, max_value=9)
    deposit = forms.DecimalField(required=False, localize=True)
    day = forms.DateField(required=False)
    service = forms.ChoiceField(choices=_SERVICES)
    extras = forms.MultipleChoiceField(choices=_EXTRAS, required=False)
    reminder = forms.BooleanField(required=False)


class Visit(wtforms.Form):
    name = wtforms.StringField(validators=[InputRequired(), Length(max=40)])
    email = wtforms.EmailField(validators=[InputRequired(), Email()])
    guests = wtforms.IntegerField(validators=[InputRequired(), NumberRange(1, 9)])
    deposit = wtforms.DecimalField(validators=[Optional()])
    day = wtforms.DateField(validators=[Optional()])
    service = wtforms.SelectField(choices=_SERVICES)
    extras = wtforms.SelectMultipleField(choices=_EXTRAS)
    reminder = wtforms.BooleanField()


class FlaskVisit(FlaskForm, Visit):  # type: ignore[misc]
    pass


def build_apps() -> dict[str, Any]:
    on_starlette, on_flask, on_django = StarletteHost(), FlaskHost(), DjangoHost()

    async def starlette_view(request: Request) -> Any:
        form = Visit(await request.form())
        return _answer(on_starlette, request, request.method == "POST" and form.validate())

    def flask_view() -> Any:
        return _answer(on_flask, flask.request, FlaskVisit().validate_on_submit())

    def django_view(request: Any) -> Any:
        return _answer(on_django, request, DjangoVisit(request.POST or None).is_valid())

    _declare(on_starlette, starlette_view, Visit)
    _declare(on_flask, flask_view, FlaskVisit)
    _declare(on_django, django_view, DjangoVisit)
    return {
        "starlette": on_starlette.application(),
        "flask": WSGIMiddleware(on_flask.application()),
        "django-wsgi": WSGIMiddleware(on_django.application()),
        "django-asgi": on_django.asgi_application(),
    }


def _answer(host: Host, request: Any, is_valid: bool) -> Any:
    return host.redirect(request, "/") if is_valid else host.render(request)


def _declare(host: Host, form_view: View, form: type) -> None:
    site.declare(host)
    action = agent_action(form_view, form=form, name=site.FORM.tool, description="Book a visit.")
    host.route(site.FORM.path, action, "GET", "POST")
