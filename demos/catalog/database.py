"""The SQLite file that all workers share.

A transaction takes the write lock before it reads, so what it checked still holds when it writes.
"""

import csv
import os
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

HERE = Path(__file__).parent
SCALE = int(os.environ.get("CATALOG_SCALE", "1"))
FILE = os.environ.get("CATALOG_DB") or HERE / f"catalog-{SCALE}x.sqlite3"


@contextmanager
def connect() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(FILE, timeout=30, isolation_level=None)) as db:
        db.row_factory = sqlite3.Row
        yield db


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    with connect() as db, db:
        db.execute("BEGIN IMMEDIATE")
        yield db


def prepare() -> None:
    """Create and stock the shop, unless that has been done."""
    with connect() as db:
        # Workers start together, and those that lose this race find the mode already set.
        with suppress(sqlite3.OperationalError):
            db.execute("PRAGMA journal_mode = WAL")
        db.executescript(f"BEGIN IMMEDIATE; {(HERE / 'schema.sql').read_text()} COMMIT;")
    with transaction() as db:
        db.execute("INSERT OR IGNORE INTO secrets VALUES ('session', ?)", [secrets.token_hex()])
        _stock_shelves(db)


def session_key() -> str:
    """The key that signs session cookies: random, and the same for every worker."""
    with connect() as db:
        return str(db.execute("SELECT value FROM secrets WHERE name = 'session'").fetchone()[0])


def reset() -> None:
    with transaction() as db:
        for table in ("order_lines", "orders", "cart_lines", "products"):
            db.execute(f"DELETE FROM {table}")
        _stock_shelves(db)


def _stock_shelves(db: sqlite3.Connection) -> None:
    """Add the 72 products and, at a larger scale, later editions that each cost $5 more."""
    originals = list(csv.DictReader((HERE / "products.csv").read_text().splitlines()))
    db.executemany(
        "INSERT OR IGNORE INTO products"
        " VALUES (:id, :category, :name, :cents, :rating, :stock, :blurb)",
        (
            {
                **row,
                "id": edition * len(originals) + number,
                "name": row["name"].replace(" ", f" Mk{edition + 1} " if edition else " ", 1),
                "cents": int(row["cents"]) + 500 * edition,
            }
            for edition in range(SCALE)
            for number, row in enumerate(originals, 1)
        ),
    )
