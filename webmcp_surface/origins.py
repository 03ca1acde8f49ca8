"""Refuse requests that another site made a browser send. It needs no token.

A request with neither `Sec-Fetch-Site` nor `Origin` did not come from a current browser, so it
carries nobody's cookies but its sender's.
"""

from webmcp_surface.errors import CallError
from webmcp_surface.exchange import Exchange

SAFE_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE"})


def refuse_cross_site(exchange: Exchange) -> None:
    site = exchange.header("sec-fetch-site")
    if site in ("same-origin", "none"):
        return
    origin = exchange.header("origin")
    if site is None and (origin is None or origin.partition("://")[2] == exchange.host()):
        return
    if origin is None or not any(_matches(origin, one) for one in exchange.surface.trusted_origins):
        raise CallError("Requests from other sites are refused.", code="forbidden")


def _matches(origin: str, trusted: str) -> bool:
    """`https://*.example.com` stands for the domain and its subdomains, as in Django."""
    scheme, wildcard, domain = trusted.partition("*.")
    if not wildcard:
        return origin == trusted
    return origin == scheme + domain or (
        origin.startswith(scheme) and origin.endswith(f".{domain}")
    )
