import copy
import dataclasses
import datetime as dt
import enum
import json
from collections import deque
from collections.abc import Callable, Iterable
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, NotRequired
from uuid import UUID

import pydantic
import pytest
import splintr
from fastapi import Body, File, Query, UploadFile
from jsonschema import Draft202012Validator
from pydantic import AfterValidator, AliasPath, BaseModel, Field, PositiveInt, RootModel, SecretStr
from typing_extensions import TypedDict

from tests.inputs.support import (
    Delivery,
    Order,
    Pickup,
    Shelf,
    call,
    field_input,
    input_of,
    model_input,
    problems,
)
from webmcp_surface.errors import DeclarationWarning
from webmcp_surface.inputs import Parameter, minimal_schema, portable_schema, schema_problem

MINIMAL = {"type", "description", "enum", "properties", "required", "items"}
PORTABLE = MINIMAL | {"anyOf", "default", "format", "pattern", "minimum", "maximum"}
PORTABLE |= {"minLength", "maxLength", "minItems", "maxItems"}


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


class Point(NamedTuple):
    x: int
    y: int


class Tagged(TypedDict):
    tag: str
    note: NotRequired[str]


@dataclasses.dataclass
class Span:
    start: int
    end: int = 9


def published(annotation, *default):
    return field_input(annotation, *default).schema()["properties"]["x"]


def check_node(node, keywords):
    assert node.keys() <= keywords
    assert isinstance(node.get("type", ""), str)
    assert "anyOf" not in node or len(node) == 1
    assert "enum" not in node or (node["type"] == "string" and all(node["enum"]))
    assert node.get("type") != "array" or "items" in node
    assert set(node.get("required", ())) <= node.get("properties", {}).keys()
    items = [node["items"]] if "items" in node else []
    for child in [*node.get("anyOf", ()), *node.get("properties", {}).values(), *items]:
        check_node(child, keywords)


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (Any, {"a": [1]}),
        (list, [1, "a"]),
        (dict, {"a": 1}),
        (dict[str, Span], {"a": {"start": 1}}),
        (dict[Size, int], {"s": 1}),
        (dict[int, str], {"1": "a"}),
        (dict[Annotated[str, Field(pattern="^a")], int], {"ab": 1}),
        (set[int], [1]),
        (frozenset[Size], ["s"]),
        (deque[int], [1]),
        (tuple[int, str], [1, "a"]),
        (tuple[int, ...], [1, 2]),
        (tuple[()], []),
        (Point, [1, 2]),
        (Tagged, {"tag": "a"}),
        (Span, {"start": 1}),
        (bytes, "a"),
        (Path, "a/b"),
        (UUID, "12345678-1234-5678-1234-567812345678"),
        (dt.date, "2027-01-15"),
        (dt.datetime, "2027-01-15T10:00:00Z"),
        (dt.time, "10:00"),
        (dt.timedelta, "PT1H"),
        (Decimal | None, 1.5),
        (SecretStr, "a"),
        (pydantic.HttpUrl, "https://example.com"),
        (pydantic.IPvAnyAddress, "192.0.2.1"),
        (pydantic.ByteSize, "1kb"),
        (pydantic.Base64Str, "YQ=="),
        (pydantic.Json[list[int]], "[1]"),
        (pydantic.JsonValue, {"a": [None]}),
        (pydantic.PositiveFloat, 0.5),
        (Literal["a", 1, True, None], 1),
        (Literal["", "a"], ""),
        (Literal["all"] | list[int], [1]),
        (enum.IntEnum("Level", "LOW HIGH"), 2),
        (Pickup | Delivery, {"city": "a"}),
        (Annotated[Pickup | Delivery, Field(discriminator="kind")] | None, None),
        (RootModel[list[int]], [1]),
        (None, None),
    ],
    ids=str,
)
def test_every_type_gets_a_schema_within_the_providers_rules(annotation, value):
    assert schema_problem(Parameter("x", annotation)) is None
    tool = field_input(annotation)
    assert "x" in call(tool, {"x": value})
    for rewrite, keywords in ((portable_schema, PORTABLE), (minimal_schema, MINIMAL)):
        schema = tool.schema(rewrite=rewrite)
        check_node(schema, keywords)
        Draft202012Validator.check_schema(schema)
        Draft202012Validator(schema).validate({"x": value})


def test_references_are_inlined_and_the_fields_description_wins():
    class Place(BaseModel):
        """A place."""

        city: str

    class Parcel(BaseModel):
        ship_to: Place = Field(description="Destination")
        ship_from: Place
        size: Size

    place = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    assert model_input(Parcel).schema()["properties"] == {
        "ship_to": {**place, "description": "Destination"},
        "ship_from": {**place, "description": "A place."},
        "size": {"type": "string", "enum": ["s", "l"]},
    }


def test_recursion_is_bounded_in_the_schema_and_validated_in_full():
    tool = model_input(Shelf)
    with pytest.warns(DeclarationWarning, match=r"input of tool is recursive \(Shelf\)"):
        schema = tool.schema()
    check_node(schema, PORTABLE)
    assert schema["type"] == "object"
    assert json.dumps(schema).count('"label": {') == 3
    shelf = {}
    for _ in range(6):
        shelf = {"label": "a", "below": [shelf]}
    assert problems(tool, shelf) == {"below.0." * 6 + "label": "required string"}


def test_fields_named_like_keywords_and_their_data_are_left_alone():
    class Page(BaseModel):
        title: str
        type: str = Field(examples=[{"title": "shown"}])
        properties: dict = {"title": "keep"}

    assert portable_schema({"type": "object", "properties": {"a": {}}, "required": ["a", "b"]})[
        "required"
    ] == ["a"]
    assert model_input(Page).schema()["properties"] == {
        "title": {"type": "string"},
        "type": {"type": "string", "description": 'e.g. {"title":"shown"}'},
        "properties": {"type": "object", "default": {"title": "keep"}},
    }


def test_null_is_published_only_where_it_means_something():
    nullable = [{"type": "integer"}, {"type": "null"}]
    assert published(str | None, None) == {"type": "string"}
    assert call(field_input(str | None, None), {"x": None})["x"] is None
    assert published(int | None) == {"anyOf": nullable}
    assert published(int | None, 5) == {"anyOf": [{**nullable[0], "default": 5}, nullable[1]]}


@pytest.mark.parametrize("field", [Field(), Field(discriminator="kind")])
def test_a_union_at_the_root_is_one_object(field):
    tool = model_input(RootModel[Annotated[Pickup | Delivery, field]])
    schema = tool.schema()
    assert schema["type"] == "object"
    assert schema["properties"] == {
        "kind": {"type": "string", "enum": ["pickup", "delivery"]},
        "store": {"type": "integer", "description": "required for kind=pickup"},
        "city": {"type": "string", "description": "required for kind=delivery"},
        "floor": {"type": "integer", "default": 0, "description": "only for kind=delivery"},
    }
    assert schema.get("required", []) == (["kind"] if field.discriminator else [])
    assert call(tool, {"kind": "pickup", "store": 1})["data"].root == Pickup(store=1)


def test_a_root_that_is_no_object_becomes_a_named_argument():
    tool = model_input(RootModel[Pickup | int])
    assert list(tool.schema()["properties"]) == ["data"]
    assert call(tool, {"data": 3})["data"].root == 3


def test_a_decimal_is_a_number_and_takes_text_too():
    price = Annotated[Decimal, Field(ge=0, max_digits=30)]
    assert published(price) == {"type": "number", "minimum": 0}
    for sent in (19.9, "19.90", "2E-8", "0.12345678901234567890"):
        assert str(call(field_input(price), {"x": sent})["x"]) == str(sent)


@pytest.mark.parametrize(
    ("annotation", "schema", "refused"),
    [
        (PositiveInt, {"type": "integer", "minimum": 1}, 0),
        (Literal["gift"], {"type": "string", "enum": ["gift"]}, "sale"),
        (Literal[1, 2, 3], {"type": "integer", "description": "one of 1, 2, 3"}, 4),
        (Annotated[float, Field(lt=1)], {"type": "number", "description": "below 1"}, 1),
        (
            Annotated[int, AfterValidator(abs), Field(le=5)],
            {"type": "integer", "maximum": 5},
            6,
        ),
    ],
)
def test_constraints_are_published_portably_and_enforced(annotation, schema, refused):
    assert published(annotation) == schema
    assert list(problems(field_input(annotation), {"x": refused})) == ["x"]


def test_a_pattern_that_engines_disagree_on_moves_to_the_description():
    raw = {"properties": {"a": {"type": "string", "pattern": "^(?!x)"}}}
    before = copy.deepcopy(raw)
    rewritten = portable_schema({"type": "object", **raw})["properties"]["a"]
    assert rewritten == {"type": "string", "description": "matching ^(?!x)"}
    assert raw == before


def test_the_minimal_profile_says_constraints_in_prose():
    def view(day: dt.date, owner: int | None, tags: list[str] = Field(min_length=1)): ...  # noqa: B008

    assert input_of(view).schema(rewrite=minimal_schema)["properties"] == {
        "day": {"type": "string", "description": "date (YYYY-MM-DD)"},
        "owner": {"description": "integer or null"},
        "tags": {"type": "array", "items": {"type": "string"}, "description": "at least 1 item"},
    }


def test_a_rewriter_is_given_pydantics_schema():
    raw = model_input(Order).schema(rewrite=lambda schema: schema)
    assert raw == Order.model_json_schema()


@pytest.mark.parametrize("default", ["hunter2", SecretStr("hunter2")])
def test_a_secrets_default_is_not_published(default):
    assert published(SecretStr, default) == {"type": "string"}
    assert published(pydantic.Secret[int], 1234) == {"type": "integer"}


def test_descriptions_come_from_fields_and_then_the_docstring():
    def view(
        a: Annotated[int, Query(ge=1, description="Field")] = 2,
        b: str = Body("x", alias="bee"),
        c=3,
    ): ...

    tool = input_of(view, descriptions={"a": "Doc", "b": "Doc of b", "gone": "Stale"})
    assert tool.schema()["properties"] == {
        "a": {"type": "integer", "minimum": 1, "default": 2, "description": "Field"},
        "bee": {"type": "string", "default": "x", "description": "Doc of b"},
        "c": {"type": "integer", "default": 3},
    }
    assert call(tool, {"bee": "y"}) == {"a": 2, "b": "y", "c": 3}


def test_a_tool_without_arguments_still_has_an_object():
    assert input_of(lambda: None).schema() == {"type": "object", "properties": {}}


class Opaque: ...


class Pathed(BaseModel):
    first: int = Field(validation_alias=AliasPath("items", 0))


class Unfinished(BaseModel):
    later: "NeverDefined"  # noqa: F821


@pytest.mark.parametrize(
    ("parameter", "words"),
    [
        (Parameter("x", Opaque), "Opaque has no JSON schema: use JSON types"),
        (Parameter("x", Callable[[], int]), "use JSON types"),
        (Parameter("x", list[UploadFile]), "can't upload a file"),
        (Parameter("x", bytes, File()), "can't upload a file"),
        (Parameter("x", Iterable[int]), "use a list"),
        (Parameter("x", type[int]), "use a Literal"),
        (Parameter("x", Pathed), "add a plain alias"),
        (Parameter("x", Unfinished), "not defined yet"),
    ],
)
def test_a_type_without_a_schema_is_named_with_its_repair(parameter, words):
    problem = schema_problem(parameter)
    assert problem.startswith("Parameter `x` of type ")
    assert words in problem


def test_the_reference_shop_stays_within_its_token_targets():
    def search(
        query: str = "",
        category: Literal["keyboards", "mice", "monitors", "audio", "webcams", "cables"]
        | None = None,
        min_rating: Annotated[float, Field(ge=0, le=5)] | None = None,
        in_stock: bool = False,
        sort: Literal["relevance", "price_asc", "price_desc", "rating"] = "relevance",
        limit: Annotated[int, Field(ge=1, le=10000)] = 20,
    ): ...

    def add(product_id: int, quantity: Annotated[int, Field(ge=1, le=99)] = 1): ...

    def tokens(value):
        return len(tokenizer.encode_ordinary(json.dumps(value, separators=(",", ":"))))

    tokenizer = splintr.Tokenizer.from_pretrained("o200k_base")
    order = model_input(Order)
    tools = [
        ("search_products", "Search the catalog with optional filters.", input_of(search)),
        ("add_to_cart", "Add a product to the shopping cart.", input_of(add)),
        ("place_order", "Place an order for everything in the cart.", order),
    ]
    assert (
        tokens([{"name": n, "description": d, "inputSchema": i.schema()} for n, d, i in tools])
        <= 310
    )
    address = {"street": "1 Test St", "city": "Testville", "country": "USA"}
    found = problems(order, {"name": "Test Buyer", "email": "nope", "address": address})
    assert len(found) == 3
    reply = {"isError": True, "error": "invalid_input", "problems": found}
    assert tokens({**reply, "retry": "Nothing ran. Fix these and call again."}) <= 65
