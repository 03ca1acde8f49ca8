"""Replies that the page's script makes itself, word for word (js/errors.js, js/arguments.js)."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from webmcp_surface.errors import InvalidInput
from webmcp_surface.exchange import Answer
from webmcp_surface.testing.agents import Reply

_CHECK_FIRST = "It may have run. Check get_page_state before calling again."
_SIGN_IN = "Ask the person to sign in."
_BY_STATUS = {
    401: ("login_required", _SIGN_IN),
    402: ("payment_required", "Ask the person to pay."),
    403: ("forbidden", "This visitor is not allowed."),
    **dict.fromkeys((404, 410), ("not_found", "Check the arguments.")),
    **dict.fromkeys((413, 414, 431), ("too_large", "Send less.")),
    429: ("rate_limited", "Wait before calling again."),
}


def failure(error: str, retry: str, **details: object) -> Reply:
    return {"isError": True, "error": error, **details, "retry": retry}


def invalid_input(problems: Mapping[str, str]) -> Reply:
    return failure("invalid_input", "Nothing ran. Fix these and call again.", problems=problems)


def foreign(answer: Answer, *, write: bool) -> Reply:
    """The reply to an answer that is not the SDK's."""
    if answer.header("location"):
        message = "Redirected, perhaps to sign in."
        if write:
            return failure("outcome_unknown", f"{_SIGN_IN} {_CHECK_FIRST}", message=message)
        return failure("login_required", _SIGN_IN, message=message)
    message, seconds = f"HTTP {answer.status}", answer.header("retry-after")
    wait = f"Wait {seconds} s before calling again." if seconds.isdecimal() else None
    if answer.status in _BY_STATUS:
        error, usual = _BY_STATUS[answer.status]
        advice = wait or usual
        return failure(error, f"{advice} {_CHECK_FIRST}" if write else advice, message=message)
    if write:
        return failure("outcome_unknown", _CHECK_FIRST, message=message)
    error = "unreachable" if answer.status in (502, 503, 504) else "server_error"
    return failure(error, wait or "Try again later.", message=message)


def fill_path(tool: Mapping[str, Any], arguments: Mapping[str, Any]) -> str:
    url, problems = str(tool["url"]), {}
    for name, pattern in tool.get("path", {}).items():
        value = arguments.get(name)
        value = float(value) if type(value) is int and pattern.endswith(r"\d+\.\d+") else value
        if problem := _path_problem(value, pattern):
            problems[name] = problem
        url = url.replace(f"{{{name}}}", quote(str(value)))
    if problems:
        raise InvalidInput(problems)
    return url


def _path_problem(value: object, pattern: str) -> str | None:
    if value in (None, ""):
        return "required"
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return "must be a string or number"
    if isinstance(value, int) and abs(value) >= 2**53:
        return "too big; send it as a string"
    if {"", ".", ".."} & set(str(value).split("/")[:-1]) or str(value).split("/")[-1] in (
        ".",
        "..",
    ):
        return 'must have no empty, "." or ".." segment'
    if re.fullmatch(pattern, str(value)):
        return None
    usual = {"[0-9]+": "must be an integer, 0 or more", "[^/]+": 'must have no "/"'}
    return usual.get(pattern, f"must match {pattern}")
