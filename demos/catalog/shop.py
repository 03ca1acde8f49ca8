"""The shop's rules: products, carts and orders.

An order takes its stock and empties its cart in one transaction, so nothing is sold twice.
Money is summed in cents. Ids are bound as text, because SQLite overflows on a huge integer.
"""

import json
import sqlite3
from dataclasses import dataclass

from demos.catalog.database import connect, transaction
from demos.catalog.models import Buyer, Line, Search
from webmcp_surface import Refusal

_ORDER_BY = {
    None: "id",
    "cheapest": "cents, id",
    "priciest": "cents DESC, id",
    "top_rated": "rating DESC, id",
}


@dataclass
class Product:
    id: int
    category: str
    name: str
    cents: int
    rating: float
    stock: int
    blurb: str

    @property
    def price(self) -> float:
        return self.cents / 100


@dataclass
class Item:
    product: Product
    quantity: int

    @property
    def cents(self) -> int:
        return self.product.cents * self.quantity


@dataclass
class Cart:
    items: list[Item]

    @property
    def count(self) -> int:
        return sum(item.quantity for item in self.items)

    @property
    def total(self) -> float:
        return sum(item.cents for item in self.items) / 100


@dataclass
class Order(Cart):
    id: int
    buyer: Buyer


def search(wanted: Search) -> list[Product]:
    """The products that pass the filters and have every word of the query."""
    words = json.dumps((wanted.query or "").lower().split())
    with connect() as db:
        rows = db.execute(
            f"""SELECT * FROM products
            WHERE category = coalesce(:category, category)
              AND rating >= coalesce(:min_rating, 0)
              AND (stock > 0 OR NOT :in_stock)
              AND NOT EXISTS (SELECT 1 FROM json_each(:words)
                              WHERE NOT instr(lower(name || ' ' || category), value))
            ORDER BY {_ORDER_BY[wanted.sort]}""",
            {**wanted.model_dump(), "words": words},
        )
        return [Product(*row) for row in rows]


def product(product_id: int) -> Product | None:
    with connect() as db:
        return _product(db, product_id)


def cart(shopper: str | None) -> Cart:
    with connect() as db:
        return _cart(db, shopper)


def add(shopper: str, line: Line) -> Cart:
    with transaction() as db:
        wanted = _product(db, line.product_id)
        if wanted is None:
            raise Refusal("There is no such product. Search for another.")
        held = sum(item.quantity for item in _cart(db, shopper).items if item.product == wanted)
        _check_stock(Item(wanted, held + line.quantity))
        db.execute(
            "INSERT INTO cart_lines VALUES (?, ?, ?)"
            " ON CONFLICT (shopper, product_id) DO UPDATE SET quantity = excluded.quantity",
            [shopper, wanted.id, held + line.quantity],
        )
        return _cart(db, shopper)


def remove(shopper: str | None, product_id: int) -> Cart:
    with transaction() as db:
        removed = db.execute(
            "DELETE FROM cart_lines WHERE shopper = ? AND product_id = ?",
            [shopper, str(product_id)],
        )
        if not removed.rowcount:
            raise Refusal("That product is not in the cart.")
        return _cart(db, shopper)


def check_out(shopper: str | None, buyer: Buyer) -> Order:
    with transaction() as db:
        items = _cart(db, shopper).items
        if not items:
            raise Refusal("The cart is empty. Add a product first.")
        [(order_id,)] = db.execute(
            "INSERT INTO orders (shopper, buyer) VALUES (?, ?) RETURNING id",
            [shopper, buyer.model_dump_json()],
        )
        for item in items:
            _check_stock(item)
            db.execute(
                "UPDATE products SET stock = stock - ? WHERE id = ?",
                [item.quantity, item.product.id],
            )
            db.execute(
                "INSERT INTO order_lines VALUES (?, ?, ?, ?)",
                [order_id, item.product.id, item.quantity, item.product.cents],
            )
        db.execute("DELETE FROM cart_lines WHERE shopper = ?", [shopper])
        return Order(items, order_id, buyer)


def order(shopper: str | None, order_id: int) -> Order | None:
    """The order, if this shopper placed it."""
    with connect() as db:
        row = db.execute(
            "SELECT * FROM orders WHERE id = ? AND shopper = ?", [str(order_id), shopper]
        ).fetchone()
        return _order(db, row) if row else None


def all_orders() -> list[Order]:
    with connect() as db:
        return [_order(db, row) for row in db.execute("SELECT * FROM orders ORDER BY id")]


def _check_stock(item: Item) -> None:
    name, stock = item.product.name, item.product.stock
    if not stock:
        raise Refusal(f"{name} is sold out. Pick another product.")
    if item.quantity > stock:
        raise Refusal(f"Only {stock} of {name} are left, counting those in the cart.")


def _product(db: sqlite3.Connection, product_id: int) -> Product | None:
    row = db.execute("SELECT * FROM products WHERE id = ?", [str(product_id)]).fetchone()
    return Product(*row) if row else None


def _cart(db: sqlite3.Connection, shopper: str | None) -> Cart:
    rows = db.execute(
        "SELECT quantity, products.* FROM cart_lines JOIN products ON id = product_id"
        " WHERE shopper = ? ORDER BY cart_lines.rowid",
        [shopper],
    )
    return Cart(_items(rows))


def _order(db: sqlite3.Connection, row: sqlite3.Row) -> Order:
    rows = db.execute(
        "SELECT quantity, id, category, name, order_lines.cents, rating, stock, blurb"
        " FROM order_lines JOIN products ON id = product_id"
        " WHERE order_id = ? ORDER BY order_lines.rowid",
        [row["id"]],
    )
    return Order(_items(rows), row["id"], Buyer.model_validate_json(row["buyer"]))


def _items(rows: sqlite3.Cursor) -> list[Item]:
    return [Item(Product(*columns), quantity) for quantity, *columns in rows]
