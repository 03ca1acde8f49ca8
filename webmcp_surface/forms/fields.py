"""Forms and their fields in no library's terms. Each form library translates into these."""

from __future__ import annotations

import enum
import functools
import importlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from webmcp_surface.exchange import Pairs

# A choice's value as it is posted, and its label.
Option = tuple[str, str]

_LIBRARIES = {
    "django.forms": "webmcp_surface.integrations.django.form_library",
    "wtforms": "webmcp_surface.forms.wtforms_library",
}


class Role(enum.Enum):
    INPUT = "an input"
    HIDDEN = "a hidden field"
    DISABLED = "a disabled field"
    FILE = "a file field"
    BUTTON = "a button"
    TOKEN = "a CSRF token"


class Field(ABC):
    """`kind` is a JSON type, one of the formats `date`, `time` and `date-time`, or `json`."""

    name: str
    # The name under which it is posted.
    key: str
    role = Role.INPUT
    kind = "string"
    # Further JSON Schema keywords, such as bounds.
    limits: Mapping[str, object] = {}
    label = ""
    help = ""
    required = False
    # A choice field takes one of its options, or with `multiple` a list of them.
    is_choice = False
    multiple = False
    # An array has one `item` for all its entries, or one of `parts` for each place.
    item: Field | None = None
    parts: Sequence[Field] = ()
    members: Mapping[str, Field] = {}

    @abstractmethod
    def write(self, value: Any, key: str) -> Pairs:
        """What a browser would post for a value of this field's kind. None empties the field."""

    @abstractmethod
    def kept(self) -> Pairs:
        """What a browser would post if nobody touched the field."""

    @abstractmethod
    def has_value(self) -> bool: ...

    @abstractmethod
    def options(self, start: int, stop: int) -> Sequence[Option] | None:
        """A slice of the choices that its widget lists. None where they can't be told."""


class Library(ABC):
    """One form library. Its module has an instance, and reports to `watching` once imported."""

    base: type

    @abstractmethod
    def declared(self, form_class: Any) -> dict[str, Field]:
        """A class's fields, read without a request or a query."""

    @abstractmethod
    def fields(self, form: Any) -> dict[str, Field]:
        """A form's fields, with the values that it would show if it were not bound."""

    @abstractmethod
    def prefix(self, form: Any) -> str: ...

    @abstractmethod
    def reads_post(self, form: Any) -> bool:
        """False for a form that was plainly given other data than the request's post."""

    @abstractmethod
    def given(self, form: Any) -> dict[str, list[str]]:
        """What a bound form was given, as far as it is text."""

    @abstractmethod
    def rebind(self, form: Any, changes: Mapping[str, list[str]]) -> None:
        """Change what a bound form was given, before it is validated."""

    @abstractmethod
    def errors(self, form: Any) -> dict[tuple[str, ...], list[str]]:
        """The messages for each field's path. The empty path has those about the whole form."""

    @abstractmethod
    def language(self, fields: Mapping[str, Field]) -> Hashable:
        """A value that changes with the language of these declared fields' texts."""

    def trust(self, form: Any) -> None:  # noqa: B027
        """Give a bound form the CSRF token that it expects, if it checks one itself."""

    def builds_fields(self, form_class: Any) -> bool:
        """Whether the app's own `__init__` may add to the declared fields."""
        package = form_class.__init__.__module__.partition(".")[0]
        return package not in ("django", "wtforms", "flask_wtf")


@functools.cache
def _load(module: str) -> Library:
    return importlib.import_module(module).LIBRARY  # type: ignore[no-any-return]


def libraries() -> list[Library]:
    """Those that the app has imported."""
    return [_load(ours) for theirs, ours in _LIBRARIES.items() if theirs in sys.modules]


def library_of(form_class: type) -> Library | None:
    return next((library for library in libraries() if issubclass(form_class, library.base)), None)


def by_key(pairs: Pairs) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for key, text in pairs:
        lists.setdefault(key, []).append(text)
    return lists
