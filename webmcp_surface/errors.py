"""The two families of error: a developer's mistake, and a call that an agent can act on."""

from collections.abc import Mapping


class DeclarationError(Exception):
    """A developer's mistake. The message names the culprit and the repair."""


class DeclarationWarning(UserWarning):
    """A declaration that works, but that some hosts or models handle badly."""


class CallError(Exception):
    """A call that ends in an error reply. `code` is the reply's `error`."""

    code = "refused"


class InvalidInput(CallError):
    """Arguments that failed validation: for each path, what would be accepted."""

    code = "invalid_input"

    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__(problems)
        self.problems = problems


class TooLarge(CallError):
    """A request past a stated limit. The message names the limit."""

    code = "too_large"
