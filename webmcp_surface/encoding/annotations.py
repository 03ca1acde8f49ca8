"""Questions about types and annotations."""

from collections import abc, deque
from collections.abc import Callable
from functools import lru_cache
from types import NoneType, UnionType
from typing import Annotated, Any, TypeGuard, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel

_Answer = TypeVar("_Answer")

_COLLECTIONS = (
    *(list, tuple, set, frozenset, deque),
    *(abc.Sequence, abc.MutableSequence, abc.Set, abc.Collection),
    *(abc.Iterable, abc.Iterator, abc.Generator),
    *(abc.AsyncIterable, abc.AsyncIterator, abc.AsyncGenerator),
)


def per_type(compute: Callable[[Any], _Answer]) -> Callable[[Any], _Answer]:
    """Remembers an answer about a type. Bounded, since some apps make classes as they run."""
    return lru_cache(maxsize=1024)(compute)


@per_type
def lineage(kind: type) -> tuple[str, ...]:
    """`package.Class` for a type and each of its bases."""
    return tuple(f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in kind.__mro__)


def is_model(annotation: object) -> TypeGuard[type[BaseModel]]:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


@per_type
def is_mapped(kind: type) -> bool:
    """SQLAlchemy's classes may be dataclasses or models too, yet they list every column."""
    return any("__mapper__" in vars(base) for base in kind.__mro__)


def is_untyped(annotation: Any) -> bool:
    """Whether it is `Any`, or collections of `Any`."""
    inner = item_type(annotation) or value_type(annotation)
    return is_untyped(inner) if inner else annotation in (Any, object)


def members(annotation: Any) -> list[Any]:
    """The alternatives of a union other than `None`; for any other annotation, itself."""
    if get_origin(annotation) in (Union, UnionType):
        return [member for member in get_args(annotation) if member is not NoneType]
    return [annotation]


def bare_members(annotation: Any) -> list[Any]:
    """Like `members`, but seen through `Annotated`, `NewType` and `type` aliases."""
    found = []
    for member in members(annotation):
        if get_origin(member) is Annotated:
            found += bare_members(get_args(member)[0])
        elif inner := getattr(member, "__value__", None) or getattr(member, "__supertype__", None):
            found += bare_members(inner)
        else:
            found.append(member)
    return found


def item_type(annotation: Any) -> Any:
    """`X` for a collection of any number of `X`, else `None`."""
    kind, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if kind not in _COLLECTIONS or (kind is tuple and arguments and arguments[-1] is not ...):
        return None
    return arguments[0] if arguments else Any


def value_type(annotation: Any) -> Any:
    """`X` for a mapping to `X`, else `None`."""
    kind = get_origin(annotation) or annotation
    if kind is dict or (get_origin(annotation) and _is_mapping(kind)):
        return (get_args(annotation) or (Any,))[-1]
    return None


def _is_mapping(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, abc.Mapping)
