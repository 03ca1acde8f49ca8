"""Let a benchmark reset the shop and check its orders. These routes have no guard."""

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from demos.catalog import database, shop
from demos.catalog.views import contents


def reset(request: Request) -> Response:
    database.reset()
    return JSONResponse({"orders": []})


def check(request: Request) -> Response:
    orders = [
        {"id": order.id, **order.buyer.model_dump(), **contents(order)}
        for order in shop.all_orders()
    ]
    return JSONResponse({"orders": orders})


routes = [Route("/bench/reset", reset, methods=["POST"]), Route("/bench/check", check)]
