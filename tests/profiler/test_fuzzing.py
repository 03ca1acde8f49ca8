"""Whatever a file, a beacon or a schema holds, the outcome is a result or a clear refusal."""

import copy
from datetime import date
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, EmailStr, Field

from tests.profiler.support import beacon, profile, save, span
from webmcp_surface.bench.__main__ import main
from webmcp_surface.bench.host import Tool
from webmcp_surface.bench.profiling.inputs import generate_inputs
from webmcp_surface.bench.profiling.lint import lint
from webmcp_surface.bench.profiling.watch import MAX_SPANS, Inbox

CALL = {"fetchMs": 3, "server": {"view": 1, "total": 2}, "gapSincePrevCallMs": 9, "error": None}
LEDGER = {"registrations": [{"tool": "search", "at": 1, "schemaBytes": 9}], "totals": {"calls": 2}}
EDGES = st.sampled_from([0, -1, 1e-320, 10**13, 1e308, 10**400, "\x1b[2J", "\ud800", "[/]", "#"])
VALUES = st.recursive(
    EDGES | st.none() | st.booleans() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=3,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@st.composite
def damaged(draw, original):
    """A copy with one value replaced."""
    result = copy.deepcopy(original)
    found = list(places(result))
    parent, key = found[draw(st.integers(0, len(found) - 1))]
    parent[key] = draw(EDGES | VALUES)
    return result


@settings(max_examples=120)
@given(damaged(profile([CALL, CALL], **LEDGER)))
def test_profiles(tmp_path, capsys, content):
    source = save(tmp_path / "profile.json", content)
    assert main(["profile", source, "--out", str(tmp_path)]) in (0, 1, 2)
    assert main(["compare", source, source]) in (0, 2)
    assert "\x1b" not in "".join(capsys.readouterr())


@settings(max_examples=60)
@given(damaged({"wallMs": 5, "registrationMs": 9, "tools": {"search": {"viewMs": 1}}}))
def test_budgets(tmp_path, capsys, content):
    source, budget = save(tmp_path / "p.json", profile([CALL])), save(tmp_path / "b.json", content)
    status = main(["profile", source, "--budget", budget, "--out", str(tmp_path)])
    assert (status == 2) == (budget in capsys.readouterr().err)


@given(damaged([span(**CALL)]).map(lambda spans: beacon(*spans)) | st.binary(max_size=20))
def test_beacons(body):
    inbox = Inbox()
    accepted = inbox.receive(body) or []
    assert [row.tool.isprintable() for row in inbox.profile().tools] == [True] * len(accepted)


def test_the_inbox_keeps_only_the_latest_spans():
    inbox = Inbox()
    inbox.receive(beacon(*(span(seq=seq) for seq in range(MAX_SPANS + 5))))
    assert [kept.seq for kept in inbox.profile().spans] == list(range(5, MAX_SPANS + 5))


class Address(BaseModel):
    postal_code: str = Field(pattern=r"^\d{5}$")
    within: "Address | None" = None


class Order(BaseModel):
    email: EmailStr
    day: date
    address: Address
    size: Literal["s", "m"] | None = None
    share: float = Field(gt=0, lt=1)
    debt: int = Field(lt=-20, multiple_of=7)
    tags: set[int] = Field(min_length=3)
    pair: tuple[bool, str]
    code: str = Field(min_length=12, max_length=12)
    note: str = ""


def test_generated_inputs_are_valid_varied_and_seeded():
    schema = Order.model_json_schema()
    inputs = generate_inputs(schema, 20, "seed")
    assert {Order.model_validate(one).size for one in inputs} == {None, "s", "m"}
    assert set(inputs[0]) == set(schema["required"])
    assert not any("note" in one for one in inputs)
    assert inputs == generate_inputs(schema, 20, "seed") != generate_inputs(schema, 20, "other")


@pytest.mark.parametrize(
    "member",
    [
        {"$ref": "#"},
        {"$ref": "#/$defs/missing"},
        {"type": "array", "minItems": 10**9},
        {"type": "string", "minLength": 10**10},
        {"type": "string", "pattern": "("},
        {"type": "string", "pattern": "(a{60000}){60000}"},
        {"type": "integer", "minimum": 5, "maximum": 1},
    ],
)
def test_a_schema_that_no_small_input_fits_gives_none(member):
    assert generate_inputs({"properties": {"a": member}, "required": ["a"]}, 2, "seed") == []


@settings(max_examples=60)
@given(damaged(Order.model_json_schema()))
def test_schemas(schema):
    assert len(generate_inputs(schema, 2, "seed")) in (0, 2)
    findings = lint([Tool("order", None, "Order.", schema, {}, "")])
    assert all(finding.message.isprintable() for finding in findings)
