import datetime as dt
import json
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

import pytest
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    EmailStr,
    Field,
    HttpUrl,
    Secret,
    SecretStr,
    model_validator,
)

from tests.inputs.support import (
    Address,
    Delivery,
    Pickup,
    call,
    field_input,
    input_of,
    model_input,
    problems,
)
from webmcp_surface.errors import TooLarge
from webmcp_surface.inputs import choice_hint, unknown_key_hint

Shipping = Annotated[Pickup | Delivery, Field(discriminator="kind")]
Speed = Literal["standard", "express"]


def echo(value):
    shown = value.get_secret_value() if hasattr(value, "get_secret_value") else value
    raise ValueError(f"{shown!r} is taken")


@pytest.mark.parametrize(
    ("annotation", "sent", "expected"),
    [
        (Speed, "fast", {"x": "must be one of standard, express"}),
        (Speed, "expres", {"x": "must be one of standard, express; did you mean express?"}),
        (Annotated[int, Field(gt=0, le=99)], 0, {"x": "must be an integer, 1 to 99"}),
        (Annotated[int, Field(ge=1)], "many", {"x": "must be an integer, at least 1"}),
        (
            Annotated[str, Field(min_length=2, pattern="^a")],
            "b",
            {"x": "must be a string, at least 2 characters, matching ^a"},
        ),
        (
            Annotated[list[int], Field(max_length=1)],
            [1, 2],
            {"x": "must be an array of integer, at most 1 item"},
        ),
        (EmailStr, "nope", {"x": "must be an email address"}),
        (UUID, "nope", {"x": "must be a UUID"}),
        (HttpUrl, "ftp://example.com", {"x": "URL scheme should be 'http' or 'https'"}),
        (AwareDatetime, "2027-01-15T10:00", {"x": "must have timezone info"}),
        (
            Annotated[dt.date, Field(ge=dt.date(2027, 1, 1))],
            "2026-01-01",
            {"x": "must be greater than or equal to 2027-01-01"},
        ),
        (
            Annotated[Decimal, Field(decimal_places=2)],
            "1.234",
            {"x": "must have no more than 2 decimal places"},
        ),
        (int | None, "x", {"x": "must be an integer or null"}),
        (int | list[int], "x", {"x": "must be an integer or array of integer"}),
        (int | list[int], [1, "x"], {"x.1": "must be an integer"}),
        (Literal["all"] | list[int], ["x"], {"x.0": "must be an integer"}),
        (tuple[int, str], [1], {"x.1": "required string"}),
        (dict[str, int], {"a": "x"}, {"x.a": "must be an integer"}),
        (dict[Speed, int], {"a": 1}, {"x.a": "key must be 'standard' or 'express'"}),
        (Address, 1, {"x": "must be an object with street, city, postal_code, country"}),
        (Shipping, {"kind": "delivery"}, {"x.city": "required string"}),
        (Shipping, {"kind": "drone"}, {"x.kind": "must be one of pickup, delivery"}),
        (Shipping, {"store": 1}, {"x.kind": "required, one of pickup, delivery"}),
        (Pickup | Delivery, {"floor": 2}, {"x.city": "required string"}),
        (Pickup | Delivery, {"kind": "pickup"}, {"x.store": "required integer"}),
        (
            Shipping,
            {"kind": "pickup", "store": 1, "city": "a"},
            {"x.city": "unknown key; use kind, store"},
        ),
        (Annotated[str, AfterValidator(echo)], "ann", {"x": "'ann' is taken"}),
    ],
)
def test_a_hint_says_what_would_be_accepted_at_the_real_path(annotation, sent, expected):
    assert problems(field_input(annotation), {"x": sent}) == expected


def test_a_tag_that_is_also_a_key_does_not_enter_the_path():
    class ByStore(BaseModel):
        kind: Literal["store"]
        store: Pickup

    tool = field_input(Annotated[ByStore | Delivery, Field(discriminator="kind")])
    assert problems(tool, {"x": {"kind": "store", "store": {}}}) == {
        "x.store.store": "required integer"
    }


def test_each_path_has_one_hint_and_no_value():
    def view(password: str, email: EmailStr, ref: int | list[int]): ...

    assert problems(input_of(view), {"password": "dummy", "ref": "x"}) == {
        "email": "required email address",
        "ref": "must be an integer or array of integer",
    }


@pytest.mark.parametrize(
    ("annotation", "sent"),
    [
        (SecretStr, "hunter2"),
        (SecretStr, "a\\b\nc"),
        (SecretStr, "a"),
        (Secret[int], 4711),
        (str, "long " * 9 + "text"),
        (str, "x" * 5000),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_validators_message_loses_secrets_and_long_values(annotation, sent):
    [hint] = problems(
        field_input(Annotated[annotation, AfterValidator(echo)]), {"x": sent}
    ).values()
    assert hint in ("'…' is taken", "… is taken", "'…")


def test_a_models_message_loses_a_secret_known_only_by_its_name():
    class Login(BaseModel):
        password: str

        @model_validator(mode="after")
        def refuse(self):
            raise ValueError(f"{self.password} is too common")

    assert problems(model_input(Login), {"password": "hunter2"}) == {"arguments": "… is too common"}


def test_every_fault_is_counted():
    arguments = {"x": ["?"] * 5000} | {f"{'k' * 50}{n}": 1 for n in range(5000)}
    found = problems(field_input(list[int]), arguments)
    assert len(found) == 10_000
    assert max(map(len, found)) < 50
    assert json.dumps(found) == json.dumps(problems(field_input(list[int]), arguments))


@pytest.mark.parametrize(
    ("annotation", "items"), [(Address, [{}] * 25_001), (int, ["?"] * 100_001)]
)
def test_a_flood_of_faults_is_refused_without_listing_it(annotation, items):
    with pytest.raises(TooLarge, match="over 100000 faults"):
        call(field_input(list[annotation]), {"x": items})


def test_long_lists_of_choices_and_names_are_capped():
    names = [f"colour{n:03}" for n in range(500)]
    shown = ", ".join(names[:12])
    assert choice_hint("Colour499", names) == (
        f"must be one of {shown} and 488 others; did you mean colour499?"
    )
    assert choice_hint(1, ["", "a, b"]) == 'must be one of "", "a, b"'
    assert choice_hint(1, []) == "has no choices available"
    assert unknown_key_hint("?", names) == f"unknown key; use {shown} and 488 others"
    assert unknown_key_hint("?", []) == "unknown key; leave it out"
