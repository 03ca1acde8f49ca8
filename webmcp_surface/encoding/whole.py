"""A person's JSON: every item, with no budget, table or escape, under the same safety rules."""

import re
import sys
from collections.abc import Mapping
from itertools import chain
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from webmcp_surface.encoding.markers import unreachable
from webmcp_surface.encoding.models import Declared
from webmcp_surface.encoding.nodes import MAX_DEPTH
from webmcp_surface.encoding.scalars import well_formed
from webmcp_surface.encoding.sources import Source
from webmcp_surface.encoding.values import Path, key_text, open_all, open_at, same_key

_ALL = sys.maxsize // 2
_JSON_TYPES = {str, int, float, bool, type(None)}
_UNSAFE_NUMBER = re.compile(rb":(?:-?[0-9]{16}|NaN|-?Infinity)")


def encode_whole(value: object) -> bytes:
    """All of `value` as ordinary JSON."""
    path = ("result",)
    return to_json(_convert(value, open_at(path, value), path, ()))


def _convert(original: object, opened: Any, path: Path, ancestors: tuple[int, ...]) -> object:
    if type(opened) is str:
        return well_formed(opened)
    if type(opened) in _JSON_TYPES:
        return opened
    identity = id(original.instance if isinstance(original, Declared) else original)
    if identity in ancestors or len(ancestors) >= MAX_DEPTH:
        return unreachable(circular=identity in ancestors)
    ancestors = (*ancestors, identity)
    if not isinstance(opened, Source):
        return _mapping(opened, path, ancestors)
    originals = opened.read(0, _ALL, 0)
    items = open_all(path, originals, 0)
    if _are_safe_records(items):
        return items
    return [
        _convert(originals[index], item, (*path, index), ancestors)
        for index, item in enumerate(items)
    ]


def _mapping(mapping: Mapping[Any, Any], path: Path, ancestors: tuple[int, ...]) -> object:
    converted = {}
    for key in mapping:
        name, value = well_formed(key_text(path, key)), mapping[key]
        inner = (*path, name)
        if name in converted:
            raise same_key(inner, key)
        converted[name] = _convert(value, open_at(inner, value), inner, ancestors)
    return converted


def _are_safe_records(items: list[Any]) -> bool:
    """Whether these are flat dicts that need no conversion, found without a loop in Python."""
    if (
        set(map(type, items)) != {dict}
        or set(map(type, chain.from_iterable(items))) != {str}
        or not set(map(type, chain.from_iterable(map(dict.values, items)))) <= _JSON_TYPES
    ):
        return False
    try:
        return not _UNSAFE_NUMBER.search(to_json(items))
    except PydanticSerializationError:  # A lone surrogate.
        return False
