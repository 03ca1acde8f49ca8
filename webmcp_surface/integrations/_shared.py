"""What more than one integration needs."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from markupsafe import Markup

from webmcp_surface.exchange import MAX_RESPONSE_BYTES, Exchange
from webmcp_surface.tag import render_tag


class Aborted(Exception):
    """Carries a response out past decorators, such as a transaction that must roll back."""

    def __init__(self, response: Any) -> None:
        self.response = response


@functools.cache
def environ_key(header: str) -> str:
    key = header.upper().replace("-", "_")
    return key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"


def declared_size(environ: Mapping[str, Any]) -> int:
    """A body of no declared size is measured as it is read."""
    length = environ.get("CONTENT_LENGTH") or ""
    return int(length[:20]) if length.isdecimal() else 0


def collect(chunks: Iterable[bytes]) -> bytes:
    """A streamed body. Reading stops past the limit, so an endless stream ends too."""
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            break
    return bytes(body)


def jinja_tag(find_exchange: Callable[[Any], Exchange | None]) -> Callable[..., Markup]:
    """`agent_surface` for a Jinja2 environment. `find_exchange` gets the template's request."""
    from jinja2 import pass_context

    @pass_context
    def agent_surface(context: Any, /, *boundaries: Any, **options: Any) -> Markup:
        exchange = find_exchange(context.get("request"))
        variables = context.get_all() if exchange and exchange.verb else None
        return render_tag(exchange, variables, *boundaries, **options)

    return agent_surface
