"""The reference shop: the one workload that every library is given."""

import random
from typing import Annotated, Any, Literal

from pydantic import BaseModel, EmailStr, Field

Category = Literal["keyboards", "mice", "monitors", "audio", "webcams", "cables"]
Sort = Literal["relevance", "price_asc", "price_desc", "rating"]
Rating = Annotated[float, Field(ge=0, le=5)]
Limit = Annotated[int, Field(ge=1, le=10000)]
Quantity = Annotated[int, Field(ge=1, le=99)]
Row = dict[str, Any]

SEARCH = "Search the catalog with optional filters."
ADD = "Add a product to the shopping cart."
ORDER = "Place an order for everything in the cart."

_CATEGORIES = ("keyboards", "mice", "monitors", "audio", "webcams", "cables")
_WORDS = (
    ("Aero", "Nimbus", "Vertex", "Summit", "Harbor", "Quartz", "Ember", "Willow"),
    ("Wireless", "Compact", "Studio", "Travel", "Ergonomic", "Silent"),
    ("Keyboard", "Mouse", "Monitor", "Headset", "Webcam", "Cable"),
)


class Search(BaseModel):
    query: str = ""
    category: Category | None = None
    min_rating: Rating | None = None
    in_stock: bool = False
    sort: Sort = "relevance"
    limit: Limit = 20


class Line(BaseModel):
    product_id: int
    quantity: Quantity = 1


class Address(BaseModel):
    street: str
    city: str
    postal_code: str
    country: Literal["US", "CA", "GB", "DE"]


class Order(BaseModel):
    name: str
    email: EmailStr
    address: Address


class Product(BaseModel):
    id: int
    name: str
    category: str
    price: float
    rating: float
    in_stock: bool


class Added(BaseModel):
    product_id: int
    quantity: int


THREE_FAULTS = {
    "name": "Test Buyer",
    "email": "not-an-email",
    "address": {"street": "1 Main St", "city": "Springfield", "country": "France"},
}


def make_rows(count: int, seed: int = 0) -> list[Row]:
    pick = random.Random(seed)
    return [
        {
            "id": number,
            "name": " ".join(map(pick.choice, _WORDS)),
            "category": pick.choice(_CATEGORIES),
            "price": pick.randrange(9, 400) + 0.99,
            "rating": pick.randrange(30, 51) / 10,
            "in_stock": pick.random() < 0.8,
        }
        for number in range(1, count + 1)
    ]


_ROWS = make_rows(11_000)


def search(query: str, limit: int) -> list[Row]:
    """A slice of the list. A numeric query moves its start, so that no two replies are alike."""
    start = int(query) if query.isdecimal() else 0
    return _ROWS[start : start + limit]
