import datetime as dt
import json
from decimal import Decimal
from typing import Annotated, Any, Literal

from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import AfterValidator, BaseModel, Field, SecretStr

from tests.inputs.support import Delivery, Pickup, Shelf, as_query, call, model_input, problems
from webmcp_surface.errors import InvalidInput, TooLarge


class Plain(BaseModel):
    """Small enough to be decided in one pass."""

    count: int = Field(1, ge=0)
    ratio: float | None = None
    text: str = "a"
    speed: Literal["slow", "fast"] = "slow"
    ids: list[int] = []
    pickup: Pickup | None = None


class Rich(Plain):
    price: Decimal = Decimal(1)
    day: dt.date | None = None
    stars: Literal[1, 2] = 1
    flag: bool = True
    either: int | str | list[str] = 0
    pair: tuple[int, str] = (0, "")
    table: dict[str, list[int]] = {}
    free: Any = None
    shelf: Shelf | None = None
    loose: Pickup | Delivery | None = None
    tagged: Annotated[Pickup | Delivery, Field(discriminator="kind")] | None = None


PLAIN, RICH = model_input(Plain), model_input(Rich)
WORDS = [*Rich.model_fields, "kind", "store", "city", "label", "below", "0", "[key]", "Pickup"]
TEXTS = ["", " ", "1", "1.5", "NaN", "null", "on", "[1]", "{}", "FAST", "delivery", "2027-01-15"]
keys = st.sampled_from(WORDS)
texts = st.sampled_from(TEXTS + WORDS) | st.text(st.characters(), max_size=5)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.integers() | st.floats() | texts,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(keys, inner, max_size=3)
        | inner.map(json.dumps)
    ),
    max_leaves=6,
)
arguments = st.dictionaries(st.sampled_from(list(Rich.model_fields)), values, max_size=2)
names = st.lists(keys | st.sampled_from(["", "x:json"]), min_size=1, max_size=4).map(".".join)


def outcome(function, *args):
    """The keywords, or None for a stated error. Any other exception fails the test."""
    try:
        return function(*args)
    except InvalidInput as error:
        assert error.problems  # noqa: PT017
        assert json.dumps(error.problems, ensure_ascii=False).encode()  # noqa: PT017
        return None
    except TooLarge:
        return None


@settings(max_examples=400)
@given(arguments)
def test_a_body_and_a_query_give_the_same_and_a_persons_url_keeps_it(sent):
    keywords = outcome(call, RICH, sent)
    assert outcome(RICH.from_query, *as_query(sent), {}) == keywords
    if keywords:
        again = RICH.from_form(RICH.to_query(keywords), {})
        assert dict(again["data"]) == dict(keywords["data"])


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(list(Plain.model_fields)), values, max_size=2))
def test_the_single_pass_agrees_with_the_full_walk(sent):
    assert outcome(call, PLAIN, sent) == outcome(PLAIN.from_query, *as_query(sent), {})


@settings(max_examples=300)
@given(st.lists(st.tuples(names, texts), max_size=4), st.text("tjx", max_size=4), st.binary())
def test_any_input_gives_keywords_or_a_stated_error(pairs, kinds, body):
    for keywords in (
        outcome(RICH.from_form, pairs, {}),
        outcome(RICH.from_query, pairs, kinds, {}),
        outcome(RICH.from_json, body, {}),
    ):
        assert keywords is None or isinstance(keywords["data"], Rich)


def repeat_all(value, info):
    raise ValueError(f"{value} with {info.data['key'].get_secret_value()!r}")


class Leaky(Rich):
    key: SecretStr
    essay: Annotated[str, AfterValidator(repeat_all)]


LEAKY = model_input(Leaky)


@given(st.text(max_size=30), st.sampled_from(list(Rich.model_fields)))
def test_no_hint_repeats_a_secret_or_a_long_value(text, field):
    long = f"{text}LONG{'.' * 40}"
    found = problems(LEAKY, {"key": f"{text}HUSH", "essay": long, field: long})
    assert "essay" in found
    assert "HUSH" not in str(found)
    assert "LONG" not in str(found)
