import inspect
import json
from typing import Literal

import pytest
from pydantic import BaseModel, EmailStr

from webmcp_surface.errors import InvalidInput
from webmcp_surface.inputs import Input, Parameter


class Address(BaseModel):
    street: str
    city: str
    postal_code: str
    country: Literal["US", "CA", "GB", "DE"]


class Order(BaseModel):
    name: str
    email: EmailStr
    address: Address


class Pickup(BaseModel):
    kind: Literal["pickup"] = "pickup"
    store: int


class Delivery(BaseModel):
    kind: Literal["delivery"] = "delivery"
    city: str
    floor: int = 0


class Shelf(BaseModel):
    label: str
    below: list["Shelf"] = []


def input_of(view, **options):
    parameters = inspect.signature(view).parameters.values()
    return Input(
        [Parameter(p.name, p.annotation, p.default) for p in parameters], tool="tool", **options
    )


def model_input(model, **options):
    return Input([Parameter("data", model)], tool="tool", **options)


def field_input(annotation, default=inspect.Parameter.empty):
    """A tool with the argument `x`. The second parameter keeps a model from being flattened."""
    return Input([Parameter("x", annotation, default), Parameter("other", int, 0)], tool="tool")


def call(tool, arguments, **path):
    return tool.from_json(json.dumps(arguments).encode(), path)


def problems(tool, arguments, **path):
    return problems_from(call, tool, arguments, **path)


def problems_from(function, *args, **kwargs):
    with pytest.raises(InvalidInput) as caught:
        function(*args, **kwargs)
    return caught.value.problems


def as_query(arguments):
    """The pairs and kinds that the page's script sends for a GET call."""
    pairs = [(k, v if isinstance(v, str) else json.dumps(v)) for k, v in arguments.items()]
    return pairs, "".join("t" if isinstance(v, str) else "j" for v in arguments.values())
