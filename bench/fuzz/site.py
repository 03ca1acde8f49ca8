"""The site under fuzzing, with a good input for each tool. No view fails on what it is given."""

import enum
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple
from uuid import UUID

from pydantic import BaseModel, EmailStr, Field, HttpUrl

from bench.hosts import Host
from webmcp_surface import Reply, publish_state


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Box(BaseModel):
    label: str = Field(max_length=40)
    inside: list["Box"] = []


class Pickup(BaseModel):
    kind: Literal["pickup"]
    at: time


class Delivery(BaseModel):
    kind: Literal["delivery"]
    postal_code: str = Field(pattern=r"^\d{5}$", alias="postalCode")


class Order(BaseModel):
    email: EmailStr
    quantity: Annotated[int, Field(ge=1, le=99)] = 1
    price: Decimal | None = None
    weight: float = 0
    gift: bool = False
    size: Size = Size.SMALL
    stars: Literal[1, 2, 3] = 1
    day: date | None = None
    by: datetime | None = None
    within: timedelta | None = None
    token: UUID | None = None
    link: HttpUrl | None = None
    ref: int | list[int] = 0
    tags: set[str] = set()
    spot: tuple[float, float] | None = None
    counts: dict[str, int] = {}
    extra: Any = None
    box: Box | None = None
    route: Annotated[Pickup | Delivery, Field(discriminator="kind")] | None = None


class Target(NamedTuple):
    tool: str
    method: str
    path: str
    arguments: dict[str, Any]


_ORDER = {
    "email": "buyer@example.com",
    "quantity": 2,
    "price": "9.50",
    "weight": 1.5,
    "gift": True,
    "size": "large",
    "stars": 2,
    "day": "2030-01-02",
    "by": "2030-01-02T10:00:00Z",
    "within": "PT1H",
    "token": str(UUID(int=7)),
    "link": "https://example.com/a",
    "ref": [1],
    "tags": ["a", "b"],
    "spot": [1, 2],
    "counts": {"a": 1},
    "extra": {"any": [1]},
    "box": {"label": "outer", "inside": [{"label": "inner"}]},
    "route": {"kind": "delivery", "postalCode": "53111"},
}
_VISIT = {"name": "Test Client", "email": "client@example.com", "guests": 2, "deposit": "9.50"}
_VISIT |= {"day": "2030-01-02", "service": "cut", "extras": ["tea"], "reminder": True}

ARCHIVE = Target("read_archive", "GET", "/archive", {"word": "plain"})
SHELF = Target("rename_shelf", "POST", "/shelves/7/top/a/b", {"title": "New"})
FORM = Target("book_visit", "POST", "/visits", _VISIT)
TARGETS = [
    Target("place_order", "POST", "/orders", _ORDER),
    Target("quote_order", "GET", "/quote", _ORDER),
    Target("show_quote", "GET", "/quote/page", _ORDER),
    ARCHIVE,
    SHELF,
    FORM,
]


def _archive(word: str) -> dict[str, object]:
    rows = [{"id": index, "text": f"{word:.20} {index}"} for index in range(80)]
    return {
        "rows": rows,
        "story": f"{word:.20} and so on. " * 200,
        "lazy": iter(rows),
        "index": {f"key {index}": [index] * 3 for index in range(80)},
    }


def declare(host: Host) -> None:
    @host.page("/")
    def home(request: Any) -> Any:
        publish_state("archive", lambda: _archive("state"))
        publish_state("title", host.session(request).get("title"))
        return host.render(request)

    @host.page("/shelves/{room:int}/{shelf:str}")
    def own_values(request: Any, room: int, shelf: str) -> Any:
        publish_state("shelf", [room, shelf])
        return host.render(request)

    @host.page("/named/{anything:path}")
    def bound_values(request: Any, anything: str) -> Any:
        return host.render(request, shelf=anything, spot=anything)

    @host.tool("POST", "/orders")
    def place_order(request: Any, order: Order) -> Any:
        """Echo an order."""
        return order

    @host.tool("GET", "/quote")
    def quote_order(request: Any, order: Order) -> Any:
        """Echo an order that came in a query string."""
        return order

    @host.tool("GET", "/quote/page")
    def show_quote(request: Any, order: Order) -> Any:
        """Show a page, whose URL is written from the order."""
        return Reply(order, response=host.render(request))

    @host.tool("GET", "/archive", budget=300)
    def read_archive(request: Any, word: str) -> Any:
        """Give too much for one reply."""
        return _archive(word)

    @host.tool("POST", "/shelves/{room:int}/{shelf:str}/{spot:path}")
    def rename_shelf(request: Any, room: int, shelf: str, spot: str, title: str) -> Any:
        """Take path parameters, and redirect."""
        host.session(request)["title"] = title[:20]
        return Reply([room, shelf, spot], response=host.redirect(request, "/"))
