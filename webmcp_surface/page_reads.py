"""Answer a read of a page whose view has just answered 200: its tools, its state or its HTML."""

from collections.abc import AsyncIterator, Mapping
from email.message import Message
from urllib.parse import quote, unquote

from pydantic_core import from_json

from webmcp_surface import envelopes
from webmcp_surface.encoding import Encoded, encode_state
from webmcp_surface.errors import CallError
from webmcp_surface.exchange import Answer, Exchange
from webmcp_surface.tag import Page, quoted_prefix


def answer(exchange: Exchange, response: Answer, consumes: bool) -> Answer:
    page = exchange.page
    extra: dict[str, object] = {}
    if exchange.verb == "describe":
        return envelopes.envelope(exchange, 200, None, tool=_description(exchange, response))
    if page is not None:
        tools = [tool for tool in page.scope.tools if exchange.allows(tool.action.conditions)]
        extra["manifest"] = from_json(page.manifest(quoted_prefix(exchange), tools))
    if exchange.verb == "page":
        if "html" not in response.header("content-type"):
            raise CallError("This URL is not a page.")
        if consumes:
            extra["consumes"] = True
        if page is None and b" data-webmcp" in response.body:
            extra["retry"] = "uncached"
        return envelopes.envelope(exchange, 200, None, html=text_of(response), **extra)
    if page is None or response.status != 200:
        error = CallError("State is unavailable: the page was cached, or has no agent tag.")
        return envelopes.failure(exchange, error, retry="uncached")
    if exchange.verb == "tools":
        return envelopes.envelope(exchange, 200, None, **extra)
    if not page.has_state and exchange.verb == "changes":
        # This read has spent a one-time link, so the tab has to show what it got.
        return envelopes.envelope(exchange, 200, None, html=text_of(response), **extra)
    if not page.has_state:
        raise CallError("State is unavailable on this page.")
    encoded = _state(exchange, page)
    return envelopes.envelope(exchange, 200, encoded, digests=encoded.digests, **extra)


def _description(exchange: Exchange, response: Answer) -> dict[str, object] | None:
    tool = exchange.tool
    if tool is None or not exchange.allows(tool.action.conditions):
        return None
    entry = tool.definition(frozenset(tool.route.params))
    schema = tool.action.doorway.describe(exchange, response) or entry["inputSchema"]
    return {**entry, "inputSchema": schema, "url": quote(exchange.path())}


def text_of(response: Answer) -> str:
    header = Message()
    header["content-type"] = response.header("content-type")
    return response.body.decode(header.get_content_charset("utf-8"), "replace")


def _state(exchange: Exchange, page: Page) -> Encoded:
    settings, tool = exchange.surface.settings, exchange.tool
    if exchange.timings is not None:
        exchange.timings["validate"] = exchange.timings["start"]
    slices = _provided(exchange, page) | published(exchange)
    exchange.mark("view")
    return encode_state(
        slices,
        settings.budget if tool is None else _room(exchange),
        counter=settings.token_counter,
        origin=f"state {exchange.path()} {exchange.own_query_string()}",
        position=envelopes.continuation(exchange) if tool is None else None,
        known=None if tool is None else _known(exchange),
        digest_budget=settings.budget,
    )


class _NotOnPage(KeyError):
    """A provider that reads a variable which this page's template lacks has no slice here."""


class _Context(dict[str, object]):
    def __missing__(self, name: str) -> object:
        raise _NotOnPage(name)


def _provided(exchange: Exchange, page: Page) -> dict[str, object]:
    offered = {**page.values(), "context": _Context(exchange.template_context())}
    slices: dict[str, object] = {}
    for provider in page.scope.providers:
        if provider.key in exchange.published or not _may_carry(exchange, provider.untrusted):
            continue
        arguments = provider.arguments(exchange.request, offered)
        if arguments is not None and exchange.allows(provider.conditions):
            try:
                value = _readable(exchange, exchange.resolve(provider.function, **arguments))
            except _NotOnPage:
                continue
            slices[provider.key] = value if provider.filter is None else provider.filter(value)
    return slices


def published(exchange: Exchange) -> dict[str, object]:
    return {
        key: _readable(exchange, exchange.resolve(value) if callable(value) else value)
        for key, (value, untrusted) in exchange.published.items()
        if _may_carry(exchange, untrusted)
    }


def _may_carry(exchange: Exchange, untrusted: bool) -> bool:
    """A tool without the untrusted hint must not carry other people's text."""
    tool = exchange.tool
    return not untrusted or tool is None or bool(tool.action.options.get("untrusted"))


def _readable(exchange: Exchange, value: object) -> object:
    return exchange.iterate(value) if isinstance(value, AsyncIterator) else value


def _room(exchange: Exchange) -> int:
    room, budget = exchange.header("webmcp-room") or "", envelopes.budget_of(exchange)
    if not room.isdecimal() or len(room) > 9:
        return budget
    return max(envelopes.MIN_ROOM, min(int(room), budget))


def _known(exchange: Exchange) -> Mapping[str, str]:
    try:
        known = from_json(unquote(exchange.header("webmcp-known") or "{}"))
    except ValueError:
        return {}
    return known if isinstance(known, dict) else {}
