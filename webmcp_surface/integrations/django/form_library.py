"""Django's forms. Django has no signal for them, so importing this wraps four of their methods."""

from collections.abc import Hashable, Mapping
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.utils import translation
from django.utils.datastructures import MultiValueDict

from webmcp_surface.forms.fields import Field, Library
from webmcp_surface.forms.watching import Watch, report
from webmcp_surface.integrations.django.form_fields import DjangoField


class DjangoForms(Library):
    base = forms.BaseForm

    def declared(self, form_class: Any) -> dict[str, Field]:
        prefix = f"{form_class.prefix}-" if form_class.prefix else ""
        return {
            name: DjangoField(name, prefix + name, field, _model_of(form_class))
            for name, field in form_class.base_fields.items()
        }

    def fields(self, form: Any) -> dict[str, Field]:
        # `form[name]` would keep each bound field, with an initial value that the view may change.
        bound = [field.get_bound_field(form, name) for name, field in form.fields.items()]
        return {
            it.name: DjangoField(it.name, it.html_name, it.field, _model_of(form), it)
            for it in bound
        }

    def prefix(self, form: Any) -> str:
        return form.prefix or ""

    def reads_post(self, form: Any) -> bool:
        return "csrfmiddlewaretoken" in form.data

    def given(self, form: Any) -> dict[str, list[str]]:
        if hasattr(form.data, "lists"):
            return dict(form.data.lists())
        return {key: it if isinstance(it, list) else [it] for key, it in form.data.items()}

    def rebind(self, form: Any, changes: Mapping[str, list[str]]) -> None:
        if hasattr(form.data, "lists"):
            form.data = form.data.copy()
            for key, texts in changes.items():
                form.data.pop(key, None)
                form.data.update(MultiValueDict({key: texts}))
        else:
            changed = {key: it[0] if len(it) == 1 else it or None for key, it in changes.items()}
            form.data = {**form.data, **changed}

    def errors(self, form: Any) -> dict[tuple[str, ...], list[str]]:
        return {
            () if name == NON_FIELD_ERRORS else (name,): list(map(str, messages))
            for name, messages in form.errors.items()
        }

    def language(self, fields: Mapping[str, Field]) -> Hashable:
        return translation.get_language()


def _model_of(form: Any) -> Any:
    return getattr(getattr(form, "_meta", None), "model", None)


LIBRARY = DjangoForms()


def _validating(watch: Watch, form: Any) -> None:
    if form.is_bound:
        watch.validating(LIBRARY, form)


report(forms.BaseForm, "__init__", lambda watch, form: watch.built(form))
report(forms.BaseForm, "full_clean", _validating)
report(forms.BaseForm, "get_context", lambda watch, form: watch.drawing(LIBRARY, form, None))
report(forms.BoundField, "as_widget", lambda watch, it: watch.drawing(LIBRARY, it.form, it.name))
