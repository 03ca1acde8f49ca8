"""`{% load webmcp %}{% agent_surface %}`"""

from typing import Any

from django import template
from django.utils.safestring import SafeString

from webmcp_surface.integrations.django.templates import exchange_for
from webmcp_surface.tag import render_tag

register = template.Library()


@register.simple_tag(takes_context=True)
def agent_surface(context: template.Context, *boundaries: Any, **options: Any) -> SafeString:
    exchange = exchange_for(getattr(context, "request", None))
    variables = context.flatten() if exchange and exchange.verb else None
    return SafeString(render_tag(exchange, variables, *boundaries, **options))
