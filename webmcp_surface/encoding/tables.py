"""Like, flat records as CSV lines.

A cell is null when empty, and a number or boolean when it reads as one. Any other cell is text.
Text is quoted wherever it could be read as something else, so nothing is lost.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, takewhile
from operator import itemgetter
from typing import Any

from pydantic_core import from_json, to_json

from webmcp_surface.encoding.markers import escape
from webmcp_surface.encoding.scalars import NOT_SCALAR, Scalar, to_scalar, well_formed

# Longer text belongs in a record, where it can be cut.
_LONGEST_CELL = 1000
_MOST_COLUMNS = 256
_FRAME = len('{"columns":"","rows":[]}')
_LINE_FRAME = len('"",')

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NEEDS_QUOTES = re.compile(rf'\A(?:{_NUMBER}|true|false|null|)\Z|\A\s|\s\Z|[,"\r\n]')
# Run over a column's cells, each between newlines. It errs towards a closer look.
_ODD_START = re.compile(rf"\n(?![A-Za-eg-mo-su-z])(?:\s|(?:{_NUMBER}|true|false|null)\n)")
# With every digit as 0 and every letter of an exponent, NaN or Infinity as e.
_NUMBER_SHAPES = bytes.maketrans(b"123456789NI", b"000000000ee")
_LONG_NUMBER = b"0" * 16
_CELL = re.compile(r',(?:"((?:[^"]|"")*)"|([^,]*))')
_LITERAL = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false")


class Table:
    """The lines for a run of records. It closes at the first record that does not belong."""

    def __init__(self, first: object) -> None:
        fits = type(first) is dict and 0 < len(first) <= _MOST_COLUMNS
        self.keys: tuple[str, ...] = tuple(first) if fits else ()  # type: ignore[arg-type]
        self.open = fits and all(type(k) is str and len(k) <= _LONGEST_CELL for k in self.keys)
        self.header = ",".join(_column(self.keys)) if self.open else ""
        self.lines: list[str] = []
        self._lengths = [0]

    def extend(self, records: list[Any]) -> None:
        columns = [_column(values) for values in zip(*self._cells(records), strict=True)]
        lines = list(map(",".join, zip(*columns, strict=False)))
        self.open = len(lines) == len(records)
        self.lines += lines
        self._lengths += accumulate(map(len, lines), initial=self._lengths.pop())

    def size(self, count: int) -> int:
        return _FRAME + len(self.header) + self._lengths[count] + _LINE_FRAME * count

    def count_within(self, room: int) -> int:
        return bisect_right(range(1, len(self.lines) + 1), room, key=self.size)

    def is_shorter(self, count: int) -> bool:
        """Whether the first `count` lines beat the same records as objects."""
        saved = (count - 1) * len(self.header) + count * 3 * len(self.keys)
        if count < 2 or saved <= _FRAME:
            return False
        # A quote in a line is escaped once more in JSON.
        return saved - "".join(self.lines[:count]).count('"') > _FRAME

    def value(self, count: int, *marker: str) -> dict[str, object]:
        return {"columns": self.header, "rows": [*self.lines[:count], *marker]}

    def _cells(self, records: list[Any]) -> Any:
        keys = self.keys
        same_width = set(map(type, records)) == {dict} and set(map(len, records)) == {len(keys)}
        if same_width and len(keys) > 1:
            try:
                return list(map(itemgetter(*keys), records))
            except KeyError:
                pass
        names = set(keys)
        alike = takewhile(lambda record: type(record) is dict and record.keys() == names, records)
        return [[record[key] for key in keys] for record in alike]


def parse_line(line: str) -> list[Scalar]:
    """The cells of a line. Text is still escaped."""
    cells: list[Scalar] = []

    for cell in _CELL.finditer("," + line):
        quoted, bare = cell.groups()
        if quoted is not None:
            cells.append(quoted.replace('""', '"'))
        else:
            cells.append(from_json(bare) if _LITERAL.fullmatch(bare) else bare or None)
    return cells


def _column(values: Sequence[Any]) -> Sequence[str]:
    """A column's cells, as far as its first value that no cell can hold."""
    kinds = set(map(type, values))
    if kinds == {str}:
        if _are_bare(values):
            return values
    elif kinds <= {bool, type(None)}:
        return to_json(values).decode()[1:-1].replace("null", "").split(",")
    elif kinds <= {int, float, type(None)}:
        json = to_json(values)
        shapes = json.translate(_NUMBER_SHAPES)
        if shapes.find(b"e") < 0 and shapes.find(_LONG_NUMBER) < 0:
            text = json.decode()[1:-1] + ","
            return text.replace(".0,", ",").replace("null", "").split(",")[:-1]
    cells = []
    for value in values:
        scalar = to_scalar(value)
        if scalar is NOT_SCALAR or (type(scalar) is str and len(scalar) > _LONGEST_CELL):
            break
        cells.append(_cell(scalar))
    return cells


def _are_bare(texts: Sequence[str]) -> bool:
    if max(map(len, texts)) > _LONGEST_CELL:
        return False
    run = "".join(texts)
    if "," in run or '"' in run or "more" in run or not run.isprintable():
        return False
    lines = "\n".join(("", *texts, ""))
    return " \n" not in lines and not _ODD_START.search(lines)


def _cell(scalar: Scalar) -> str:
    if not isinstance(scalar, str):
        return "" if scalar is None else to_json(scalar).decode()
    text = escape(well_formed(scalar))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
