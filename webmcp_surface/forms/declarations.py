"""What `form`, `fields` and `fixed` say, checked when the view is declared."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from webmcp_surface.forms.fields import Field, Role, library_of
from webmcp_surface.inputs.wording import listing, nearest
from webmcp_surface.signatures import Signature, is_async

if TYPE_CHECKING:
    from webmcp_surface.actions import Action

_PUBLISHABLE = (Role.INPUT, Role.HIDDEN)


class Declaration:
    """With neither a class nor a factory, the form is the first that a generic view builds."""

    def __init__(self, action: Action) -> None:
        form = action.options.get("form")
        self.chosen = action.options.get("fields")
        self.fixed = action.options.get("fixed") or {}
        self.factory: Callable[..., Any] | None = None
        self.form_class: Any = form
        self.view_class = getattr(action.view, "view_class", None)
        self._is_generated = False
        if form is None:
            self._take_from_view(action.view)
        elif callable(form) and not inspect.isclass(form):
            self.factory = form
            returns = Signature(form, action.site, lenient=True).returns
            self.form_class = returns if inspect.isclass(returns) and library_of(returns) else None
        self.library = library_of(self.form_class) if inspect.isclass(self.form_class) else None
        self.declared = self.library.declared(self.form_class) if self.library else {}
        # Whether a form that the view builds may have other fields than these.
        self.is_open = self.library is None or self.library.builds_fields(self.form_class)

    def _take_from_view(self, view: Any) -> None:
        instance = view.view_class(**view.view_initkwargs)
        # There is no request yet, and an override may need one.
        with suppress(AttributeError):
            self.form_class = instance.get_form_class()
            self._is_generated = self.form_class is not instance.get_form_class()

    @property
    def is_empty(self) -> bool:
        """A form that is there only for its CSRF check."""
        return not (self.declared or self.is_open)

    def accepts(self, form: object) -> bool:
        if self._is_generated:
            meta = getattr(form, "_meta", None)
            return getattr(meta, "model", None) is self.form_class._meta.model
        return self.form_class is None or isinstance(form, self.form_class)

    def is_view_of_kind(self, name: str) -> bool:
        return any(base.__name__ == name for base in getattr(self.view_class, "__mro__", ()))

    def offered(self, fields: Mapping[str, Field], path: Collection[str]) -> dict[str, Field]:
        """The fields that an agent may set, under the names of its arguments."""
        if self.chosen is None:
            names = [name for name, field in fields.items() if field.role is Role.INPUT]
        else:
            names = [n for n in self.chosen if n in fields and fields[n].role in _PUBLISHABLE]
        return {
            f"new_{name}" if name in path else name: fields[name]
            for name in names
            if name not in self.fixed and fields[name].key not in self.fixed
        }

    def mistakes(self) -> list[str]:
        if self.form_class is not None and self.library is None:
            return [
                "form= must be a Django or WTForms form class, or a function "
                f"(request, **path_params) that returns a form. It is {self.form_class!r}."
            ]
        mistakes = list(filter(None, map(self._choice_mistake, self.chosen or ())))
        if self.factory and is_async(self.factory):
            mistakes.append("Its form factory is async. Use a plain function.")
        # A model's form keeps the file that its record already has.
        keeps_files = hasattr(self.form_class, "_meta") and (
            self.chosen is not None or self.is_view_of_kind("BaseUpdateView")
        )
        if not keeps_files:
            mistakes += [
                f"Its form requires a file in {name!r}, and an agent can't send one. Make the "
                "field optional. To edit a record that has its file, list the others in fields=."
                for name, field in self.declared.items()
                if field.role is Role.FILE and field.required
            ]
        return mistakes

    def _choice_mistake(self, name: str) -> str | None:
        if name in self.fixed:
            return f"{name!r} is in both fields= and fixed=. Remove it from one."
        if field := self.declared.get(name):
            if field.role in _PUBLISHABLE:
                return None
            return f"fields= names {name!r}, which is {field.role.value}. Remove it."
        if self.is_open:
            return None
        guess = nearest(name, self.declared)
        repair = f"Did you mean {guess!r}?" if guess else f"Use some of {listing(self.declared)}."
        return f"fields= names {name!r}, which the form does not have. {repair}"
