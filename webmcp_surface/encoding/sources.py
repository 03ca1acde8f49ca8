"""Anything list-like, read a window at a time. Making a source reads nothing."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set, ValuesView
from itertools import islice
from typing import Any

from webmcp_surface.encoding.annotations import lineage
from webmcp_surface.encoding.scalars import NOT_SCALAR, to_scalar

# An iterator reaches an offset only by running up to it, so a position may not ask for more.
MAX_SKIP = 100_000


class Source:
    """The items of a collection. Windows are asked for in rising order."""

    one_shot = False

    def __init__(self, items: Any) -> None:
        self.items = items

    def read(self, start: int, stop: int, reach: int) -> list[Any]:
        """The items from `start` to at least `stop`, or to the end. `reach` is the budget."""
        if type(self.items) in (list, tuple, range):
            return list(self.items[start:stop])
        return list(islice(self.items, start, stop))

    def total(self) -> int | None:
        return len(self.items)


class Stream(Source):
    one_shot = True
    _consumed = 0

    def read(self, start: int, stop: int, reach: int) -> list[Any]:
        window = list(islice(self.items, start - self._consumed, stop - self._consumed))
        self._consumed = stop
        return window

    def total(self) -> None:
        return None


class Query(Source):
    """A Django queryset or a SQLAlchemy query: one LIMIT, and a COUNT if that was filled."""

    def __init__(self, items: Any, columns: int) -> None:
        super().__init__(items)
        self.columns = columns
        self._total: int | None = None

    def read(self, start: int, stop: int, reach: int) -> list[Any]:
        if self._total is not None and start >= self._total:
            return []
        # A cell costs a token or more, so no further rows can fit.
        stop = max(stop, start + reach // max(self.columns, 1) + 2)
        window = list(self.items[start:stop])
        if len(window) < stop - start and (window or not start):
            self._total = start + len(window)
        return window

    def total(self) -> int:
        if self._total is None:
            self._total = self.items.count()
        return self._total


class Converted(Source):
    """Another source, with each window passed through a function."""

    def __init__(self, source: Source, convert: Callable[[list[Any]], list[Any]]) -> None:
        super().__init__(source)
        self.one_shot = source.one_shot
        self._source = source
        self._convert = convert

    def read(self, start: int, stop: int, reach: int) -> list[Any]:
        return self._convert(self._source.read(start, stop, reach))

    def total(self) -> int | None:
        return self._source.total()


class ConvertedValues(Mapping[Any, Any]):
    """A mapping whose values pass through `convert(key, value)` as they are read."""

    def __init__(self, mapping: Mapping[Any, Any], convert: Callable[[Any, Any], Any]) -> None:
        self._mapping = mapping
        self._convert = convert

    def __getitem__(self, key: Any) -> Any:
        return self._convert(key, self._mapping[key])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._mapping)

    def __len__(self) -> int:
        return len(self._mapping)


def is_queryset(value: object) -> bool:
    return "django.QuerySet" in lineage(type(value))


def is_manager(value: object) -> bool:
    return "django.BaseManager" in lineage(type(value))


def to_source(value: Any) -> Source | None:
    """A source for a list-like value. Merely being iterable, as a form is, does not count."""
    if type(value) is list:
        return Source(value)
    if isinstance(value, Source):
        return value
    if is_manager(value):
        value = value.all()
    if is_queryset(value):
        fields = value._fields or value.model._meta.concrete_fields
        return Query(_in_stable_order(value), len(fields))
    if "sqlalchemy.Query" in lineage(type(value)):
        return Query(value, len(value.column_descriptions))
    if isinstance(value, Iterator):
        return Stream(value)
    if isinstance(value, set | frozenset):
        return Source(_sorted(value))
    if isinstance(value, str | bytes | bytearray | memoryview):
        return None
    return Source(value) if isinstance(value, Sequence | Set | ValuesView) else None


def _in_stable_order(queryset: Any) -> Any:
    """Without an order, LIMIT and OFFSET may repeat or miss rows."""
    query = queryset.query
    would_change_rows = query.is_sliced or query.distinct or query.group_by or query.combinator
    if queryset.ordered or would_change_rows or queryset._result_cache is not None:
        return queryset
    return queryset.order_by("pk")


def _sorted(members: Collection[Any]) -> list[Any]:
    """A set's own order differs from one worker to the next."""
    if set(map(type, members)) in ({str}, {int}):
        return sorted(members)
    return sorted(members, key=_sort_key)


def _sort_key(member: object) -> str:
    if isinstance(member, frozenset):
        return repr(sorted(map(_sort_key, member)))
    scalar = to_scalar(member)
    return repr(member if scalar is NOT_SCALAR else scalar)
