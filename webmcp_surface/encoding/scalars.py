"""Single values, in a form that JavaScript reads without loss.

Only listed types are converted: `str()` of an unknown object could hold anything. Types are
known by name, so that none of their modules has to be imported.
"""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from numbers import Integral
from typing import Any

from pydantic_core import to_jsonable_python

from webmcp_surface.encoding.annotations import lineage, per_type

Scalar = str | int | float | bool | None

MAX_SAFE_INTEGER = 2**53 - 1
NOT_SCALAR: Any = object()

# JavaScript writes whole numbers in full below this, so that is the form to count.
_EXPONENT_FROM = 1e21
_MOST_ZEROS = 100
_SURROGATE = re.compile("[\ud800-\udfff]")


def well_formed(text: str) -> str:
    """`text` with U+FFFD for each surrogate, which UTF-8 cannot hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def fixed_point(number: Decimal) -> str:
    return str(number) if abs(number.adjusted()) > _MOST_ZEROS else format(number, "f")


def to_scalar(value: object) -> Scalar:
    """The JSON form of a single value, or `NOT_SCALAR`."""
    kind = type(value)
    if value is None or kind is str or kind is bool:
        return value  # type: ignore[return-value]
    convert = _converter(kind)
    return convert(value) if convert else NOT_SCALAR


def _integer(value: Integral) -> Scalar:
    number = int(value)
    # Through Decimal, since str() refuses very long integers.
    return number if abs(number) <= MAX_SAFE_INTEGER else format(Decimal(number), "f")


def _float(value: float) -> Scalar:
    number = float(value)
    if math.isfinite(number):
        return int(number) if number.is_integer() and abs(number) < _EXPONENT_FROM else number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


_BY_NAME: dict[str, Callable[[Any], Scalar]] = {
    "enum.Enum": lambda member: to_scalar(member.value),
    "builtins.str": str.__str__,
    "builtins.float": _float,
    "decimal.Decimal": fixed_point,
    **dict.fromkeys(("datetime.date", "datetime.time", "datetime.timedelta"), to_jsonable_python),
    **dict.fromkeys(("pydantic.Secret", "pydantic.SecretBytes"), lambda _: "**********"),
    **dict.fromkeys(
        (
            "uuid.UUID",
            "pathlib.PurePath",
            "fractions.Fraction",
            "zoneinfo.ZoneInfo",
            "ipaddress.IPv4Address",
            "ipaddress.IPv6Address",
            "ipaddress.IPv4Network",
            "ipaddress.IPv6Network",
            "pydantic.AnyUrl",
            "pydantic.NameEmail",
            "pydantic.SecretStr",
            "pydantic_core.Url",
            "starlette.URL",
            "django.Promise",
            "flask_babel.LazyString",
            "babel.LazyProxy",
        ),
        lambda value: str.__str__(str(value)),
    ),
}


@per_type
def _converter(kind: type) -> Callable[[Any], Scalar] | None:
    names = lineage(kind)
    for name, convert in _BY_NAME.items():
        if name in names:
            return convert
    return _integer if issubclass(kind, Integral) else None
