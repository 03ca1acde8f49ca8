"""What the views accept. Each model is a tool's schema, and validates a person's form too."""

from typing import Annotated, Literal

from pydantic import BaseModel, EmailStr, Field, StringConstraints, WithJsonSchema

Category = Literal["keyboards", "mice", "headphones", "speakers", "monitors", "lamps"]
Sort = Literal["cheapest", "priciest", "top_rated"]
Country = Literal["US", "CA", "GB", "DE"]

# A schema is paid for on every turn, so bounds that sensible input never meets stay out of it.
Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=200),
    WithJsonSchema({"type": "string"}),
]


class Search(BaseModel):
    query: str | None = Field(None, max_length=200)
    category: Category | None = None
    min_rating: float | None = Field(None, ge=0, le=5)
    in_stock: bool = False
    sort: Sort | None = None


class Line(BaseModel):
    product_id: int
    quantity: int = Field(1, ge=1)


class Address(BaseModel):
    street: Text
    city: Text
    postal_code: Text
    country: Country


class Buyer(BaseModel):
    name: Text
    email: EmailStr
    address: Address
