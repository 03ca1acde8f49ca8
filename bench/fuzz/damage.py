"""Ways to spoil a good input. Most do little, so that the input gets past the first check."""

import copy
import json
from collections.abc import Iterator
from random import Random
from typing import Any

_TEXTS = [
    *("", " ", "\t", "\n", "\r\n", "\0", "\x1b[2J", "\x7f", "\x85", "\xa0", "\ufeff", "\u202e"),
    *("é", "ß", "İ", "札幌", "😀", "\ud800", "\udfff", "²", "٣", "½", "１２"),
    *("'", '"', "\\", "%", "%zz", "%00", "%ff", "%2F", "%ED%A0%80", "&", "=", "+", ";", "#", "?"),
    *("/", "//", ".", "..", "[", "]", "[]", "[0]", "{", "}", "{}", "{0}", "%s", "{{7*7}}", ":"),
    *("</script>", "<!--", "+5 more", "+5 more (more=1)", "_webmcp", "__class__", "$ref"),
    *("null", "true", "on", "NaN", "sNaN", "-Infinity", "1e999", "1e999999999", "1e-999999999"),
    *("0", "-0", "-1", "0x10", "1_000", "1,5", "9007199254740993", "9" * 30, "9" * 5000),
    *("0000-00-00", "0001-01-01T00:00+23:59", "9999-12-31T23:59:59-23:59", "24:00", "P999999999D"),
    *("[1,2]", '{"a":1}', '"\\ud800"', "[" * 300, "a." * 300, "a@" * 200, "http://[", "x" * 7000),
]
_NUMBERS = [0, -1, 1, 0.5, -0.0, 2**31, 2**53 + 1, 2**64, 10**400, 1e308, 1e-320, float("nan")]
_DEPTHS = (3, 30, 70, 250, 3000, 100_000)


def text(random: Random) -> str:
    return "".join(random.choices(_TEXTS, k=random.choice((1, 1, 1, 2, 4))))


def value(random: Random, depth: int = 2) -> Any:
    kind, size = random.randrange(10 if depth else 8), random.randrange(4)
    if kind < 4:
        return text(random)
    if kind < 8:
        return random.choice([*_NUMBERS, None, None, True, False])
    if kind == 8:
        return [value(random, depth - 1) for _ in range(size)]
    return {text(random): value(random, depth - 1) for _ in range(size)}


def in_text(random: Random, good: str) -> str:
    if random.random() < 0.3:
        return text(random)
    start = random.randint(0, len(good))
    end = start + random.choice((0, 1, 1, 3, len(good)))
    return good[:start] + random.choice((text(random), str(random.randrange(12)), "")) + good[end:]


def in_bytes(random: Random, good: bytes) -> bytes:
    start = random.randint(0, len(good))
    opening = random.choice((b"[", b'{"a":'))
    patch = random.choice((random.randbytes(2), encoded(text(random)), b"", good[:start]))
    if random.random() < 0.1:
        patch = opening * random.choice(_DEPTHS)
    return good[:start] + patch + good[start + random.choice((0, 1, 4, len(good))) :]


def in_data(random: Random, good: Any) -> Any:
    """A copy with some members replaced, renamed, removed, nested or turned into JSON text."""
    root = [copy.deepcopy(good)]
    for _ in range(random.choice((1, 1, 2, 4))):
        parent, key = random.choice(list(_places(root)))
        member, way = parent[key], random.randrange(10)
        if way == 0 and parent is not root:
            del parent[key]
        elif way == 1 and isinstance(parent, dict):
            parent[in_text(random, key)] = parent.pop(key)
        elif way == 2:
            parent[key] = json.dumps(member)
        elif way == 3:
            parent[key] = random.choice(([member], [member] * 3, {"params": member}))
        elif way < 7 and isinstance(member, str):
            parent[key] = in_text(random, member)
        else:
            parent[key] = value(random)
    return root[0]


def as_json(random: Random, good: Any) -> bytes:
    if random.random() < 0.2:
        return in_bytes(random, json.dumps(good).encode())
    return encoded(json.dumps(in_data(random, good), ensure_ascii=random.random() < 0.5))


def encoded(anything: str) -> bytes:
    return anything.encode(errors="surrogatepass")


def _places(parent: Any) -> Iterator[tuple[Any, Any]]:
    for key in list(parent) if isinstance(parent, dict) else range(len(parent)):
        yield parent, key
        if isinstance(parent[key], dict | list):
            yield from _places(parent[key])
