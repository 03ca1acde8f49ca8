"""The shop's pages. Five of them are also its tools.

A `Reply` holds both answers: lean data for an agent, and the page that a person sees.
"""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.templating import Jinja2Templates

from demos.catalog import shop
from demos.catalog.models import Buyer, Category, Line, Search
from webmcp_surface import Reply, agent_action, agent_state, publish_state

templates = Jinja2Templates(Path(__file__).with_name("templates"))
templates.env.globals["categories"] = {"": "All"} | {c: c.title() for c in get_args(Category)}


def shopper(request: Request) -> str | None:
    return request.session.get("shopper")


def page(request: Request, template: str, status: int = 200, **context: Any) -> Response:
    context["cart"] = shop.cart(shopper(request))
    return templates.TemplateResponse(request, template, context, status)


def redirect(request: Request, route: str, **path_params: int) -> Response:
    return RedirectResponse(request.url_for(route, **path_params).path, 303)


def cart_with_problems(request: Request, problems: Mapping[str, str]) -> Response:
    return page(request, "cart.html", 422, problems=problems)


async def checkout_with_problems(request: Request, problems: Mapping[str, str]) -> Response:
    return page(request, "cart.html", 422, problems=problems, typed=await request.form())


def listing(product: shop.Product) -> dict[str, object]:
    return {
        "id": product.id,
        "name": product.name,
        "price": product.price,
        "rating": product.rating,
        "stock": product.stock,
    }


def contents(cart: shop.Cart) -> dict[str, object]:
    items = [
        {"id": item.product.id, "name": item.product.name, "quantity": item.quantity}
        for item in cart.items
    ]
    return {"items": items, "total": cart.total}


@agent_state("cart")
def cart_state(request: Request) -> dict[str, object]:
    return contents(shop.cart(shopper(request)))


# The small budget keeps a broad search cheap. The agent gets a cursor to the rest.
@agent_action(read_only=True, budget=200)
def search_products(request: Request, search: Search) -> Reply:
    """Find products by words in their name. Prices are USD."""
    products = shop.search(search)
    publish_state("search", {**search.model_dump(exclude_defaults=True), "matched": len(products)})
    return Reply(
        [listing(product) for product in products],
        response=lambda: page(request, "search.html", search=search, products=products),
    )


@agent_action(read_only=True)
def get_product(request: Request, product_id: int) -> Reply:
    """Show one product's details."""
    product = shop.product(product_id)
    if product is None:
        raise HTTPException(404, "There is no such product.")
    details = {**listing(product), "category": product.category, "description": product.blurb}
    publish_state("product", details)
    return Reply(details, response=page(request, "product.html", product=product))


@agent_action(on_invalid=cart_with_problems)
def add_to_cart(request: Request, line: Line) -> Reply:
    """Add a product by its id from search_products."""
    cart = shop.add(request.session.setdefault("shopper", secrets.token_urlsafe()), line)
    return Reply(contents(cart), response=redirect(request, "show_cart"))


@agent_action(on_invalid=cart_with_problems)
def remove_from_cart(request: Request, product_id: int) -> Reply:
    """Remove all of a product from the cart."""
    cart = shop.remove(shopper(request), product_id)
    return Reply(contents(cart), response=redirect(request, "show_cart"))


@agent_action(consequential=True, on_invalid=checkout_with_problems)
def place_order(request: Request, buyer: Buyer) -> Reply:
    """Buy everything in the cart."""
    order = shop.check_out(shopper(request), buyer)
    return Reply(
        {"order": order.id, "total": order.total},
        response=redirect(request, "show_order", order_id=order.id),
    )


def show_cart(request: Request) -> Response:
    return page(request, "cart.html")


def show_order(request: Request) -> Response:
    order = shop.order(shopper(request), request.path_params["order_id"])
    if order is None:
        raise HTTPException(404, "You have no such order.")
    publish_state("order", {"id": order.id, **contents(order)})
    return page(request, "order.html", order=order)
