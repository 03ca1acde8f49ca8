"""The site under load. All that it says of a visitor holds their name, so that a leak shows.

Its orders are in the Redis that LOAD_REDIS_URL names, which is also its replay store.
"""

import os
from typing import Annotated, Any

from pydantic import Field
from redis import Redis

from bench.hosts import DjangoHost, FlaskHost, Host, StarletteHost
from webmcp_surface import Refusal, Reply, publish_state
from webmcp_surface.encoding import count_tokens

WISHES = 120
STOCK = 9


def wishes_of(user: str) -> list[dict[str, object]]:
    """Too long for one reply."""
    return [{"id": index, "wish": f"wish {index} of {user}"} for index in range(WISHES)]


def orders_key(user: str) -> str:
    return f"orders:{user}"


def _declare(host: Host, orders: Redis) -> None:
    def user_of(request: Any) -> str:
        return str(host.session(request)["user"])

    @host.page("/enter/{user:str}")
    def enter(request: Any, user: str) -> Any:
        host.session(request)["user"] = user
        return host.redirect(request, "/")

    @host.page("/")
    def home(request: Any) -> Any:
        publish_state("user", user_of(request))
        publish_state("address", lambda: host.session(request).get("address"))
        return host.render(request)

    @host.tool("GET", "/wishes")
    def list_wishes(request: Any, first: int = WISHES) -> Any:
        """List the visitor's wishes."""
        return wishes_of(user_of(request))[:first]

    @host.tool("GET", "/orders/{number:int}")
    def get_order(request: Any, number: int) -> Any:
        """Read one of the visitor's orders."""
        return {"ref": orders.lindex(orders_key(user_of(request)), number - 1)}

    @host.tool("POST", "/orders")
    def place_order(request: Any, ref: str, quantity: Annotated[int, Field(ge=1)]) -> Any:
        """Order the one product."""
        user = user_of(request)
        if quantity > STOCK:
            raise Refusal(f"Only {STOCK} are left, {user}.")
        return {"number": orders.rpush(orders_key(user), ref), "user": user}

    @host.tool("POST", "/address")
    def set_address(request: Any, address: str) -> Any:
        """Change where orders go."""
        host.session(request)["address"] = address
        return Reply(None, response=host.redirect(request, "/"))


def _shop(kind: type[Host]) -> Any:
    url = os.environ["LOAD_REDIS_URL"]
    host = kind(replay_store=url)
    _declare(host, Redis.from_url(url, decode_responses=True))
    # Under `gunicorn --preload`, workers are then forked from a process that has used it.
    count_tokens("Load the tokenizer.")
    return host


def starlette() -> Any:
    return _shop(StarletteHost).application()


def flask() -> Any:
    return _shop(FlaskHost).application()


def django_wsgi() -> Any:
    return _shop(DjangoHost).application()


def django_asgi() -> Any:
    return _shop(DjangoHost).asgi_application()
