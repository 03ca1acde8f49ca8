"""Run with `uvicorn demos.catalog.app:app`."""

import os
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from demos.catalog import bench, database, views
from webmcp_surface.integrations.starlette import WebMCP

database.prepare()

app = Starlette(
    routes=[
        Route("/", views.search_products),
        Route("/product", views.get_product),
        Route("/cart", views.show_cart),
        Route("/cart/add", views.add_to_cart, methods=["POST"]),
        Route("/cart/remove", views.remove_from_cart, methods=["POST"]),
        Route("/orders", views.place_order, methods=["POST"]),
        Route("/orders/{order_id:int}", views.show_order),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")), name="static"),
        *(bench.routes if os.environ.get("DEMO_BENCH") == "1" else []),
    ],
    middleware=[Middleware(SessionMiddleware, database.session_key(), session_cookie="catalog")],
)
WebMCP(app, views.templates, replay_store=os.environ.get("DEMO_REDIS_URL") or None)
