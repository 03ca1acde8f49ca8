"""The two families of error: a developer's mistake, and a call that an agent can act on."""

from collections.abc import Mapping, Sequence


class DeclarationError(Exception):
    """A developer's mistake. The message names the culprit and the repair."""


class DeclarationWarning(UserWarning):
    """A declaration that works, but that some hosts or models handle badly."""


def raise_mistakes(culprit: str, mistakes: Sequence[str]) -> None:
    """Report all of one declaration's mistakes together, if it has any."""
    if mistakes:
        raise DeclarationError("\n  - ".join([f"{culprit} can't be published:", *mistakes]))


def undefined_type(error: NameError) -> str:
    return f"In its annotations, {error}. Import it at run time."


class CallError(Exception):
    """A call that ends in an error reply. `code` is the reply's `error`; the text, its `message`.

    `retry` replaces the usual advice for the code, and `details` are further keys of the reply.
    """

    code = "refused"

    def __init__(
        self,
        message: str = "",
        *,
        code: str | None = None,
        retry: str | None = None,
        **details: object,
    ) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.retry = retry
        self.details = details


class Refusal(CallError):
    """Raise it in a view to turn a call down. The agent, or the person, reads the message."""

    def __init__(self, message: str) -> None:
        super().__init__(message)


class InvalidInput(CallError):
    """Arguments that failed validation: for each path, what would be accepted."""

    code = "invalid_input"

    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__(problems=problems)
        self.problems = problems


class TooLarge(CallError):
    """A request past a stated limit. The message names the limit."""

    code = "too_large"


def too_large(limit: int) -> TooLarge:
    return TooLarge(f"The request is over the limit of {limit} bytes.")


def misdirected() -> CallError:
    return CallError("The tool is not at this URL.", code="not_found")
