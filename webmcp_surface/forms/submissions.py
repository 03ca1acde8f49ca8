"""One call of an existing view: the post that it gets, and what became of its forms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from webmcp_surface.errors import CallError
from webmcp_surface.exchange import Exchange, Pairs
from webmcp_surface.forms.declarations import Declaration
from webmcp_surface.forms.fields import Library, Role, by_key
from webmcp_surface.forms.posts import compose, plain_pairs
from webmcp_surface.forms.sheets import MOST_OPTIONS, Sheet, refusal_for
from webmcp_surface.forms.watching import Look, Watch, controls_in, has_more_choices, watching

# A view takes an empty post for no post.
_NEVER_EMPTY = [("_webmcp", "1")]

Lists = dict[str, list[str]]


class Submission(Watch):
    def __init__(
        self, exchange: Exchange, declaration: Declaration | None, path: Mapping[str, Any]
    ) -> None:
        super().__init__(exchange, declaration, path)
        self._poster = exchange.poster()
        self._arguments: Mapping[str, Any] = {}
        self._look = Look(exchange, declaration, path)
        self._sheet: Sheet | None = None
        self._pairs: Pairs = ()
        self._mistake: CallError | None = None
        self._form: tuple[Library, Any] | None = None
        self._others: list[tuple[Library, Any]] = []
        self._built_before = 0

    @property
    def is_validated(self) -> bool:
        return self._form is not None

    @property
    def query(self) -> Pairs:
        return [pair for pair in self._pairs if pair[1]]

    def send_token(self) -> None:
        """For a view without a declared form, which may read the JSON body as well."""
        self._poster.fill(self._poster.token() or _NEVER_EMPTY)

    def send_fixed(self, fixed: Mapping[str, Any]) -> None:
        self._send(plain_pairs(fixed))

    def send(self, declaration: Declaration, arguments: Mapping[str, Any]) -> None:
        """Turn the request into a form post, or raise InvalidInput."""
        self._arguments = arguments
        self._sheet = None if declaration.is_empty else self._look.run()
        if self._sheet is not None:
            self._send(self._compose(self._sheet))
            return
        # Until the view builds its form, only the class is known. `validating` does the rest.
        sheet = Sheet(declaration, declaration.declared, self.path)
        unknown = {key: value for key, value in arguments.items() if key not in sheet.offered}
        self._send(self._compose(sheet, lenient=declaration.is_open and bool(unknown)))

    def _compose(self, sheet: Sheet, *, lenient: bool = False) -> Pairs:
        ignores = lenient or self.exchange.surface.settings.ignore_unknown_keys
        return compose(sheet, self._arguments, ignore_unknown=ignores)

    def _send(self, pairs: Pairs) -> None:
        self._pairs = pairs
        if self.exchange.method == "GET":
            self._poster.fill(pairs or _NEVER_EMPTY)
            return
        posted = {key for key, _ in pairs}
        token = [pair for pair in self._poster.token() if pair[0] not in posted]
        self._poster.post([*token, *pairs] or _NEVER_EMPTY)

    def validating(self, library: Library, form: Any) -> None:
        if any(form is other for _, other in filter(None, [self._form, *self._others])):
            return
        with watching(self.exchange, None):
            if self.declaration and self._is_target(library, form):
                self._form, self._built_before = (library, form), len(self.forms)
                if self._sheet is None:
                    self._complete(self.declaration, library, form)
                library.trust(form)
            elif library.reads_post(form):
                self._others.append((library, form))
                self._keep_optional_values(library, form)

    def _is_target(self, library: Library, form: Any) -> bool:
        shown = self._look.form
        if shown is None:
            return self._form is None and self.is_declared(library, form)
        return (
            isinstance(shown, library.base)
            and library.prefix(form) == library.prefix(shown)
            and self._is_like(form, shown)
        )

    def _is_like(self, form: Any, shown: Any) -> bool:
        declaration = self.declaration
        if declaration is not None and declaration.form_class is not None:
            return declaration.accepts(form)
        # A view may make its form's class anew for each request.
        return isinstance(form, type(shown)) or type(form).__name__ == type(shown).__name__

    def _complete(self, declaration: Declaration, library: Library, form: Any) -> None:
        """No GET showed the form, so the values to keep are those that it was built with."""
        fields = library.fields(form if self.made is None else self.made)
        self._sheet = Sheet(declaration, fields, self.path)
        before = by_key(self._pairs)
        try:
            self._send(self._compose(self._sheet))
        except CallError as mistake:
            # The view may catch it.
            self._mistake = mistake
            raise
        _change(library, form, before, by_key(self._pairs))

    def _keep_optional_values(self, library: Library, form: Any) -> None:
        """A second form must not be emptied in silence, and must not become valid by our doing."""
        posted = {key for key, _ in self._pairs}
        twins = [it for it in self._look.forms if type(it) is type(form)]
        twin = next((it for it in twins if library.prefix(it) == library.prefix(form)), form)
        fields = library.fields(twin).values()
        optional = [it for it in fields if it.role is Role.INPUT and not it.required]
        kept = [pair for field in optional if field.key not in posted for pair in field.kept()]
        _change(library, form, {}, by_key(kept))

    def drawing(self, library: Library, form: Any, name: str | None) -> None:
        """Nobody will see a page that has errors, so a long list in it is not worth drawing."""
        if self._sheet and self._form and form is self._form[1] and library.errors(form):
            fields = self._sheet.fields
            drawn = fields.values() if name is None else [fields.get(name)]
            if any(has_more_choices(field, MOST_OPTIONS) for field in drawn):
                self.stop_view()

    def raise_errors(self, *, moved_on: bool) -> None:
        """A view may need another form as well, or only have tried it on the same post."""
        if self._mistake is not None:
            raise self._mistake
        if self._form and self._sheet and (errors := self._form[0].errors(self._form[1])):
            raise self._sheet.error_for(errors, self._pairs)
        for library, form in () if moved_on and self._form else self._others:
            if errors := library.errors(form):
                raise refusal_for(errors, "outcome_unknown" if self._form else "refused")

    def is_shown_again(self, page: bytes) -> bool:
        """Whether the page has the posted form, and not a fresh one, as after a refusal."""
        if self._form is None or self._sheet is None:
            return False
        if any(isinstance(it, type(self._form[1])) for it in self.forms[self._built_before :]):
            return False
        # A page of thanks may share a name or two with it, such as a newsletter's `email`.
        controls, fields = controls_in(page), self._sheet.offered.values()
        return 2 * sum(field.key in controls for field in fields) >= max(len(fields), 1)


def _change(library: Library, form: Any, before: Lists, after: Lists) -> None:
    """What the view itself has put in the form's data stays."""
    given = library.given(form)
    keys = [key for key in before | after if before.get(key) != after.get(key)]
    if changes := {key: after.get(key, []) for key in keys if given.get(key) == before.get(key)}:
        library.rebind(form, changes)
