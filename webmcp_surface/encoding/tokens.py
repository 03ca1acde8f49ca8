"""Exact `o200k_base` counts. The vocabulary ships in a wheel and loads at the first count."""

from collections.abc import Callable
from threading import Lock
from typing import Any

from webmcp_surface.encoding.scalars import well_formed

TokenCounter = Callable[[str], int]

LONGEST_TOKEN = 128

_loading = Lock()
_tokenizer: Any = None


def count_tokens(text: str) -> int:
    """The number of `o200k_base` tokens in `text`. Special tokens count as ordinary text."""
    tokenizer, text = _tokenizer or _load(), well_formed(text)
    if "<|" in text:
        return len(tokenizer.encode_ordinary(text))
    # Four bytes a token, and no list to build. This one would read a special token as such.
    return len(tokenizer.encode_flat(text)) // 4


def _load() -> Any:
    global _tokenizer
    with _loading:
        if _tokenizer is None:
            from splintr import Tokenizer

            _tokenizer = Tokenizer.from_pretrained("o200k_base")
        return _tokenizer
