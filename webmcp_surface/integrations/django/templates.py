"""The tag in both of Django's template engines, and on pages whose templates lack it."""

import functools
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.template import engines

from webmcp_surface.exchange import current
from webmcp_surface.integrations._shared import jinja_tag
from webmcp_surface.integrations.django.exchange import DjangoExchange
from webmcp_surface.tag import with_injected_tag


def exchange_for(request: object) -> DjangoExchange | None:
    exchange = current.get()
    if isinstance(exchange, DjangoExchange):
        exchange.keep_out_of_cache()
        return exchange
    # A streamed template renders after the middleware has returned.
    return DjangoExchange(request) if isinstance(request, HttpRequest) else None


def prepare_engines(*, note_contexts: bool) -> None:
    for engine in engines.all():
        if hasattr(engine, "env"):
            engine.env.globals.setdefault("agent_surface", jinja_tag(exchange_for))
        if note_contexts:
            _note_contexts(type(engine.from_string("")))


@functools.cache
def _note_contexts(template_class: Any) -> None:
    """With no tag in a template, Django has no hook that shows what `render()` was given."""
    render = template_class.render

    @functools.wraps(render)
    def render_and_note(self: Any, context: Any = None, request: Any = None) -> Any:
        html = render(self, context, request)
        exchange = current.get()
        if request is not None and exchange is not None and exchange.verb and not exchange.page:
            exchange.context = context
            exchange_for(request)
        return html

    template_class.render = render_and_note


def inject(exchange: DjangoExchange, response: Any) -> None:
    match = exchange.request.resolver_match
    boundaries = exchange.surface.settings.injected_boundaries(match and match.view_name)
    if (
        boundaries is not None
        and isinstance(response, HttpResponse)
        and "html" in response.get("Content-Type", "")
        and "Content-Encoding" not in response
    ):
        response.content = with_injected_tag(exchange, response.content, boundaries)
        if "Content-Length" in response:
            response["Content-Length"] = len(response.content)
