"""The words for what a schema accepts, shared by descriptions and retry hints.

Everything said here comes from the declaration. No caller's value is ever repeated.
"""

from collections.abc import Iterable
from typing import Any

from pydantic_core import to_json

from webmcp_surface.inputs.references import Schema

MOST_CHOICES = 12
_LONGEST_GUESS = 64

_FORMATS = {
    "date": "date (YYYY-MM-DD)",
    "date-time": "ISO 8601 date and time",
    "time": "time (HH:MM)",
    "duration": "ISO 8601 duration (PT1H30M)",
    "email": "email address",
    "name-email": "email address",
    "uri": "URL",
    "multi-host-uri": "URL",
    "uuid": "UUID",
    "ipv4": "IPv4 address",
    "ipv6": "IPv6 address",
    "ipvanyaddress": "IP address",
}
# Formats that any text satisfies.
TEXT_FORMATS = frozenset({None, "password", "binary", "path", "file-path", "directory-path"})

_RANGES = (
    ("minimum", "maximum", ""),
    ("minLength", "maxLength", " character"),
    ("minItems", "maxItems", " item"),
    ("minProperties", "maxProperties", " key"),
)
_LIMITS = {
    "exclusiveMinimum": "above {}",
    "exclusiveMaximum": "below {}",
    "multipleOf": "in steps of {}",
    "pattern": "matching {}",
}


def json_text(value: object) -> str:
    return to_json(value).decode()


def whole(value: Any) -> Any:
    """5.0 as 5, which is two tokens shorter."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def choices_of(node: Schema) -> list[Any] | None:
    return [node["const"]] if "const" in node else node.get("enum")


def noun(node: Schema) -> str:
    if node.get("contentMediaType") == "application/json":
        return "string of JSON"
    form = node.get("format")
    if form in TEXT_FORMATS:
        return str(node.get("type", "value"))
    return _FORMATS.get(str(form), f"{form} string")


def limits(node: Schema) -> list[str]:
    """A phrase for each of the node's bounds."""
    phrases = []
    for low_key, high_key, unit in _RANGES:
        low, high = whole(node.get(low_key)), whole(node.get(high_key))
        if low is None and high is None:
            continue
        if unit and (low if high is None else high) != 1:
            unit += "s"
        if high is None:
            phrases.append(f"at least {low}{unit}")
        elif low is None:
            phrases.append(f"at most {high}{unit}")
        else:
            phrases.append(f"exactly {low}{unit}" if low == high else f"{low} to {high}{unit}")
    return phrases + [text.format(whole(node[key])) for key, text in _LIMITS.items() if key in node]


def listing(values: Iterable[object], most: int | None = MOST_CHOICES) -> str:
    texts = [_choice_text(value) for value in values]
    if most is None or len(texts) <= most + 1:
        return ", ".join(texts)
    return f"{', '.join(texts[:most])} and {len(texts) - most} others"


def _choice_text(value: object) -> str:
    if isinstance(value, str) and value and value == value.strip() and "," not in value:
        return value
    return json_text(value)


def nearest(value: object, candidates: Iterable[object]) -> str | None:
    """The candidate that the value most likely meant."""
    if not isinstance(value, str) or len(value) > _LONGEST_GUESS:
        return None
    from difflib import get_close_matches

    by_folded = {text.casefold(): text for text in candidates if isinstance(text, str)}
    close = get_close_matches(value.casefold(), by_folded, n=1, cutoff=0.7)
    return by_folded[close[0]] if close else None


def with_guess(hint: str, value: object, choices: Iterable[object]) -> str:
    guess = nearest(value, choices)
    return hint if guess is None else f"{hint}; did you mean {guess}?"


def choice_hint(value: object, choices: Iterable[object]) -> str:
    """The hint for a value that is not among the choices."""
    known = list(choices)
    if not known:
        return "has no choices available"
    return with_guess(f"must be one of {listing(known)}", value, known)


def unknown_key_hint(key: str, known_names: Iterable[str]) -> str:
    """The hint for a key that is not among the names."""
    known = list(known_names)
    if guess := nearest(key, known):
        return f"unknown key; did you mean {guess}?"
    return f"unknown key; use {listing(known)}" if known else "unknown key; leave it out"
