r"""The grammar of a cut, and the escapes that keep users' data from passing for one.

A marker is `+N more` or `+more`, and maybe a note in parentheses. It is the last item of a list,
a key of a mapping, or the end of a text after `ELLIPSIS`. In users' text, a backslash goes after
the `+` or `(` of anything similar, and before a `columns` key that could pass for a table's.
"""

import re

ELLIPSIS = "… "
OMITTED = "..."
TOO_LARGE = "too large"

MARKER = re.compile(r"\+(?:(?P<count>[0-9]+) )?more(?: \((?:more=(?P<cursor>\w+)|[a-z ]+)\))?\Z")
_LOOKALIKE = re.compile(r"\+(?=\\*(?:\d+ )?more\b)|\((?=\\*more=)")
_ESCAPED = re.compile(r"(\+(?=\\+(?:\d+ )?more\b)|\((?=\\+more=))\\")
_ESCAPED_COLUMNS = re.compile(r"\\+columns")


def marker(count: int | None, note: str | None = None) -> str:
    text = "+more" if count is None else f"+{count} more"
    return f"{text} ({note})" if note else text


def unreachable(*, circular: bool) -> str:
    """Stands in for a value that contains itself or lies too deep."""
    return ELLIPSIS + marker(None, "circular" if circular else "too deep")


def escape(text: str) -> str:
    return _LOOKALIKE.sub(r"\g<0>\\", text) if "more" in text else text


def unescape(text: str) -> str:
    return _ESCAPED.sub(r"\1", text) if "more" in text else text


def escape_key(key: str, *, like_table: bool) -> str:
    if key.endswith("columns") and (like_table or _ESCAPED_COLUMNS.fullmatch(key)):
        return "\\" + key
    return escape(key)


def unescape_key(key: str) -> str:
    return key[1:] if _ESCAPED_COLUMNS.fullmatch(key) else unescape(key)
