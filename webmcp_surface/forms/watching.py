"""Watch what a view does with its forms during one of an agent's requests.

A form library's hooks report here. Outside such a request there is no watch, and they do nothing.
A view is stopped only by an exception, so that no cache can keep a page that is incomplete.
"""

from __future__ import annotations

import functools
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn

from webmcp_surface.errors import DeclarationError
from webmcp_surface.exchange import Answer, Exchange, current
from webmcp_surface.forms.declarations import Declaration
from webmcp_surface.forms.fields import Field, Library, libraries, library_of
from webmcp_surface.forms.sheets import Sheet

logger = logging.getLogger("webmcp_surface")

BLANK_PAGE = Answer(200, [("Content-Type", "text/html")], b"")
# Drawing so many choices takes longer than all the rest of a request.
_SLOW_TO_DRAW = 1000
_CONTROL = re.compile(rb"<(input|select|textarea)\s([^<>]*)", re.IGNORECASE)
_NAME = re.compile(rb"""(?<![\w-])name=["']?([^"'\s]+)""", re.IGNORECASE)
_PICKER = re.compile(rb"""(?<![\w-])type=["']?(?:radio|checkbox)""", re.IGNORECASE)


class ViewStopped(Exception):
    """The rest of the view would only render a page that nobody sees."""


def report(owner: type, name: str, tell: Callable[[Watch, Any], None]) -> None:
    """Make a method call `tell(watch, self)` first, whenever there is a watch."""
    method = getattr(owner, name)

    @functools.wraps(method)
    def watched(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        exchange = current.get()
        if exchange is not None and exchange.form_watch is not None:
            tell(exchange.form_watch, self)
        return method(self, *args, **kwargs)

    setattr(owner, name, watched)


@contextmanager
def watching(exchange: Exchange, watch: Watch | None) -> Iterator[None]:
    outer, exchange.form_watch = exchange.form_watch, watch
    try:
        yield
    finally:
        exchange.form_watch = outer


def controls_in(html: bytes) -> dict[str, bool]:
    """The name of each form control in a page, and whether it lists choices."""
    controls: dict[str, bool] = {}
    for tag, attributes in _CONTROL.findall(html):
        if name := _NAME.search(attributes):
            key = name[1].decode(errors="replace")
            lists = tag.lower() == b"select" or _PICKER.search(attributes) is not None
            controls[key] = lists or controls.get(key, False)
    return controls


def has_more_choices(field: Field | None, count: int) -> bool:
    return bool(field and field.is_choice and field.options(count, count + 1))


class Watch:
    def __init__(
        self, exchange: Exchange, declaration: Declaration | None, path: Mapping[str, Any] | None
    ) -> None:
        self.exchange = exchange
        self.declaration = declaration
        self._path = path
        self.has_stopped_view = False
        self.forms: list[Any] = []
        # Importing a library's module puts its hooks in place.
        libraries()

    @property
    def path(self) -> Mapping[str, Any]:
        return self.exchange.path_params() if self._path is None else self._path

    def built(self, form: Any) -> None:
        self.forms.append(form)

    def validating(self, library: Library, form: Any) -> None:
        """A bound form is about to be validated."""

    def drawing(self, library: Library, form: Any, name: str | None) -> None:
        """One field is about to be rendered, or with None the whole form."""

    @functools.cached_property
    def made(self) -> Any:
        """The factory's form. It is asked for only once the view has let the visitor in."""
        factory = self.declaration.factory if self.declaration else None
        if factory is None:
            return None
        with watching(self.exchange, None), self.exchange.poster().as_get() as request:
            form = factory(request, **self.path)
        if library_of(type(form)) is None:
            raise DeclarationError(f"The form factory {factory!r} gave {form!r}. Return a form.")
        return form

    def is_declared(self, library: Library, form: Any) -> bool:
        if self.declaration is None or not self.declaration.accepts(form):
            return False
        made = self.made
        return made is None or (
            isinstance(form, type(made)) and library.prefix(form) == library.prefix(made)
        )

    def stop_view(self) -> NoReturn:
        """The framework's own way out comes first, where it has one."""
        self.has_stopped_view = True
        self.exchange.abort(self.exchange.respond(BLANK_PAGE))
        raise ViewStopped


class Look(Watch):
    """A GET of the view: which form it shows this visitor, with what values and choices."""

    form: Any = None
    _fields: Mapping[str, Field] = {}
    _drawn: frozenset[str] = frozenset()

    def _take(self, library: Library, form: Any) -> bool:
        if self.form is None and self.is_declared(library, form):
            with watching(self.exchange, None):
                self.form, self._fields = form, library.fields(form)
        return form is self.form

    def validating(self, library: Library, form: Any) -> None:
        # A view that never checks the method would go on to save an empty post.
        tool = self.exchange.tool
        if tool and not tool.action.read_only and self._take(library, form):
            self.stop_view()

    def drawing(self, library: Library, form: Any, name: str | None) -> None:
        if not (self._take(library, form) and self.declaration):
            return
        self._drawn |= self._fields.keys() if name is None else {name}
        offered = self.declaration.offered(self._fields, ()).values()
        undecided = any(it.name not in self._shown({}) and _has_choices(it) for it in offered)
        if not undecided or has_more_choices(self._fields.get(name or ""), _SLOW_TO_DRAW):
            self.stop_view()

    def _shown(self, controls: Mapping[str, bool]) -> set[str]:
        fields = self._fields.values()
        shown = {*self._drawn, *(field.name for field in fields if controls.get(field.key))}
        if self.declaration and (self._drawn or any(field.key in controls for field in fields)):
            shown.update(self.declaration.chosen or ())
        return shown

    def run(self) -> Sheet | None:
        """Look from within a call."""
        exchange, poster = self.exchange, self.exchange.poster()
        progress = exchange.entered, exchange.page, exchange.context, exchange.published
        exchange.entered, page = True, b""
        try:
            with watching(exchange, self), poster.as_get() as request:
                page = poster.get_page(request)
        except Exception:
            # With its form half filled in, a field that is left out could lose its value.
            if not self.has_stopped_view and any(map(self._is_candidate, self.forms)):
                raise
            logger.debug("%s has no GET that shows its form.", exchange.path(), exc_info=True)
        finally:
            exchange.entered, exchange.page, exchange.context, exchange.published = progress
        return self.sheet(page)

    def _is_candidate(self, form: Any) -> bool:
        return self.declaration is not None and self.declaration.accepts(form)

    def sheet(self, page: bytes) -> Sheet | None:
        """None if the view showed no form. `page` is empty unless it answered 200."""
        if page:
            for form in [*self.forms[::-1], self.made]:
                if library := library_of(type(form)):
                    self._take(library, form)
        if self.form is None or self.declaration is None:
            return None
        return Sheet(self.declaration, self._fields, self.path, self._shown(controls_in(page)))


def _has_choices(field: Field) -> bool:
    inner = [*field.members.values(), *field.parts, *filter(None, [field.item])]
    return field.is_choice or any(map(_has_choices, inner))
