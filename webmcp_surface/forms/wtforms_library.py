"""WTForms and Flask-WTF. They have no signals, so importing this wraps three of their methods."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import wtforms
from wtforms.csrf.core import CSRFTokenField
from wtforms.form import BaseForm

from webmcp_surface.forms.fields import Field, Library
from webmcp_surface.forms.watching import Watch, report
from webmcp_surface.forms.wtforms_fields import WTField, declared_fields, unbound_copy


class _FormData(dict[str, list[str]]):
    def getlist(self, key: str) -> list[str]:
        return list(self.get(key, ()))


class WTForms(Library):
    base = BaseForm

    def declared(self, form_class: Any) -> dict[str, Field]:
        return declared_fields(form_class)

    def fields(self, form: Any) -> dict[str, Field]:
        is_bound = self.reads_post(form)
        return {
            name: WTField(name, field.name, unbound_copy(field) if is_bound else field)
            for name, field in form._fields.items()
        }

    def prefix(self, form: Any) -> str:
        return str(form._prefix)

    def reads_post(self, form: Any) -> bool:
        return any(field.raw_data is not None for field in _walk(form))

    def given(self, form: Any) -> dict[str, list[str]]:
        return {field.name: list(field.raw_data) for field in _walk(form) if field.raw_data}

    def rebind(self, form: Any, changes: Mapping[str, list[str]]) -> None:
        data = _FormData({key: it for key, it in {**self.given(form), **changes}.items() if it})
        for name, field in form._fields.items():
            is_nested = isinstance(field, wtforms.FormField | wtforms.FieldList)
            if field.name in changes or (
                is_nested and any(k.startswith(field.name) for k in changes)
            ):
                inline = getattr(form, f"filter_{name}", None)
                field.process(data, field.object_data, extra_filters=[inline] if inline else None)

    def trust(self, form: Any) -> None:
        # The gateway has refused any call from another site.
        for field in _walk(form):
            if isinstance(field, CSRFTokenField):
                field.data = field.current_token

    def errors(self, form: Any) -> dict[tuple[str, ...], list[str]]:
        errors: dict[tuple[str, ...], list[str]] = {}
        # `DataRequired` replaces the reason that a value could not be read with "required".
        unread = {name: it.process_errors for name, it in form._fields.items() if it.errors}
        told = {name: unread.get(name) or messages for name, messages in form.errors.items()}
        for path, message in _messages(told, ()):
            errors.setdefault(path, []).append(message)
        return errors

    def language(self, fields: Mapping[str, Field]) -> Hashable:
        return tuple([(field.label, field.help) for field in fields.values()])


def _walk(fields: Any) -> Iterator[Any]:
    for field in fields:
        yield field
        if isinstance(field, wtforms.FormField | wtforms.FieldList):
            yield from _walk(field)


def _messages(errors: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(errors, dict):
        for name, inner in errors.items():
            yield from _messages(inner, (*path, name) if name else path)
        return
    for place, error in enumerate(errors):
        if isinstance(error, dict | list | tuple):
            yield from _messages(error, (*path, str(place)))
        else:
            yield path, str(error)


LIBRARY = WTForms()


def _validating(watch: Watch, form: Any) -> None:
    subforms = (
        field.form
        for other in watch.forms
        if isinstance(other, BaseForm)
        for field in _walk(other)
        if isinstance(field, wtforms.FormField)
    )
    if not any(form is subform for subform in subforms):
        watch.validating(LIBRARY, form)


def _drawing(watch: Watch, field: Any) -> None:
    """A field doesn't know its form in every version."""
    for form in watch.forms:
        for name, own in vars(form).get("_fields", {}).items():
            if own is field:
                watch.drawing(LIBRARY, form, name)


report(BaseForm, "__init__", lambda watch, form: watch.built(form))
report(BaseForm, "validate", _validating)
report(wtforms.Field, "__call__", _drawing)
