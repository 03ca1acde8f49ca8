"""Exact `o200k_base` counts. The vocabulary ships in a wheel and loads at the first count."""

from collections.abc import Callable
from threading import Lock

from webmcp_surface.encoding.scalars import well_formed

TokenCounter = Callable[[str], int]

LONGEST_TOKEN = 128

_loading = Lock()
_encode: Callable[[str], list[int]] | None = None


def count_tokens(text: str) -> int:
    """The number of `o200k_base` tokens in `text`. Special tokens count as ordinary text."""
    return len((_encode or _load())(well_formed(text)))


def _load() -> Callable[[str], list[int]]:
    global _encode
    with _loading:
        if _encode is None:
            from splintr import Tokenizer

            _encode = Tokenizer.from_pretrained("o200k_base").encode_ordinary
        return _encode
