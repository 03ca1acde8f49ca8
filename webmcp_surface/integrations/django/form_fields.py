"""A Django form field in the core's terms. Values are written as its own widget would post them."""

import datetime
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import chain, islice, repeat
from typing import Any

from django import forms
from django.core import validators
from django.db import models
from django.forms.widgets import ChoiceWidget
from django.utils.choices import BlankChoiceIterator, flatten_choices

from webmcp_surface.exchange import Pairs
from webmcp_surface.forms.fields import Field, Option, Role

# A subclass comes before its base.
_KINDS = (
    (forms.BooleanField, "boolean"),
    (forms.FloatField | forms.DecimalField, "number"),
    (forms.IntegerField, "integer"),
    (forms.DateTimeField | forms.SplitDateTimeField, "date-time"),
    (forms.DateField, "date"),
    (forms.TimeField, "time"),
    (forms.JSONField, "json"),
    (forms.MultiValueField, "array"),
)
_FORMATS = (
    (forms.EmailField, "email"),
    (forms.URLField, "uri"),
    (forms.UUIDField, "uuid"),
    (forms.DurationField, "duration"),
)
_BOUNDS = (
    (validators.MinLengthValidator, "minLength", max),
    (validators.MaxLengthValidator, "maxLength", min),
    (validators.MinValueValidator, "minimum", max),
    (validators.MaxValueValidator, "maximum", min),
)
# Django gives these to fields whose developer set no bound.
_IMPLIED_BOUNDS = {2**31 - 1, -(2**31), 2**63 - 1, -(2**63)}
_EMAIL_LENGTH = 320


class DjangoField(Field):
    """Without `bound`, a field as its class declares it, which never makes a query."""

    def __init__(
        self, name: str, key: str, field: Any, model: Any = None, bound: Any = None
    ) -> None:
        self.name, self.key, self._field = name, key, field
        self._model, self._bound = model, bound
        widget = field.widget
        # The admin wraps the widgets of relations.
        self._widget = getattr(widget, "widget", widget)
        self.required = field.required and not isinstance(field, forms.NullBooleanField)
        self.is_choice = isinstance(field, forms.ChoiceField)
        self.multiple = isinstance(
            field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField
        )
        self.kind = next((kind for base, kind in _KINDS if isinstance(field, base)), "string")
        if isinstance(field, forms.ModelChoiceField) and _has_integer_keys(field):
            self.kind = "integer"
        if self.kind == "array":
            self.parts = [DjangoField(name, key, part) for part in field.fields]
        if field.disabled or self._widget.attrs.get("disabled"):
            self.role = Role.DISABLED
        elif isinstance(field, forms.FileField):
            self.role = Role.FILE
        elif widget.is_hidden or self._widget.attrs.get("readonly"):
            self.role = Role.HIDDEN

    @property
    def label(self) -> str:  # type: ignore[override]
        return str(self._field.label or "")

    @property
    def help(self) -> str:  # type: ignore[override]
        return str(self._field.help_text or "")

    @cached_property
    def limits(self) -> dict[str, Any]:  # type: ignore[override]
        field = self._field
        formats = [name for base, name in _FORMATS if isinstance(field, base)]
        limits: dict[str, Any] = {"format": formats[0]} if formats else {}
        # A model's own validators run too, but its form's fields don't carry them.
        columns = self._model._meta.concrete_fields if self._model else ()
        declared = next((it._validators for it in columns if it.name == self.name), ())
        for validator in (*field.validators, *declared):
            limit = getattr(validator, "limit_value", None)
            if not isinstance(limit, int | float | Decimal) or limit in _IMPLIED_BOUNDS:
                continue
            limit = float(limit) if isinstance(limit, Decimal) else limit
            for base, keyword, tighter in _BOUNDS:
                if isinstance(validator, base):
                    limits[keyword] = tighter(limit, limits.get(keyword, limit))
        if limits.get("format") == "email" and limits.get("maxLength") == _EMAIL_LENGTH:
            del limits["maxLength"]
        if isinstance(field, forms.RegexField):
            limits["pattern"] = field.regex.pattern
        return limits

    def options(self, start: int, stop: int) -> Sequence[Option] | None:
        field, widget = self._field, self._widget
        # An autocomplete widget overrides this, so as not to list its choices.
        if getattr(type(widget), "optgroups", None) is not ChoiceWidget.optgroups:
            return None
        choices = widget.choices
        spelled_out = choices.choices if isinstance(choices, BlankChoiceIterator) else choices
        if self._bound is None and not isinstance(spelled_out, list):
            return None
        if isinstance(choices, forms.models.ModelChoiceIterator):
            rows = field.queryset[start:stop] if field.queryset is not None else ()
            found: Iterator[Any] = map(choices.choice, rows)
        else:
            found = islice(flatten_choices(choices), start, stop)
        return [("" if value is None else str(value), str(label)) for value, label in found]

    @cached_property
    def _initial(self) -> Any:
        if self._bound is None:
            return None if callable(self._field.initial) else self._field.initial
        hides = isinstance(self._widget, forms.PasswordInput) and not self._widget.render_value
        return None if hides else self._bound.initial

    def has_value(self) -> bool:
        if self._bound is None:
            return self._field.initial not in (*validators.EMPTY_VALUES, False)
        return any(text for _, text in self.kept())

    def kept(self) -> Pairs:
        if self.role is Role.FILE or self._field.disabled:
            return ()
        return self._with_hidden_initial(self._pairs(self._initial, self.key))

    def write(self, value: Any, key: str) -> Pairs:
        if self.kind == "json" and isinstance(value, str):
            return self._with_hidden_initial([(key, value)])
        return self._with_hidden_initial(self._pairs(value, key))

    def _with_hidden_initial(self, pairs: Pairs) -> Pairs:
        """`has_changed` compares with this copy where a default is callable."""
        if self._bound is None or not self._field.show_hidden_initial:
            return pairs
        return [*pairs, *self._pairs(self._initial, self._bound.html_initial_name)]

    def _pairs(self, value: Any, key: str) -> Pairs:
        return list(_posted(self._field, self._widget, key, value))


def _has_integer_keys(field: Any) -> bool:
    if field.queryset is None:
        return False
    meta = field.queryset.model._meta
    name = field.to_field_name
    return isinstance(
        meta.pk if name in (None, "pk") else meta.get_field(name), models.IntegerField
    )


def _posted(field: Any, widget: Any, key: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(widget, forms.MultiWidget):
        parts: Any = value if isinstance(value, list | tuple) else widget.decompress(value)
        fields = getattr(field, "fields", None) or [forms.Field()] * len(widget.widgets)
        padded = chain(parts, repeat(None))
        places = zip(fields, widget.widgets, vars(widget)["widgets_names"], padded, strict=False)
        for its_field, its_widget, suffix, part in places:
            yield from _posted(its_field, its_widget, key + suffix, part)
    elif isinstance(widget, forms.CheckboxInput):
        if widget.check_test(value):
            yield key, "on"
    elif isinstance(widget, forms.SelectDateWidget):
        for unit, number in widget.format_value(value).items():
            yield getattr(widget, f"{unit}_field") % key, str(number or "")
    elif isinstance(value, datetime.date | datetime.time) and hasattr(field, "input_formats"):
        yield key, _moment_text(field, value)
    else:
        prepared = None if value is None else field.prepare_value(value)
        if isinstance(prepared, Decimal | float) and not widget.is_localized:
            prepared = format(Decimal(str(prepared)), "f")
        texts = widget.format_value(prepared)
        for text in texts if isinstance(texts, list) else [texts]:
            yield key, "" if text is None else str(text)


def _moment_text(field: Any, moment: Any) -> str:
    """The first of the field's formats that reads back as the same moment."""
    if isinstance(field, forms.DateTimeField):
        return str(moment.isoformat())
    moment = field.to_python(moment)
    texts = [moment.strftime(str(pattern)) for pattern in field.input_formats]
    for text in texts:
        try:
            if field.to_python(text) == moment:
                return str(text)
        except forms.ValidationError:
            continue
    return str(texts[0])
