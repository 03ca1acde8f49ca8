"""The template tag, and the manifest in it.

On a page that a cache may share, the tag holds only what is the same for every visitor, and
touches no session. Boundaries and bound values come from its rendering, never from the request.
"""

import inspect
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from markupsafe import Markup, escape

from webmcp_surface import assets
from webmcp_surface.boundaries import AgentBoundary
from webmcp_surface.errors import DeclarationError
from webmcp_surface.exchange import Exchange
from webmcp_surface.names import STATE_TOOL
from webmcp_surface.surface import Scope
from webmcp_surface.tools import Tool, inert_json

logger = logging.getLogger("webmcp_surface")

STATE_DEFINITION = {
    "name": STATE_TOOL,
    "description": "Read this page's state. To continue a cut reply, pass its more= cursor.",
    "inputSchema": {"type": "object", "properties": {"more": {"type": "string"}}},
    "annotations": {"readOnlyHint": True},
}
_STATE_JSON = {
    False: inert_json(STATE_DEFINITION),
    True: inert_json(
        {**STATE_DEFINITION, "annotations": {"readOnlyHint": True, "untrustedContentHint": True}}
    ),
}
# These say nothing of what they identify: a project's `pk` must not fill in a task's.
_GENERIC_NAMES = frozenset({"id", "pk", "slug", "uuid", "key", "name", "object_id"})
_BODY_END = re.compile(rb"</body\s*>", re.IGNORECASE)
_UNBOUND: Mapping[str, str] = {}


class Page:
    """One rendering of the tag."""

    def __init__(
        self,
        exchange: Exchange,
        scope: Scope,
        bindings: Mapping[str, Any],
        state_url: str | None,
        state: bool,
    ) -> None:
        self._exchange = exchange
        self._bindings = bindings
        self._state_url = state_url
        self.scope = scope
        self.has_state = state
        self.once = not state or exchange.method not in ("GET", "HEAD")

    def values(self) -> dict[str, Any]:
        """The page's own path parameters, and those that its tag binds."""
        values = {**self._exchange.path_params(), **self._bindings}
        return {name: value for name, value in values.items() if value is not None}

    def manifest(self, prefix: str, tools: Iterable[Tool], *, partial: bool = False) -> str:
        exchange = self._exchange
        values = self.values() if self.scope.path_names else None
        entries = ",".join(
            [
                tool.entry_json(prefix, bound)
                for tool in tools
                if (bound := self._bound(tool, values) if values else _UNBOUND) is not None
            ]
        )
        untrusted = self.scope.has_untrusted_state
        for _, is_untrusted in exchange.published.values():
            untrusted |= is_untrusted
        flags = exchange.surface.manifest_flags
        if partial:
            flags += ',"partial":true'
        if self.once:
            flags += ',"once":true'
        if self._state_url:
            flags += f',"stateUrl":{inert_json(str(self._state_url))}'
        return f'{{"tools":[{entries}],"state":{_STATE_JSON[untrusted]}{flags}}}'

    def _bound(self, tool: Tool, values: Mapping[str, Any]) -> dict[str, str] | None:
        """None if the tool has no URL for a bound value. That may be data, so the page goes on."""
        bound = {}
        for name, param in tool.route.params.items():
            if name not in values:
                continue
            explicit = name in self._bindings
            try:
                text = str(param.to_text(values[name]))
            except (AssertionError, AttributeError, TypeError, ValueError):
                text = ""
            fits = re.fullmatch(param.pattern, text) and not {".", ".."} & {*text.split("/")}
            if fits and (explicit or self._names_the_same_thing(tool, name, text)):
                bound[name] = quote(text)
            elif explicit:
                why = "The tag binds %s to %.80r, which %s refuses, so %s is hidden."
                logger.error(why, name, values[name], tool.route.url, tool.name)
                return None
        return bound

    def _names_the_same_thing(self, tool: Tool, name: str, text: str) -> bool:
        if name not in _GENERIC_NAMES:
            return True
        segments = tool.route.url.partition(f"{{{name}}}")[0].split("/")
        collection = "/".join(segments[-2:])
        return "{" in collection or f"/{collection}{text}/" in f"/{self._exchange.path()}/"

    def tools_at_render(self) -> Sequence[Tool]:
        """A page that can't be asked again is nobody else's, so its `when`s are decided now."""
        if self.once and not self._state_url:
            return [tool for tool in self.scope.tools if self._holds_now(tool)]
        return self.scope.unconditional_tools

    def _holds_now(self, tool: Tool) -> bool:
        try:
            for condition in tool.action.conditions:
                verdict = condition(self._exchange.request)
                if inspect.iscoroutine(verdict):
                    # A template can't wait. Calls are still checked, so offering it is safe.
                    verdict.close()
                elif not verdict:
                    return False
        except Exception:
            logger.exception("The `when` of %s failed, so the tool is hidden.", tool.name)
            return False
        return True


def render_tag(
    exchange: Exchange | None,
    context: Any,
    /,
    *boundaries: AgentBoundary | str,
    nonce: object = None,
    state_url: str | None = None,
    state: bool = True,
    **bindings: Any,
) -> Markup:
    """Empty outside a request, as when a page is rendered into an email."""
    if exchange is None:
        return Markup()
    surface = exchange.surface
    scope = surface.scope(boundaries)
    if bindings and (unknown := bindings.keys() - scope.path_names):
        raise DeclarationError(
            f"The tag binds {', '.join(sorted(unknown))}, but no tool or provider on this page has "
            "such a path parameter. Check its spelling, and that the tag names their boundary."
        )
    page = Page(exchange, scope, bindings, state_url, state)
    exchange.varies = exchange.has_tag = True
    if exchange.verb:
        exchange.page, exchange.context = page, context
    prefix = quoted_prefix(exchange)
    tools = page.tools_at_render()
    partial = tools is scope.unconditional_tools and len(tools) < len(scope.tools)
    # Django's nonce is falsy until it is first read.
    nonce = exchange.nonce() if nonce is None else nonce
    nonce_attribute = "" if nonce is None else f' nonce="{escape(nonce)}"'
    token = surface.settings.origin_trial
    trial = f'<meta http-equiv="origin-trial" content="{escape(token)}">' if token else ""
    return Markup(
        f'{trial}<script type="application/json" data-webmcp{nonce_attribute}>'
        f"{page.manifest(prefix, tools, partial=partial)}</script>"
        f'<script type="module" src="{prefix}{assets.loader_path()}"{nonce_attribute}></script>'
    )


def quoted_prefix(exchange: Exchange) -> str:
    prefix = exchange.prefix().strip("/")
    return f"/{quote(prefix)}" if prefix else ""


def with_injected_tag(exchange: Exchange, html: bytes, boundaries: Sequence[str]) -> bytes:
    """Add the tag to a whole page that has none. A fragment is left as it is."""
    ends = list(_BODY_END.finditer(html))
    if exchange.has_tag or not (ends or b"<html" in html[:2000].lower()):
        return html
    at = ends[-1].start() if ends else len(html)
    tag = render_tag(exchange, exchange.context, *boundaries)
    return html[:at] + tag.encode() + html[at:]
