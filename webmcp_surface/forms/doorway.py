"""The doorway of a view that has a form. People's requests pass through untouched."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from webmcp_surface.doorways import Args, Doorway, Kwargs
from webmcp_surface.exchange import Answer, Exchange
from webmcp_surface.forms import verdicts
from webmcp_surface.forms.declarations import Declaration
from webmcp_surface.forms.sheets import Sheet
from webmcp_surface.forms.submissions import Submission
from webmcp_surface.forms.watching import BLANK_PAGE, Look
from webmcp_surface.routes import Route, actions_on
from webmcp_surface.wrapped import read_arguments

if TYPE_CHECKING:
    from webmcp_surface.actions import Action
    from webmcp_surface.settings import Settings


class FormDoorway(Doorway):
    def __init__(self, action: Action) -> None:
        super().__init__(action)
        self.declaration = Declaration(action)

    def _has_page(self, route: Route) -> bool:
        reaching = dict(actions_on(route.view))[self.action]
        if hasattr(view_class := getattr(route.view, "view_class", None), "post"):
            return hasattr(view_class, "get")
        return "GET" in (reaching or route.methods or ("GET",)) or route.has_other_get

    def describes(self, route: Route) -> bool:
        return not self.declaration.is_empty and self._has_page(route)

    def language(self) -> Hashable:
        library = self.declaration.library
        return library and library.language(self.declaration.declared)

    def mistakes(self, route: Route) -> list[str]:
        if self.declaration.form_class is None and not self._has_page(route):
            return [
                f"Its route {route.url} has no GET that could show its form's fields. "
                "Give form= a class, or annotate the factory's return type."
            ]
        return []

    def schema(self, route: Route, bound: frozenset[str], settings: Settings) -> dict[str, Any]:
        declaration = self.declaration
        schema = Sheet(declaration, declaration.declared, {*route.params, *route.extras}).schema()
        path = {name: param.schema for name, param in route.params.items() if name not in bound}
        # The record that the path names may have a value for any field.
        may_edit = path and not declaration.is_view_of_kind("BaseCreateView")
        schema["required"] = [*path, *(() if may_edit else schema["required"])]
        schema["properties"] = path | schema["properties"]
        return settings.schema_rewriter(schema)

    def begin_description(self, exchange: Exchange) -> None:
        exchange.form_watch = Look(exchange, self.declaration, None)

    def describe(self, exchange: Exchange, response: Answer) -> dict[str, Any] | None:
        look = exchange.form_watch
        sheet = look.sheet(response.body) if isinstance(look, Look) else None
        return exchange.surface.settings.schema_rewriter(sheet.schema()) if sheet else None

    async def serve_person(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        return await self.run_view(args, kwargs)

    async def serve_agent(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        exchange.enter_view(args, kwargs)
        if exchange.verb == "describe":
            # A view for posts alone may fail on a GET, which nobody but us would send.
            with suppress(Exception):
                if (response := await self.run_view(args, kwargs)) is not None:
                    return response
            return exchange.abort(exchange.respond(BLANK_PAGE))
        if self.action.conditions:
            await self.check_conditions(exchange)
        path = exchange.path_params()
        arguments = await read_arguments(exchange, self.action)
        submission = Submission(exchange, self.declaration, path)
        await exchange.offload(lambda: submission.send(self.declaration, arguments))
        exchange.person_query = lambda: submission.query
        exchange.mark("validate")
        exchange.entered, exchange.form_watch = True, submission
        try:
            return await self.run_view(args, kwargs)
        except Exception:
            if not submission.has_stopped_view:
                raise
            # What the view wrote, such as a count of failed attempts, is not rolled back.
            return exchange.deliver(exchange.respond(BLANK_PAGE))
        finally:
            exchange.mark("view")

    def has_accepted(self, exchange: Exchange) -> bool:
        watch = exchange.form_watch
        return isinstance(watch, Submission) and watch.is_validated

    def judge(self, exchange: Exchange, response: Answer) -> None:
        verdicts.judge(exchange, self.action, response)
