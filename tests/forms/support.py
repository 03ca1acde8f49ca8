import flask
from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template import engines
from django.urls import path

from tests.support import django_setup  # noqa: F401
from webmcp_surface import agent_action
from webmcp_surface.testing import AgentClient


class Note(forms.Form):
    text = forms.CharField()
    pinned = forms.BooleanField(required=False)


def page(request, source="", status=200, **context):
    template = engines["django"].from_string("{% load webmcp %}{% agent_surface %}" + source)
    return HttpResponse(template.render(context, request), status=status)


def form_view(form_class, saved, source="{{ form }}", **options):
    """The usual Django view. What it would save goes to `saved`."""

    def view(request):
        form = form_class(request.POST or None, **options)
        if form.is_valid():
            saved.append(form.cleaned_data)
            return redirect("/done/")
        return page(request, source, form=form)

    return view


def publish(view, route="do/", **options):
    return path(route, agent_action(view, **{"name": "do", "description": "Do it.", **options}))


def flask_page(form):
    source = "{% for field in form %}{{ field() }}{% endfor %}{{ agent_surface() }}"
    return flask.render_template_string(source, form=form)


def flask_publish(app, view, rule="/do", methods=("GET", "POST"), **options):
    action = agent_action(view, **{"name": "do", "description": "Do it.", **options})
    app.add_url_rule(rule, "do", action, methods=methods)
    return AgentClient(app.test_client()).open("/")


def schema_of(agent, name="do"):
    return agent.tools()[name]["inputSchema"]
