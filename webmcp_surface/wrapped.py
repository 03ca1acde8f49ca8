"""Existing views, which keep their own handling of people.

Form support is imported only when it is needed, so that importing the SDK stays cheap.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from webmcp_surface import envelopes
from webmcp_surface.doorways import Args, Doorway, Kwargs, TypedDoorway, read_body
from webmcp_surface.errors import InvalidInput
from webmcp_surface.exchange import Answer, Exchange
from webmcp_surface.inputs import parse_arguments, query_arguments, unknown_key_hint

if TYPE_CHECKING:
    from webmcp_surface.actions import Action, Options, View
    from webmcp_surface.routes import Route
    from webmcp_surface.settings import Settings

_POST_OPTIONS = ("fixed", "succeeded")


def is_existing_view(view: View, options: Options) -> bool:
    return hasattr(view, "view_class") or any(key in options for key in ("form", *_POST_OPTIONS))


def default_name(view: View) -> str:
    """Django's `as_view()` calls every view "view"."""
    if not hasattr(view, "view_initkwargs"):
        return getattr(view, "__name__", "")
    words = re.sub(r"(?<=.)View$", "", view.view_class.__name__)  # type: ignore[attr-defined]
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", words).lower()


def _has_form(action: Action) -> bool:
    view_class = getattr(action.view, "view_class", None)
    return action.options.get("form") is not None or hasattr(view_class, "get_form_class")


def wrapped_doorway(action: Action) -> Doorway:
    if not _has_form(action):
        return WrappedDoorway(action)
    from webmcp_surface.forms.doorway import FormDoorway

    return FormDoorway(action)


def wrapping_mistakes(action: Action) -> list[str]:
    """What is wrong with `form`, `fields`, `fixed` and `succeeded`."""
    options: Mapping[str, Any] = action.options
    fields, fixed = options.get("fields", ()), options.get("fixed", {})
    mistakes = []
    if getattr(action.view, "__qualname__", "").startswith("_update_method_wrapper."):
        mistakes.append(
            "method_decorator would declare it again for each request. "
            "Wrap the class's as_view(), or put @agent_action straight on the method."
        )
    if not isinstance(fields, list | tuple) or not all(isinstance(it, str) for it in fields):
        mistakes.append("fields= must be a list of field names, such as ['title'].")
    if not isinstance(fixed, Mapping) or not all(isinstance(key, str) for key in fixed):
        mistakes.append("fixed= must map posted names to values, such as {'save': '1'}.")
    if "succeeded" in options and not _takes_two_arguments(options["succeeded"]):
        mistakes.append("succeeded= must be a function (request, response).")
    if not _has_form(action):
        if "fields" in options:
            mistakes.append("fields= picks from a form, and it has none. Add form=...")
    elif "on_invalid" in options:
        mistakes.append("Its form shows people their errors itself. Remove on_invalid=.")
    elif not mistakes:
        mistakes += action.doorway.declaration.mistakes()  # type: ignore[attr-defined]
    return mistakes


def _takes_two_arguments(function: Any) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        return False
    return True


async def read_arguments(exchange: Exchange, action: Action) -> dict[str, Any]:
    """A call's arguments, without those that only repeat the path's."""
    if exchange.method == "GET":
        body, arguments = b"", query_arguments(exchange.query(), envelopes.query_kinds(exchange))
    else:
        body = await read_body(exchange)
        arguments = parse_arguments(body)
    if action.read_only:
        exchange.read_key = envelopes.read_key(exchange, body)
    for name in exchange.tool.route.params if exchange.tool else ():
        if name in arguments and str(arguments.pop(name)) != str(exchange.path_params()[name]):
            raise InvalidInput({name: "fixed by the page or URL; leave it out"})
    return arguments


class WrappedDoorway(Doorway):
    """For a view with no form. If it needs arguments beyond its path's, it is served as typed."""

    def __init__(self, action: Action) -> None:
        super().__init__(action)
        self._typed = TypedDoorway(action)
        self._is_posted = any(key in action.options for key in _POST_OPTIONS)

    def _needs_arguments(self, path: Collection[str]) -> bool:
        return any(parameter.name not in path for parameter in self.action.signature.inputs)

    def mistakes(self, route: Route) -> list[str]:
        if not self._needs_arguments({*route.params, *route.extras}):
            return []
        if self._is_posted:
            return ["It has typed arguments, so fixed= and succeeded= do not apply. Remove them."]
        return self._typed.mistakes(route)

    def schema(self, route: Route, bound: frozenset[str], settings: Settings) -> dict[str, Any]:
        return self._typed.schema(route, bound, settings)

    async def serve_person(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        if self.action.signature.inputs and self._needs_arguments(
            exchange.enter_view(args, kwargs)
        ):
            return await self._typed.serve_person(exchange, args, kwargs)
        return await self.run_view(args, kwargs)

    async def serve_agent(self, exchange: Exchange, args: Args, kwargs: Kwargs) -> Any:
        from webmcp_surface.forms.submissions import Submission

        path = exchange.enter_view(args, kwargs)
        if not self._is_posted and (self.action.read_only or self._needs_arguments(path)):
            return await self._typed.serve_agent(exchange, args, kwargs)
        submission = exchange.form_watch = Submission(exchange, None, path)
        if not self._is_posted:
            submission.send_token()
            return await self._typed.serve_agent(exchange, args, kwargs)
        if self.action.conditions:
            await self.check_conditions(exchange)
        unknown = await read_arguments(exchange, self.action)
        if unknown and not exchange.surface.settings.ignore_unknown_keys:
            raise InvalidInput({key: unknown_key_hint(key, ()) for key in unknown})
        submission.send_fixed(self.action.options.get("fixed", {}))
        exchange.person_query = lambda: submission.query
        exchange.entered = True
        return await self.run_view(args, kwargs)

    def judge(self, exchange: Exchange, response: Answer) -> None:
        from webmcp_surface.forms.verdicts import judge

        judge(exchange, self.action, response)
