"""The catalog demo after a careless change: each product carries ten copies of its details."""

from demos.catalog import views
from demos.catalog.app import app

__all__ = ["app"]

lean = views.listing
views.listing = lambda product: {**lean(product), "history": [f"{product}"] * 10}
