import collections
import dataclasses
import datetime
import enum
import json
import pathlib
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from typing import Annotated, Any, Literal, TypedDict

import pydantic
import pytest
from django.utils.functional import lazystr
from markupsafe import Markup
from pydantic import BaseModel, Field, PlainSerializer, RootModel, SecretStr

from tests.encoding.agent import everything, raw, sent
from webmcp_surface.encoding import encode_reply, encode_whole, output_filter
from webmcp_surface.errors import DeclarationError

Point = collections.namedtuple("Point", "x y")
Size = enum.Enum("Size", {"BIG": "big", "PAIR": (1, 2)})


@dataclasses.dataclass
class Box:
    content: object


class Account:
    id, name, password = 1, "Test Buyer", "hunter2"


class Public(BaseModel):
    id: int
    name: str


class Private(Public):
    password: str


class Team(BaseModel):
    people: list[Public] = Field(serialization_alias="members")
    size: int = 0


class Invoice(BaseModel):
    due_on: datetime.date = Field(alias="dueOn")
    link: pydantic.HttpUrl
    amounts: list[Decimal]
    code: str
    token: SecretStr
    note: str = Field("internal", exclude=True)


class Loose(BaseModel):
    anything: Any


class Page(TypedDict):
    people: list[Public]


PUBLIC = {"id": 1, "name": "Test Buyer"}
PRIVATE = Private(**PUBLIC, password="hunter2")
INVOICE = Invoice(
    dueOn="2030-01-02", link="https://example.com/", amounts=["2E-8"], code="2E-8", token="t"
)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Decimal("2E-8"), "0.00000002"),
        (Decimal("1E+999999"), "1E+999999"),
        (9007199254740993, "9007199254740993"),
        (-9007199254740991, -9007199254740991),
        (float("nan"), "NaN"),
        (float("-inf"), "-Infinity"),
        ("a\ud800b", "a\ufffdb"),
        ('C:\\new\\"x"', 'C:\\new\\"x"'),
        (datetime.datetime(2030, 1, 2, tzinfo=datetime.UTC), "2030-01-02T00:00:00Z"),
        (datetime.timedelta(hours=1), "PT1H"),
        (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        (pathlib.PurePosixPath("/a/b"), "/a/b"),
        (Size.BIG, "big"),
        (Size.PAIR, [1, 2]),
        (Markup("<b>"), "<b>"),
        pytest.param(lazystr("Basket"), "Basket", id="lazy"),
        (SecretStr("t"), "**********"),
        (Point(1, 2), {"x": 1, "y": 2}),
        (Box({3, 1, 2}), {"content": [1, 2, 3]}),
        ({1: "a", None: "b", "\ud800": "c"}, {"1": "a", "null": "b", "\ufffd": "c"}),
        (collections.deque([range(2)]), [[0, 1]]),
        (RootModel[list[int]]([1]), [1]),
        (Loose(anything=[Decimal("2E-8")]), {"anything": ["0.00000002"]}),
        (Team(people=[PRIVATE]), {"members": [PUBLIC], "size": 0}),
        (
            INVOICE,
            {
                "dueOn": "2030-01-02",
                "link": "https://example.com/",
                "amounts": ["0.00000002"],
                "code": "2E-8",
                "token": "**********",
            },
        ),
    ],
)
def test_a_value_reads_the_same_alone_in_rows_and_for_a_person(value, expected):
    rows, expected_rows = [{"id": 1, "value": value}] * 5, [{"id": 1, "value": expected}] * 5
    assert raw(value) == json.loads(encode_whole(value)) == expected
    assert sent(rows) == json.loads(encode_whole(rows)) == expected_rows


def test_text_is_utf8_not_escapes():
    assert encode_reply({"result": "札幌"}, 100).json == '{"result":"札幌"}'.encode()


@pytest.mark.parametrize("encode", [sent, encode_whole])
@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"users": [1, Account()]}, r"Account at result\.users\[1\]\. Return a dict"),
        ([{"id": 1, "by": Account()}] * 5, r"Account at result\[0\]\.by"),
        (Box(Account()), r"Account at result\.content"),
        (Loose(anything=Account()), r"Account at result\.anything"),
        (b"\xff", "bytes at result. Decode it"),
        ({(1, 2): 3}, "Use text or numbers as keys"),
        ({1: "a", "1": "b"}, "Two keys"),
    ],
)
def test_other_objects_are_refused_with_their_path(encode, value, message):
    with pytest.raises(DeclarationError, match=message):
        encode(value)


def test_sqlite_rows():
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        query = "select 1 as id, 'Test Buyer' as name, 'x' as password"
        assert sent(db.execute(query)) == [{**PUBLIC, "password": "x"}]
        assert sent(output_filter(list[Public])(db.execute(query))) == [PUBLIC]
        assert sent(output_filter(Public)(db.execute(query).fetchone())) == PUBLIC
        with pytest.raises(DeclarationError, match="own label"):
            sent(db.execute("select 1 as id, 2 as id"))


@pytest.mark.parametrize("shape", [list, tuple, dict, Iterable])
def test_a_huge_field_is_dumped_only_as_far_as_it_is_sent(shape):
    dumped = []
    item = Annotated[int, PlainSerializer(lambda n: dumped.append(n) or -n)]
    kind = {tuple: tuple[item, ...], dict: dict[int, item]}.get(shape) or shape[item]
    inner = pydantic.create_model("Inner", values=(kind, ...))
    outer = pydantic.create_model("Outer", inner=(inner | None, ...), n=(int, 1))
    values = {n: n for n in range(20_000)} if shape is dict else range(20_000)
    got = sent(outer(inner={"values": values}), 100)
    assert got["inner"]["values"]["2" if shape is dict else 2] == -2
    assert list(got) == ["inner", "n"]
    assert len(dumped) < 400


def test_lazy_fields_come_out_as_pydantic_would_dump_them():
    class Report(BaseModel):
        team: Team
        by_name: dict[str, Public]
        tags: set[int]
        summed: list[int]
        counted: Annotated[list[int], PlainSerializer(len)]
        hidden: list[int] = Field(exclude=True)

        @pydantic.field_serializer("summed")
        def add_up(self, values):
            return sum(values)

        @pydantic.computed_field
        def headcount(self) -> int:
            return len(self.team.people)

    many = list(range(150))
    report = Report(
        team=Team(people=[PRIVATE] * 150),
        by_name=dict.fromkeys(map(str, many), PRIVATE),
        **dict.fromkeys(["tags", "summed", "counted", "hidden"], many),
    )
    expected = report.model_dump(mode="json", by_alias=True)
    assert everything(lambda: report, 500) == json.loads(encode_whole(report)) == expected


def test_a_model_that_contains_itself_ends_cleanly():
    class Shelf(BaseModel):
        below: list["Shelf"] = []

    shelf = Shelf()
    shelf.below.append(shelf)
    assert sent(shelf) == {"below": ["… +more (circular)"]}


@pytest.mark.parametrize("person", [Account(), PRIVATE, PRIVATE.model_dump()])
@pytest.mark.parametrize(
    ("annotation", "shape"),
    [
        (Public, lambda x: x),
        (Annotated[Public | Box | None, "note"], lambda x: x),
        (list[Public], lambda x: [x] * 200),
        (list[str] | list[Public], lambda x: [x, "text"]),
        (Iterator[Public | None], lambda x: [x, None]),
        (Sequence[Public], lambda x: [x]),
        (tuple[Public, int], lambda x: [x, 1]),
        (dict[str, list[Public]], lambda x: {"a": [x]}),
        (RootModel[list[Public]], lambda x: [x] * 200),
        (Page, lambda x: {"people": [x]}),
    ],
)
def test_an_annotation_lets_only_declared_fields_out(annotation, shape, person):
    filtered = output_filter(annotation)(shape(person))
    assert sent(filtered, 9000) == json.loads(encode_whole(filtered)) == shape(PUBLIC)


@pytest.mark.parametrize("annotation", [None, Any, dict, list[int], Box, str | None])
def test_an_annotation_without_a_model_has_no_filter(annotation):
    assert output_filter(annotation) is None


def test_other_members_of_a_union_pass_untouched():
    box = Box(1)
    assert output_filter(Public | Box)(box) is box
    assert output_filter(Public | Literal["none"])("none") == "none"


def test_a_filter_reads_a_list_inside_a_model_lazily():
    people = iter([Account()] * 9000)
    got = sent(output_filter(Team)({"people": people, "size": 9000}), 100)
    assert (got["members"][0], got["size"]) == (PUBLIC, 9000)
    assert len(list(people)) > 8900


def test_a_mismatch_names_the_field_and_not_the_data():
    with pytest.raises(DeclarationError, match=r"Public \(name: Field required") as caught:
        output_filter(Public)({"id": 1, "password": "hunter2"})
    assert "hunter2" not in str(caught.value)
    with pytest.raises(DeclarationError, match="dict was returned"):
        output_filter(list[Public])(PRIVATE.model_dump())
