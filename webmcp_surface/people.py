"""What a person gets from a typed view that gave no response of its own."""

from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from markupsafe import Markup

from webmcp_surface.encoding import encode_whole
from webmcp_surface.envelopes import STATUS_OF, local_url
from webmcp_surface.errors import CallError, InvalidInput
from webmcp_surface.exchange import Answer, Exchange

_JSON = [("Content-Type", "application/json")]
_HTML = [("Content-Type", "text/html; charset=utf-8"), ("Cache-Control", "no-store")]
_FORM_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")
_PAGE = Markup(
    '<!doctype html><html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width"><meta name="color-scheme" '
    'content="light dark"><title>That did not work</title><h1>That did not work</h1>'
    "<ul>{}</ul><p>Go back to change it and try again.</p></html>"
)

WRITE_NEEDS_POST = Answer(
    405,
    [("Allow", "POST"), ("Content-Type", "text/plain; charset=utf-8")],
    b"This action changes something, so it does not run on GET.",
)


def posts_form(exchange: Exchange) -> bool:
    return (exchange.header("content-type") or "").lower().startswith(_FORM_TYPES)


def data(exchange: Exchange, value: object, may_go_back: bool = True) -> Answer:
    """JSON, or the way back to the page whose form was posted."""
    # Encoded either way, since a generator view does its work as it is read.
    body = encode_whole(value)
    if not (may_go_back and posts_form(exchange)):
        return Answer(200, _JSON, body)
    return Answer(303, [("Location", _referring_page(exchange))], b"")


def _referring_page(exchange: Exchange) -> str:
    home = f"{quote(exchange.prefix())}/"
    try:
        page = urlsplit(exchange.header("referer") or home)
    except ValueError:
        return home
    # Behind a proxy `Host` may not be the public one; the browser's own word also counts.
    ours = page.netloc == exchange.host() or exchange.header("sec-fetch-site") == "same-origin"
    return local_url(page) if ours else home


def problems_of(error: CallError) -> Mapping[str, str]:
    """Hints by path. The empty path is the request as a whole."""
    return error.problems if isinstance(error, InvalidInput) else {"": str(error)}


def problems_page(exchange: Exchange, error: CallError) -> Answer:
    status, problems = STATUS_OF[error.code], problems_of(error)
    if (exchange.header("content-type") or "").startswith("application/json"):
        return Answer(status, _JSON, encode_whole({"error": error.code, "problems": problems}))
    items = Markup().join(
        Markup("<li>{}</li>").format(f"{path}: {hint}" if path else hint)
        for path, hint in problems.items()
    )
    return Answer(status, _HTML, _PAGE.format(items).encode(errors="replace"))
