"""Whether an existing view did what it was asked. Without a sign that it did, it is no success."""

from __future__ import annotations

import logging
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic_core import from_json

from webmcp_surface.errors import CallError
from webmcp_surface.exchange import Answer, Exchange
from webmcp_surface.forms.submissions import Submission

if TYPE_CHECKING:
    from webmcp_surface.actions import Action

logger = logging.getLogger("webmcp_surface")

_FAILURE_LEVELS = frozenset({"error", "danger", "critical", "failure"})
_DOUBTFUL_LEVELS = frozenset({"warning", "debug"})
_CHECK_FIRST = "Read the page state before calling again."


def judge(exchange: Exchange, action: Action, response: Answer) -> None:
    watch = exchange.form_watch
    submission = watch if isinstance(watch, Submission) else None
    messages = exchange.messages()
    levels = {message["level"] for message in messages}
    complaints = [it["text"] for it in messages if it["level"] in _FAILURE_LEVELS]
    is_praised = bool(levels - _FAILURE_LEVELS - _DOUBTFUL_LEVELS)
    if submission is not None:
        moved_on = response.status in range(300, 400) or (is_praised and not complaints)
        submission.raise_errors(moved_on=moved_on)
    if response.status >= 400:
        return
    if complaints and "success" in levels:
        raise _unconfirmed("The site reports both a success and an error.")
    if complaints:
        raise CallError(" ".join(complaints), messages=None)
    if submission and submission.declaration and not submission.is_validated:
        logger.warning(
            "%s answered %s without validating its form. If it looks for a button's name in the "
            "post, give that in fixed=.",
            action.culprit,
            action.name,
        )
        text = "The site did not check the form."
        raise _unconfirmed(text) if is_praised else CallError(text, retry=_CHECK_FIRST)

    succeeded = action.options.get("succeeded")
    verdict = succeeded and exchange.resolve(
        succeeded, exchange.request, exchange.respond(response)
    )
    if verdict is not None:
        if not verdict:
            raise CallError("The site did not do it.")
    elif submission is not None and not action.read_only and exchange.reply is None:
        _refuse_failing_json(response)
        # Flask's plain `flash` says both "Saved" and "Wrong password".
        is_doubted = submission.is_shown_again(response.body) or (messages and not is_praised)
        has_sign = is_praised or _shows_success(submission, response)
        if "success" not in levels and (is_doubted or not has_sign):
            raise _unconfirmed("Unconfirmed: the site gave no sign of success or failure.")


def _shows_success(submission: Submission, response: Answer) -> bool:
    is_page = "html" in response.header("content-type")
    if response.status in (201, 202, 204) or (response.status == 200 and not is_page):
        return True
    declaration = submission.declaration
    # That a CSRF token was valid says nothing of the work, unless a generic view acts on it.
    return declaration is not None and (
        not declaration.is_empty or declaration.is_view_of_kind("FormMixin")
    )


def _refuse_failing_json(response: Answer) -> None:
    """Views that answer a page's own script often fail with a 200."""
    said = None
    if "json" in response.header("content-type"):
        with suppress(ValueError):
            said = from_json(response.body)
    if isinstance(said, dict):
        complaint = said.get("error") or said.get("errors")
        if complaint or said.get("ok") is False or said.get("success") is False:
            raise CallError("The site did not do it.", answer=said)


def _unconfirmed(message: str) -> CallError:
    return CallError(message, code="outcome_unknown")
