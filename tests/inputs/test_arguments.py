import datetime as dt
import enum
import json
import logging
from decimal import Decimal
from typing import Annotated, Any, Literal
from uuid import UUID

import pytest
from fastapi import Path
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    StrictInt,
)
from pydantic.json_schema import SkipJsonSchema

from tests.inputs.support import (
    Delivery,
    Pickup,
    as_query,
    call,
    field_input,
    input_of,
    model_input,
    problems,
    problems_from,
)
from webmcp_surface.errors import TooLarge
from webmcp_surface.inputs import MAX_DEPTH, parse_arguments, query_arguments

Level = enum.IntEnum("Level", "LOW HIGH")
Speed = Literal["standard", "express"]
BIG = 9007199254740993
UNSAFE = "too large for a JSON number; send it as a string"


class Filters(BaseModel):
    status: str = "all"
    limit: int = 20
    owner: int | None = 1


@pytest.mark.parametrize(
    ("annotation", "sent", "expected"),
    [
        (list[int], "[4,5]", [4, 5]),
        (str | None, "[4,5]", "[4,5]"),
        (str | list[int], "[4,5]", "[4,5]"),
        (Any, "[4,5]", "[4,5]"),
        (list[Pickup], ['{"store":"2"}'], [Pickup(store=2)]),
        (int | None, "null", None),
        (str | None, "null", "null"),
        (Literal[1, 2, 3], "2", 2),
        (Level, "2", Level.HIGH),
        (Literal["1", "2"], 2, "2"),
        (str, 90210, "90210"),
        (int | str, 90210, 90210),
        (int, "7", 7),
        (int, 7.0, 7),
        (bool, "true", True),
        (Speed, "Express", "express"),
        (Literal["a", "A"], "A", "A"),
        (Speed | str, "Express", "Express"),
        (Pickup | Delivery, {"kind": "Pickup", "store": 1}, Pickup(store=1)),
        (Annotated[dt.date, Field(strict=True)], "2027-01-15", dt.date(2027, 1, 15)),
        (int, str(BIG), BIG),
        (StrictInt, str(BIG), BIG),
        (Literal[BIG], str(BIG), BIG),
        (int, 2**53 - 1, 2**53 - 1),
        (float, 1e21, 1e21),
        (str, "NaN 12345678901234567890", "NaN 12345678901234567890"),
    ],
    ids=str,
)
def test_only_what_the_type_makes_unambiguous_is_repaired(annotation, sent, expected):
    tool = field_input(annotation)
    for keywords in (call(tool, {"x": sent}), tool.from_query(*as_query({"x": sent}), {})):
        assert keywords["x"] == expected
        assert type(keywords["x"]) is type(expected)


@pytest.mark.parametrize(
    ("annotation", "sent", "hint"),
    [
        (int, True, "must be an integer"),
        (float, False, "must be a number"),
        (Literal[1, 2], True, "must be one of 1, 2"),
        (Level, True, "must be one of 1, 2"),
        (float, "NaN", "must be a number"),
        (float, "-inf", "must be a number"),
        (Decimal, "1e-99999999", "must be a number"),
        (str, 1.1, "must be a string"),
        (str, True, "must be a string"),
        (StrictInt, "7", "must be an integer"),
        (list[str], "a,b", "must be an array of string"),
        (Literal["ab", "AB"], "Ab", "must be one of ab, AB; did you mean AB?"),
        (dt.datetime, "20270115", "must be an ISO 8601 date and time"),
        (dt.date, 0, "must be a date (YYYY-MM-DD)"),
        (int, BIG, UNSAFE),
        (int, -1e21, UNSAFE),
        (str, BIG, UNSAFE),
        (Decimal, BIG, UNSAFE),
        (Any, BIG, UNSAFE),
    ],
    ids=str,
)
def test_what_would_change_its_meaning_is_refused(annotation, sent, hint):
    tool = field_input(annotation)
    assert problems(tool, {"x": sent}) == {"x": hint}
    assert problems_from(tool.from_query, *as_query({"x": sent}), {}) == {"x": hint}


@pytest.mark.parametrize("number", [b"NaN", b"-Infinity", b"1e999", b"1E+400"])
def test_a_number_that_is_not_finite_never_reaches_the_view(number):
    assert problems_from(field_input(float).from_json, b'{"x":%b}' % number, {})


def test_a_repair_is_logged_without_values(caplog):
    with caplog.at_level(logging.DEBUG, logger="webmcp_surface"):
        call(field_input(list[int]), {"x": [4711]})
        call(field_input(list[int]), {"x": "[4711]"})
    assert caplog.messages == ["Repaired a call to tool: JSON in a string"]


@pytest.mark.parametrize("placeholder", [None, ""])
def test_a_placeholder_means_left_out(placeholder):
    data = call(model_input(Filters), {"limit": placeholder, "status": "", "owner": None})["data"]
    assert data == Filters(status="", owner=None)
    assert data.model_fields_set == {"status", "owner"}
    assert problems(field_input(int), {"x": placeholder}) == {"x": "must be an integer"}


def test_a_wrapper_key_is_removed_only_around_known_fields():
    tool = model_input(Filters)
    for wrapped in ({"status": "open"}, '{"status":"open"}'):
        assert call(tool, {"params": wrapped})["data"].status == "open"
    assert list(problems(tool, {"params": {"colour": "red"}})) == ["params"]
    assert list(problems(tool, {"params": {"status": "open"}, "limit": 1})) == ["params"]
    assert call(field_input(dict), {"x": {"other": 1}}) == {"x": {"other": 1}, "other": 0}


def test_unknown_keys_are_refused_at_any_depth_with_the_nearest_name():
    assert problems(field_input(list[Filters]), {"x": [{"staus": "open"}], "zzz": 1}) == {
        "x.0.staus": "unknown key; did you mean status?",
        "zzz": "unknown key; use x, other",
    }


def test_unknown_keys_can_be_ignored_even_by_a_model_that_forbids_them():
    class Closed(Filters, extra="forbid"): ...

    tool = model_input(Closed, ignore_unknown=True)
    assert call(tool, {"_host": 1, "limit": 3})["data"] == Closed(limit=3)


def test_only_the_model_that_allows_extra_keys_takes_them():
    class Open(BaseModel, extra="allow"):
        filters: Filters = Filters()

    assert call(model_input(Open), {"colour": "red"})["data"].model_extra == {"colour": "red"}
    assert list(problems(model_input(Open), {"filters": {"colour": 1}})) == ["filters.colour"]


def test_a_union_does_not_settle_on_a_variant_that_drops_a_key():
    class Short(BaseModel):
        a: int

    class Long(Short):
        b: int

    assert problems(field_input(Short | Long), {"x": {"a": 1, "b": "?"}}) == {
        "x.b": "must be an integer"
    }


def test_schema_arguments_and_hints_use_wire_names():
    class Task(BaseModel):
        due_on: dt.date | None = Field(None, alias="dueOn")

    tool = model_input(Task)
    assert list(tool.schema()["properties"]) == ["dueOn"]
    assert call(tool, {"dueOn": "2027-01-15"})["data"].due_on == dt.date(2027, 1, 15)
    assert problems(tool, {"dueOn": "soon", "due_on": None}) == {
        "due_on": "unknown key; did you mean dueOn?",
        "dueOn": "must be a date (YYYY-MM-DD)",
    }


def test_every_name_that_the_model_reads_is_known():
    class Task(BaseModel):
        model_config = ConfigDict(populate_by_name=True, loc_by_alias=False)
        size: int = Field(validation_alias=AliasChoices("n", "count"))

    tool = model_input(Task)
    assert [call(tool, {key: "2"})["data"].size for key in ("n", "count", "size")] == [2, 2, 2]
    assert problems(tool, {"count": "?"}) == {"count": "must be an integer"}
    assert problems(tool, {}) == {"n": "required integer"}


@pytest.mark.parametrize("other", [1, "1", None])
def test_a_validator_runs_once(other):
    seen = []

    def view(x: Annotated[int, AfterValidator(seen.append)], key: SecretStr, other: int = 0): ...

    call(input_of(view), {"x": 5, "key": "k", "other": other})
    assert seen == [5]


def test_a_validator_that_reads_raw_input_has_the_first_say():
    tool = field_input(Annotated[int, BeforeValidator(lambda sent: sent or -1)], 20)
    assert call(tool, {"x": None})["x"] == -1
    assert call(tool, {"x": 3, "other": ""}) == {"x": 3, "other": 0}


def test_a_field_hidden_from_the_schema_is_still_accepted():
    tool = field_input(SkipJsonSchema[int], 0)
    assert list(tool.schema()["properties"]) == ["other"]
    assert call(tool, {"x": "1"})["x"] == tool.from_form([("x", "1")], {})["x"] == 1


def test_a_mutable_default_is_not_shared():
    tool = field_input(list[int], [1])
    tool.from_json(b"", {})["x"].append(2)
    assert tool.from_json(b"", {})["x"] == [1]


def test_parameters_may_have_names_that_models_reserve():
    def view(schema: int, model_config: int, _hidden: int): ...

    arguments = {"schema": 1, "model_config": 2, "_hidden": 3}
    assert call(input_of(view), arguments) == arguments


@pytest.mark.parametrize("body", [b"[]", b"null", b"{", b"\xff", b'{"a":"\\ud800"}'])
def test_a_body_that_is_no_json_object_is_refused(body):
    assert list(problems_from(parse_arguments, body)) == ["arguments"]
    assert list(problems_from(model_input(Filters).from_json, body, {})) == ["arguments"]


@pytest.mark.parametrize(
    ("pairs", "kinds"),
    [([], "t"), ([("a", "1")], "x"), ([("a", "{")], "j"), ([("a", "1"), ("a", "2")], "tt")],
)
def test_a_malformed_query_is_refused(pairs, kinds):
    assert len(problems_from(query_arguments, pairs, kinds)) == 1


@pytest.mark.parametrize(
    "send",
    [
        lambda text: parse_arguments(b'{"x":%b}' % text.encode()),
        lambda text: field_input(list).from_json(b'{"x":%b}' % text.encode(), {}),
        lambda text: call(field_input(list), {"x": text}),
        lambda text: field_input(list).from_query([("x", text)], "j", {}),
        lambda text: field_input(list).from_form([("x:json", text)], {}),
    ],
)
def test_nesting_has_one_limit_on_every_way_in(send):
    def nested(levels):
        return "[" * levels + "]" * levels

    assert send(nested(MAX_DEPTH - 1))["x"] == json.loads(nested(MAX_DEPTH - 1))
    for levels in (MAX_DEPTH, 100_000):
        with pytest.raises(TooLarge, match=str(MAX_DEPTH)):
            send(nested(levels))


def test_a_long_key_is_refused_before_it_is_copied_into_each_fault():
    with pytest.raises(TooLarge, match="256 characters"):
        call(field_input(dict[str, list[int]]), {"x": {"k" * 257: ["?"] * 10}})


class TestPathParameters:
    PATH = {"order_id": {"type": "string"}}

    def test_a_declared_one_is_validated_and_published_by_its_annotation(self):
        def view(order_id: Annotated[int, Path(ge=1)], filters: Filters): ...

        tool = input_of(view, path=self.PATH, descriptions={"order_id": "The order"})
        assert tool.schema()["required"] == ["order_id"]
        published = {"type": "integer", "minimum": 1, "description": "The order"}
        assert tool.schema()["properties"]["order_id"] == published
        assert tool.schema(omit=frozenset(self.PATH)) == model_input(Filters).schema()
        assert call(tool, {}, order_id="7") == {"order_id": 7, "filters": Filters()}
        assert list(problems(tool, {}, order_id="0")) == ["order_id"]
        assert list(problems(tool, {"limit": "?"}, order_id="x")) == ["order_id", "limit"]

    @pytest.mark.parametrize(
        ("annotation", "given", "expected"),
        [(str, 7, "7"), (UUID, UUID(int=1), UUID(int=1)), (int, str(BIG), BIG), (int, BIG, BIG)],
    )
    def test_a_converters_value_is_accepted(self, annotation, given, expected):
        def view(order_id: annotation): ...

        assert call(input_of(view, path=self.PATH), {}, order_id=given) == {"order_id": expected}

    def test_a_field_of_the_model_is_filled_from_the_path(self):
        class Edit(BaseModel, populate_by_name=True):
            order_id: int = Field(alias="orderId")

        tool = model_input(Edit, path=self.PATH)
        assert tool.schema()["properties"] == {"order_id": {"type": "integer"}}
        assert call(tool, {"order_id": 7}, order_id="7")["data"].order_id == 7
        assert tool.from_form([("orderId", "8")], {"order_id": 7})["data"].order_id == 7
        assert tool.to_query({"data": Edit(order_id=7)}) == []
        for key in ("order_id", "orderId"):
            assert problems(tool, {key: 8}, order_id=7) == {
                key: "fixed by the page or URL; leave it out"
            }

    def test_an_undeclared_one_has_the_converters_schema_and_stays_out_of_the_result(self):
        tool = model_input(Filters, path=self.PATH)
        assert tool.schema()["properties"]["order_id"] == {"type": "string"}
        assert call(tool, {}, order_id="7") == {"data": Filters()}
        assert list(problems(tool, {"order_id": "8"}, order_id="7")) == ["order_id"]

    def test_an_unannotated_one_passes_through(self):
        tool, converted = input_of(lambda order_id: None, path=self.PATH), object()
        assert tool.schema()["properties"] == self.PATH
        assert call(tool, {}, order_id=converted) == {"order_id": converted}
