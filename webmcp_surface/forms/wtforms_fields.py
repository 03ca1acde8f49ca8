"""A WTForms field in the core's terms."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any

import wtforms
from wtforms import validators, widgets
from wtforms.csrf.core import CSRFTokenField
from wtforms.fields.core import UnboundField
from wtforms.form import BaseForm
from wtforms.meta import DefaultMeta

from webmcp_surface.exchange import Pairs
from webmcp_surface.forms.fields import Field, Option, Role

# A subclass comes before its base.
_KINDS = (
    (wtforms.BooleanField, "boolean"),
    (wtforms.IntegerField, "integer"),
    (wtforms.DecimalField | wtforms.FloatField, "number"),
    (wtforms.DateField, "date"),
    (wtforms.TimeField, "time"),
    (wtforms.DateTimeField, "date-time"),
    (wtforms.FormField, "object"),
    (wtforms.FieldList, "array"),
)
_FORMATS = (
    (validators.Email | wtforms.EmailField, "email"),
    (validators.URL | wtforms.URLField, "uri"),
    (validators.UUID, "uuid"),
)
_FLAGS = {"minlength": "minLength", "maxlength": "maxLength", "min": "minimum", "max": "maximum"}
_CHOICES_POSITION = 3


def declared_fields(form_class: Any, prefix: str = "") -> dict[str, Field]:
    """A class may need arguments or a request, so its fields are bound to a bare form."""
    found = {name: getattr(form_class, name) for name in dir(form_class) if name[0] != "_"}
    unbound = [(name, it) for name, it in found.items() if isinstance(it, UnboundField)]
    unbound.sort(key=lambda pair: pair[1].creation_counter)
    return {name: _declared(name, prefix, it) for name, it in unbound}


def _declared(name: str, prefix: str, unbound: Any) -> "WTField":
    """Choices from a function may be a query's."""
    args, kwargs = list(unbound.args), dict(unbound.kwargs)
    if callable(kwargs.get("choices")):
        del kwargs["choices"]
    if issubclass(unbound.field_class, wtforms.SelectField) and len(args) > _CHOICES_POSITION:
        choices = args[_CHOICES_POSITION]
        args[_CHOICES_POSITION] = None if callable(choices) else choices
    meta: Any = DefaultMeta()
    meta.locales = ["en"] if kwargs.get("use_locale") else False
    copy = UnboundField(unbound.field_class, *args, name=unbound.name, **kwargs)
    field = BaseForm([(name, copy)], meta=meta)[name]
    return WTField(name, prefix + field.name, field, is_live=False)


def unbound_copy(field: Any) -> Any:
    """A field of a bound form as it would be without the post."""
    copy = object.__new__(type(field))
    vars(copy).update(vars(field), raw_data=None)
    copy.process(None, field.object_data)
    return copy


class WTField(Field):
    def __init__(self, name: str, key: str, field: Any, *, is_live: bool = True) -> None:
        self.name, self.key, self.field, self._is_live = name, key, field, is_live
        self.role = _role_of(field)
        self.kind = next((kind for base, kind in _KINDS if isinstance(field, base)), "string")
        self.is_choice = isinstance(field, wtforms.SelectFieldBase)
        if self.is_choice:
            self.kind = "integer" if getattr(field, "coerce", None) is int else "string"
            self.multiple = isinstance(field, wtforms.SelectMultipleField) or bool(
                getattr(field.widget, "multiple", False)
            )
        if self.kind == "array":
            self.item = _declared("0", key + field._separator, field.unbound_field)
        elif self.kind == "object" and is_live:
            self.members = {n: WTField(n, it.name, it) for n, it in field.form._fields.items()}
        elif self.kind == "object":
            self.members = declared_fields(field.form_class, key + field.separator)

    @property
    def label(self) -> str:  # type: ignore[override]
        return str(self.field.label.text)

    @property
    def help(self) -> str:  # type: ignore[override]
        return str(self.field.description)

    @cached_property
    def required(self) -> bool:  # type: ignore[override]
        field = self.field
        if field.flags.required or field.flags.optional:
            return bool(field.flags.required)
        if self.kind == "object":
            return any(it.required and it.role is Role.INPUT for it in self.members.values())
        if self.is_choice:
            checks = getattr(field, "validate_choice", False) and not self.multiple
            return checks and not self._has_blank()
        # Empty text is not a number or a date, and fails a least length.
        return self.kind not in ("string", "boolean", "array") or bool(field.flags.minlength)

    @cached_property
    def limits(self) -> dict[str, Any]:  # type: ignore[override]
        field = self.field
        if self.kind == "array":
            return {"maxItems": field.max_entries} if field.max_entries else {}
        signs = (field, *field.validators)
        formats = [name for base, name in _FORMATS if any(isinstance(it, base) for it in signs)]
        limits: dict[str, Any] = {"format": formats[0]} if formats else {}
        for flag, keyword in _FLAGS.items():
            if isinstance(limit := getattr(field.flags, flag), int | float | Decimal):
                limits[keyword] = float(limit) if isinstance(limit, Decimal) else limit
        return limits

    def _has_blank(self) -> bool:
        return any(not value for value, _ in self.options(0, 1) or ())

    def options(self, start: int, stop: int) -> Sequence[Option] | None:
        field = self.field
        if not self._is_live:
            if getattr(field, "choices", None) is None:
                return None
            field.data = None
        choices = getattr(field, "choices", None)
        if isinstance(choices, list) and type(field).iter_choices in _PLAIN_CHOICES:
            # WTForms builds every choice before it gives the first.
            field = object.__new__(type(field))
            vars(field).update(vars(self.field))
            field.choices, start, stop = choices[start:stop], 0, stop - start
        return [(str(it[0]), str(it[1])) for it in islice(field.iter_choices(), start, stop)]

    def has_value(self) -> bool:
        if not self._is_live:
            return self.field.default not in (None, "", (), False)
        if self.kind == "object":
            inputs = [it for it in self.members.values() if it.role is Role.INPUT]
            return all(it.has_value() for it in inputs if it.required)
        return any(text for _, text in self.kept())

    def kept(self) -> Pairs:
        field = self.field
        if self.role in (Role.FILE, Role.BUTTON) or field.flags.disabled:
            return ()
        if self.kind == "object":
            return self.write({}, self.key)
        if not self._is_live:
            default = None if callable(field.default) else field.default
            return self.write(default, self.key)
        return self._shown

    @cached_property
    def _shown(self) -> Pairs:
        field, key = self.field, self.key
        if self.kind == "array":
            return [pair for it in field.entries for pair in WTField("", it.name, it).kept()]
        if self.is_choice:
            return self.write(self._selected(), key)
        # `DecimalField` would round to the places that it shows.
        if self.kind == "boolean" or type(field)._value.__qualname__ == "DecimalField._value":
            return self.write(field.data, key)
        return [(key, "" if getattr(field.widget, "hide_value", False) else str(field._value()))]

    def _selected(self) -> Any:
        """A value that is no longer a choice is posted too, so that it is not dropped unseen."""
        data = self.field.data
        if data is None or data == []:
            return None
        if getattr(self.field, "coerce", None) in (str, int):
            return data
        selected = [choice[0] for choice in self.field.iter_choices() if choice[2]]
        if self.multiple:
            return selected if len(selected) >= len(data) else data
        return selected[0] if selected else data

    def write(self, value: Any, key: str) -> Pairs:
        field = self.field
        if self.role is Role.BUTTON or self.kind == "boolean":
            return [(key, value if isinstance(value, str) else "y")] if value else []
        if self.kind == "object":
            return [pair for it in self.members.values() for pair in self._member(it, value, key)]
        if self.item:
            places = [(it, f"{key}{field._separator}{i}") for i, it in enumerate(value or ())]
            return [pair for it, place in places for pair in self.item.write(it, place)]
        if self.multiple:
            return [(key, str(item)) for item in value or ()]
        if value is None:
            return [] if self.is_choice and not self._has_blank() else [(key, "")]
        return [(key, self._text(value))]

    def _member(self, member: Field, values: Any, key: str) -> Pairs:
        """`key` differs from this field's own when it stands for an entry of a list."""
        if member.name in (values or ()):
            return member.write(values[member.name], key + member.key.removeprefix(self.key))
        return [(key + name.removeprefix(self.key), text) for name, text in member.kept()]

    def _text(self, value: Any) -> str:
        field = self.field
        if isinstance(value, datetime.date | datetime.time) and hasattr(field, "strptime_format"):
            zone = field._resolve_tz() if hasattr(field, "_resolve_tz") else None
            if zone is not None and isinstance(value, datetime.datetime) and value.tzinfo:
                value = value.astimezone(zone)
            return str(value.strftime(field.format[0]))
        if self.kind != "number" or isinstance(value, str):
            return str(value)
        text = format(Decimal(str(value)), "f")
        if getattr(field, "use_locale", False):
            return text.replace(".", field.babel_numbers.get_decimal_symbol(field.locale))
        return text


_PLAIN_CHOICES = (wtforms.SelectField.iter_choices, wtforms.SelectMultipleField.iter_choices)


def _role_of(field: Any) -> Role:
    if isinstance(field, CSRFTokenField):
        return Role.TOKEN
    if isinstance(field.widget, widgets.SubmitInput) or field.type == "ButtonField":
        return Role.BUTTON
    if isinstance(field, wtforms.FileField):
        return Role.FILE
    attributes = field.render_kw or {}
    if field.flags.disabled or attributes.get("disabled"):
        return Role.DISABLED
    is_readonly = field.flags.readonly or attributes.get("readonly")
    return Role.HIDDEN if field.flags.hidden or is_readonly else Role.INPUT
