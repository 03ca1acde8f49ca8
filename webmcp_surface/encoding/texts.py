"""Where text may be cut: between words, and never inside a character or an identifier."""

import re
import unicodedata

# A longer run without a space is a blob, which is of more use in pieces than not at all.
_LONGEST_IDENTIFIER = 2048
_WORD = r"[A-Za-z0-9_\-./:%+=?&@#~]"
_WORD_RUN = re.compile(_WORD + "*")
_URL = re.compile(r"(?:[a-z]+:/)?/\S*")
_IDENTIFIER_KEY = re.compile(
    r"(?:\A|_)(?i:id|pk|uuid|sku|slug|url|href|total|count|matched)\Z|[a-z](?:Id|ID|Url|URL)\Z"
)
_JOINER = "\u200d"
_FLAG_HALVES = "".join(map(chr, range(0x1F1E6, 0x1F200)))
_LONGEST_CHARACTER = 32


def names_identifier(key: str | int) -> bool:
    """Whether a key such as `id`, `order_id` or `total` names a value to keep above others."""
    return isinstance(key, str) and _IDENTIFIER_KEY.search(key[-16:]) is not None


def is_identifier(key: str | int, text: str) -> bool:
    if len(text) > _LONGEST_IDENTIFIER:
        return names_identifier(key)
    return bool(_WORD_RUN.fullmatch(text) or _URL.fullmatch(text)) or names_identifier(key)


def cut_point(text: str, start: int, stop: int, *, must_advance: bool) -> int:
    """The last good place to cut, at or before `stop`."""
    before = _run_length(text[max(start, stop - _LONGEST_IDENTIFIER) : stop][::-1])
    after = _run_length(text[stop : stop + _LONGEST_IDENTIFIER + 1])
    splits_word = after and before + after <= _LONGEST_IDENTIFIER
    if splits_word and (stop - before > start or not must_advance):
        stop -= before
    for point in range(stop, max(start, stop - _LONGEST_CHARACTER), -1):
        if not _inside_character(text, start, point):
            return point
    if must_advance:
        return max(stop, start + 1)
    return start if stop - start <= _LONGEST_CHARACTER else stop


def _run_length(text: str) -> int:
    run = _WORD_RUN.match(text)
    return run.end() if run else 0


def _inside_character(text: str, start: int, point: int) -> bool:
    """Accents, emoji sequences and flags are several code points but one character."""
    following = text[point]
    if following in _FLAG_HALVES:
        halves = text[start:point]
        return (len(halves) - len(halves.rstrip(_FLAG_HALVES))) % 2 == 1
    return (
        _JOINER in (text[point - 1], following)
        or unicodedata.category(following).startswith("M")
        or "\U0001f3fb" <= following <= "\U0001f3ff"
        or "\U000e0020" <= following <= "\U000e007f"
    )
