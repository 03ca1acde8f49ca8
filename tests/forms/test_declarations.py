import subprocess
import sys

import pytest
import wtforms
from django import forms
from django.core import checks
from django.utils.decorators import method_decorator
from django.views.decorators.http import require_POST
from flask_wtf.file import FileField, FileRequired

from tests.forms.support import publish
from tests.support.django_setup import project
from webmcp_surface import agent_action
from webmcp_surface.errors import DeclarationError


class Note(forms.Form):
    text = forms.CharField()
    photo = forms.FileField(required=False)


class Upload(forms.Form):
    photo = forms.ImageField()


class WTUpload(wtforms.Form):
    photo = FileField(validators=[FileRequired()])


def view(request):
    """Do it."""


async def async_factory(request):
    return Note()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"form": Upload}, "requires a file in 'photo'"),
        ({"form": Upload, "fields": []}, "requires a file in 'photo'"),
        ({"form": WTUpload}, "requires a file in 'photo'"),
        ({"form": dict}, "must be a Django or WTForms form class"),
        ({"form": Note()}, "must be a Django or WTForms form class"),
        ({"form": async_factory}, "factory is async"),
        ({"form": Note, "fields": ["txet"]}, "Did you mean 'text'"),
        ({"form": Note, "fields": ["photo"]}, "is a file field"),
        ({"form": Note, "fields": "text"}, "must be a list"),
        ({"form": Note, "fields": ["text"], "fixed": {"text": "a"}}, "in both"),
        ({"form": Note, "on_invalid": view}, "Remove on_invalid"),
        ({"fields": ["text"]}, "Add form="),
        ({"fixed": ["save"]}, "must map"),
        ({"succeeded": lambda response: True}, r"\(request, response\)"),
        ({"succeeded": True}, r"\(request, response\)"),
    ],
)
def test_a_mistake_is_named_at_declaration(options, words):
    with pytest.raises(DeclarationError, match=rf"(?s)test_declarations\.view .*{words}"):
        agent_action(view, **options)


def test_method_decorator_is_refused():
    with pytest.raises(DeclarationError, match="as_view"):
        method_decorator(agent_action(form=Note, description="Do it."))(view)


def typed(request, count: int):
    """Do it."""


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (publish(typed, fixed={"save": 1}), "typed arguments"),
        (publish(require_POST(view), form=lambda request: Note()), "annotate the factory"),
    ],
)
def test_a_mistake_that_depends_on_the_route_fails_the_system_check(pattern, words):
    with project([pattern]):
        [error] = checks.run_checks(tags=["webmcp"])
    assert words in error.msg


def test_form_support_is_imported_only_when_it_is_used():
    script = (
        "import sys, webmcp_surface.integrations.flask, webmcp_surface.integrations.django;"
        "print([name for name in sys.modules if 'surface.forms' in name or name == 'wtforms'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
