"""Turn a framework's response into a reply, knowing how far the request got.

Nothing is a success unless the action was entered and came back. Text from an HTML error page or
a 5xx never reaches the agent. All of this is sync code: async integrations call it in a thread.
"""

import re
from urllib.parse import parse_qsl, quote, unquote, urlencode, urljoin, urlsplit

from markupsafe import Markup
from pydantic_core import from_json

from webmcp_surface import page_reads
from webmcp_surface.envelopes import STATUS_OF, failure, local_url, success
from webmcp_surface.errors import CallError
from webmcp_surface.exchange import MAX_RESPONSE_BYTES, PEEKS, Answer, Exchange

_CODE_OF = {status: code for code, status in STATUS_OF.items()} | {409: "refused", 410: "not_found"}
_DOCUMENT = re.compile(rb"<(?:!doctype|html|body)\b", re.IGNORECASE)
_MESSAGE_KEYS = ("message", "detail", "error", "errors")
# The rest describe a body that the reply replaces, or let a cache keep it.
KEPT_HEADERS = ("set-cookie", "retry-after", "clear-site-data", "access-control-", "x-")


def conclude(exchange: Exchange, response: Answer) -> Answer:
    """The envelope that takes the place of `response`, with its cookies unless this is a peek."""
    is_peek = exchange.verb in PEEKS
    consumes = is_peek and (exchange.end_peek() or bool(response.header("set-cookie")))
    try:
        answer = _conclude(exchange, response, consumes)
    except CallError as error:
        answer = failure(exchange, error)
    if is_peek:
        # Providers and conditions may have touched the session too.
        exchange.end_peek()
        return answer
    kept = [pair for pair in response.headers if pair[0].lower().startswith(KEPT_HEADERS)]
    return answer._replace(headers=[*answer.headers, *kept])


def _conclude(exchange: Exchange, response: Answer, consumes: bool) -> Answer:
    status = response.status
    if not exchange.entered and exchange.verb == "call" and exchange.csrf_refused(status):
        error = CallError("The site's CSRF check failed.", code="forbidden")
        return failure(exchange, error, retry="csrf")
    if status in (400, 422) and exchange.entered and exchange.verb == "call" and exchange.tool:
        exchange.tool.action.doorway.judge(exchange, response)
    if status >= 400:
        raise _error_for(exchange, response)
    if len(response.body) > MAX_RESPONSE_BYTES:
        raise CallError(f"The response is over {MAX_RESPONSE_BYTES} bytes.", code="server_error")
    url = _destination(exchange, response)
    if url is not None and _is_login(exchange, url) and not _has_accepted(exchange):
        raise CallError(code="login_required", url=url.partition("?")[0])
    if exchange.verb != "call":
        if url is not None:
            return failure(exchange, CallError("The page has moved.", url=url), moved=url)
        return page_reads.answer(exchange, response, consumes)
    if url is not None and (exchange.raised or not exchange.entered):
        raise CallError(
            "The site sent this call elsewhere.", url=url, messages=exchange.messages() or None
        )
    if exchange.raised:
        raise CallError(code="server_error")
    if not exchange.entered or exchange.tool is None:
        error = CallError("A cache or a guard answered in place of the tool.")
        return failure(
            exchange, error, **({"retry": "uncached"} if exchange.method == "GET" else {})
        )
    try:
        exchange.tool.action.doorway.judge(exchange, response)
    except CallError as error:
        if error.code != "outcome_unknown":
            raise
        # It may have run, so the tab follows.
        return failure(exchange, error, show={} if url is None else {"url": url})
    return _success(exchange, response, url)


def _has_accepted(exchange: Exchange) -> bool:
    """A sign-up goes on to the login page when it has worked."""
    tool = exchange.tool if exchange.entered and exchange.verb == "call" else None
    return bool(tool and (exchange.reply or tool.action.doorway.has_accepted(exchange)))


def _success(exchange: Exchange, response: Answer, url: str | None) -> Answer:
    reply, settings = exchange.reply, exchange.surface.settings
    data, has_data = (reply.data, reply.data is not None) if reply else (None, False)
    kind = response.header("content-type")
    show = None
    if url is not None:
        show = {"url": url}
    elif "html" in kind and not (reply or exchange.has_tag or _DOCUMENT.search(response.body)):
        # HTML is the default type of "OK" and of an htmx fragment, and neither is a page to show.
        text = page_reads.text_of(response)
        if text.strip() and ("<" not in text or exchange.read_key is not None):
            data, has_data = Markup(text).striptags(), True
    elif "html" in kind and response.body:
        show = {"html": page_reads.text_of(response)}
        if exchange.method == "GET":
            query = urlencode(exchange.person_query() if exchange.person_query else ())
            url = show["url"] = _own_path(exchange) + (f"?{query}" if query else "")
    elif not has_data and response.body:
        data, has_data = _data_in(response), True
    # What a POST published can't be read again.
    is_last_chance = show and url is None and not has_data and settings.attach_state
    state = page_reads.published(exchange) if is_last_chance else None
    return success(exchange, data, url=url, show=show, has_data=has_data, state=state)


def _data_in(response: Answer) -> object:
    kind = response.header("content-type").partition(";")[0]
    if kind.endswith("json"):
        try:
            return from_json(response.body)
        except ValueError:
            return page_reads.text_of(response)
    if kind.startswith("text/"):
        return page_reads.text_of(response)
    return {"file": kind, "bytes": len(response.body)}


def _error_for(exchange: Exchange, response: Answer) -> CallError:
    if response.status >= 500:
        return CallError(code="server_error")
    code = _CODE_OF.get(response.status, "refused")
    wait = response.header("retry-after")
    details = {"retryAfter": int(wait) if wait.isdecimal() else wait} if 0 < len(wait) < 40 else {}
    is_page = "html" in response.header("content-type") and b"<" in response.body
    said = exchange.error_text if is_page else _data_in(response)
    if isinstance(said, dict):
        said = next((said[key] for key in _MESSAGE_KEYS if key in said), said)
    message = said if said and response.body else None
    is_unexplained = code == "invalid_input" and message is None
    error = CallError(code=code, retry="Check the arguments." if is_unexplained else None)
    error.details = {"message": message, **details}
    return error


def _own_path(exchange: Exchange) -> str:
    return "/" + quote(exchange.path().lstrip("/"), safe="/:@!$&'()*+,;=")


def _destination(exchange: Exchange, response: Answer) -> str | None:
    """Where a redirect goes: origin-relative if it stays on this site."""
    location = response.header("location") if 300 <= response.status < 400 else None
    if not location:
        return None
    try:
        url = urlsplit(urljoin(_own_path(exchange), location))
    except ValueError:
        raise CallError(code="server_error") from None
    stays = url.scheme in ("", "http", "https") and url.netloc in ("", exchange.host())
    return local_url(url) if stays else url.geturl()


def _is_login(exchange: Exchange, url: str) -> bool:
    target = urlsplit(url)
    setting = exchange.surface.settings.login_url
    for login_url in [str(setting)] if setting else [*exchange.login_urls(), "/login"]:
        login = urlsplit(login_url)
        paths = {login.path.rstrip("/"), exchange.prefix() + login.path.rstrip("/")}
        hosts = (login.netloc, "") if login.netloc == exchange.host() else (login.netloc,)
        if target.netloc in hosts and unquote(target.path).rstrip("/") in paths:
            return True
    # A guard with a login page of its own asks to be sent back here afterwards.
    return any(
        unquote(value.partition("?")[0]).endswith(exchange.path())
        for name, value in parse_qsl(target.query)
        if name == "next"
    )
