"""The reference shop on Starlette, bare and with us, and on the ASGI peers."""

from typing import Annotated, Any

import jinja2
from fastapi import FastAPI, Query
from fastapi_webmcp import FastAPIWebMCP, webmcp_tool
from fastmcp import FastMCP
from pydantic import EmailStr
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.templating import Jinja2Templates

from bench import shop
from webmcp_surface import agent_action, publish_state
from webmcp_surface.integrations.starlette import WebMCP


def bare_starlette() -> Starlette:
    async def add(request: Request) -> Response:
        return JSONResponse(await request.json())

    async def search(request: Request) -> Response:
        query = request.query_params
        return JSONResponse(shop.search(query["query"], int(query["limit"])))

    return Starlette(routes=[Route("/cart", add, methods=["POST"]), Route("/search", search)])


def our_starlette(*, rows: list[shop.Row] | None = None, **settings: Any) -> Starlette:
    """With `rows`, every search and the page's state give those."""

    @agent_action(description=shop.SEARCH, read_only=True)
    async def search_products(request: Request, search: shop.Search) -> Any:
        return rows or shop.search(search.query, search.limit)

    @agent_action(description=shop.ADD)
    async def add_to_cart(request: Request, line: shop.Line) -> Any:
        return {"product_id": line.product_id, "quantity": line.quantity}

    @agent_action(description=shop.ORDER)
    async def place_order(request: Request, order: shop.Order) -> Any:
        return {"order_id": 1}

    async def home(request: Request) -> Response:
        publish_state("results", rows)
        return templates.TemplateResponse(request, "home")

    loader = jinja2.DictLoader({"home": "{{ agent_surface() }}"})
    templates = Jinja2Templates(env=jinja2.Environment(loader=loader))
    routes = [
        Route("/cart", add_to_cart, methods=["POST"]),
        Route("/search", search_products),
        Route("/order", place_order, methods=["POST"]),
        Route("/", home),
    ]
    app = Starlette(routes=routes)
    WebMCP(app, templates, providers=[], **settings)
    return app


def typed_fastapi() -> FastAPI:
    app = FastAPI()

    @app.post("/cart", response_model=shop.Added)
    async def add(line: shop.Line) -> Any:
        return {"product_id": line.product_id, "quantity": line.quantity}

    @app.get("/search", response_model=list[shop.Product])
    async def search(search: Annotated[shop.Search, Query()]) -> Any:
        return shop.search(search.query, search.limit)

    return app


def fastapi_webmcp() -> tuple[FastAPI, FastAPIWebMCP]:
    """With no response model, as its README has it."""
    app = FastAPI()

    @app.post("/cart", operation_id="add_to_cart", response_model=None)
    @webmcp_tool(description=shop.ADD)
    async def add(line: shop.Line) -> Any:
        return {"product_id": line.product_id, "quantity": line.quantity}

    @app.get("/search", operation_id="search_products", response_model=None)
    @webmcp_tool(description=shop.SEARCH, read_only=True)
    async def search(search: Annotated[shop.Search, Query()]) -> Any:
        return shop.search(search.query, search.limit)

    @app.post("/order", operation_id="place_order", response_model=None)
    @webmcp_tool(description=shop.ORDER)
    async def order(order: shop.Order) -> Any:
        return {"order_id": 1}

    return app, FastAPIWebMCP(app)


def fastmcp() -> FastMCP:
    server = FastMCP("shop")

    @server.tool(description=shop.SEARCH)
    async def search_products(
        query: str = "",
        category: shop.Category | None = None,
        min_rating: shop.Rating | None = None,
        in_stock: bool = False,
        sort: shop.Sort = "relevance",
        limit: shop.Limit = 20,
    ) -> Any:
        return shop.search(query, limit)

    @server.tool(description=shop.ADD)
    async def add_to_cart(product_id: int, quantity: shop.Quantity = 1) -> Any:
        return {"product_id": product_id, "quantity": quantity}

    @server.tool(description=shop.ORDER)
    async def place_order(name: str, email: EmailStr, address: shop.Address) -> Any:
        return {"order_id": 1}

    return server
