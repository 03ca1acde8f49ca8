import dataclasses
import datetime as dt
from decimal import Decimal
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlencode

import pytest
from pydantic import Base64Bytes, BaseModel, Field, Json, RootModel, SecretStr

from tests.inputs.support import (
    Delivery,
    Order,
    Pickup,
    call,
    field_input,
    input_of,
    model_input,
    problems_from,
)
from webmcp_surface.errors import TooLarge


def post(tool, query):
    return tool.from_form(parse_qsl(query, keep_blank_values=True), {})


@pytest.mark.parametrize(
    ("annotation", "default", "query", "expected"),
    [
        (int, 20, "x=&csrf_token=a&utm_source=b&other.deep=1", 20),
        (int, 20, "x=+007+", 7),
        (int, 20, "x=9007199254740993", 9007199254740993),
        (str, "all", "x=", "all"),
        (str, "", "x=[1]", "[1]"),
        (str, ..., "x=", ""),
        (int | None, ..., "x=", None),
        (Decimal, ..., "x=19.90", Decimal("19.90")),
        (Annotated[float, Field(strict=True)], ..., "x=.5", 0.5),
        (Annotated[bool, Field(strict=True)], False, "x=on", True),
        (bool, ..., "", False),
        (bool, True, "x=off", False),
        (bool, True, "x=off&x=on", True),
        (Literal[1, 2], ..., "x=2", 2),
        (dt.datetime, ..., "x=2027-01-15T10:00", dt.datetime(2027, 1, 15, 10)),
        (list[int], [], "x=1&x=&x=2", [1, 2]),
        (list[int], [], "x[]=1", [1]),
        (list[int], [], "x=[1,2]", [1, 2]),
        (list[str], [], "x=[1,2]", ["[1,2]"]),
        (dict[str, int], {}, "x.a=1", {"a": 1}),
        (Pickup | None, None, "x.store=", None),
        (Pickup, ..., 'x={"store":1}', Pickup(store=1)),
        (Pickup | Delivery, ..., "x.kind=pickup&x.store=1&x.city=a", Pickup(store=1)),
        (
            list[Pickup],
            [],
            "x.10.store=2&x.2.store=1&x.999999999.store=",
            [Pickup(store=1), Pickup(store=2)],
        ),
    ],
    ids=str,
)
def test_text_is_read_by_its_type(annotation, default, query, expected):
    assert repr(post(field_input(annotation, default), query)["x"]) == repr(expected)


def test_a_blank_form_is_judged_by_the_model():
    query = "name=&email=&address.street=&address.city=&address.postal_code=&address.country="
    assert problems_from(post, model_input(Order), query) == {
        "email": "required email address",
        "address.country": "required, one of US, CA, GB, DE",
    }
    assert problems_from(post, field_input(str, Field(min_length=1)), "x=") == {
        "x": "must be a string, at least 1 character"
    }


def test_a_model_that_allows_extra_keys_does_not_get_the_csrf_token():
    class Open(BaseModel, extra="allow"): ...

    assert post(model_input(Open), "csrf_token=a")["data"].model_extra == {}


def test_a_dotted_name_is_held_to_the_nesting_limit():
    with pytest.raises(TooLarge):
        post(field_input(dict), "x." * 5000 + "a=1")


@dataclasses.dataclass
class Locker:
    number: int
    kind: Literal["locker"] = "locker"


class Renamed(BaseModel):
    due_on: int = Field(validation_alias="dueOn", serialization_alias="due", exclude=True)
    tags: list[str] = Field(default_factory=list)


@pytest.mark.parametrize(
    ("annotation", "default", "sent", "query"),
    [
        (int, 20, 20, ""),
        (float, 0, 4, "x=4"),
        (bool, True, False, "x=false"),
        (str, "", "[1]", "x=[1]"),
        (str, "all", "", 'x:json=""'),
        (str | None, "all", None, "x:json=null"),
        (int | None, 1, None, "x=null"),
        (int | str, "", 5, "x:json=5"),
        (Any, None, {"a": [1]}, 'x:json={"a":[1]}'),
        (int, 0, "9007199254740993", "x=9007199254740993"),
        (Decimal, 0, "19.90", "x=19.90"),
        (dt.date | None, None, "2027-01-15", "x=2027-01-15"),
        (set[str], set(), ["b", "a"], "x=a&x=b"),
        (list[int], [1], [], "x:json=[]"),
        (Json[list[int]], ..., "[1]", "x=[1]"),
        (Base64Bytes, ..., "/w==", "x=/w=="),
        (RootModel[list[int]], ..., [1, 2], "x=1&x=2"),
        (Renamed, ..., {"dueOn": 1, "tags": []}, "x.dueOn=1"),
        (list[Pickup], [], [{"store": 1}], 'x={"store":1}'),
        (Pickup | Delivery, ..., {"city": "a"}, "x.kind=delivery&x.city=a"),
        (
            Annotated[Pickup | Locker, Field(discriminator="kind")],
            ...,
            {"kind": "locker", "number": 1},
            "x.number=1&x.kind=locker",
        ),
    ],
    ids=str,
)
def test_a_query_is_short_and_reads_back(annotation, default, sent, query):
    tool = field_input(annotation, default)
    keywords = call(tool, {"x": sent})
    assert tool.to_query(keywords) == parse_qsl(query)
    assert post(tool, urlencode(tool.to_query(keywords))) == keywords


def test_a_query_holds_no_secret():
    def view(q: str, key: SecretStr, keys: list[SecretStr], password: str, more: dict): ...

    tool = input_of(view)
    secret = {"key": "s", "keys": ["s"], "password": "s", "more": {"api_key": "s", "a": 1}}
    assert tool.to_query(call(tool, {"q": "a", **secret})) == [("q", "a"), ("more", '{"a":1}')]
