"""The error that stops a command with exit status 2."""


class SetupError(Exception):
    """The call or the set-up was wrong. The message names the cause and, if known, the repair."""
