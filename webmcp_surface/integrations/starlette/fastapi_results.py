"""What a path operation declares of its response, applied to a value that we send ourselves."""

import copy
import typing
from typing import Any

from fastapi.routing import serialize_response
from starlette.responses import JSONResponse, Response

from webmcp_surface.exchange import Exchange
from webmcp_surface.reply import Reply

# A key of the ASGI scope.
INJECTED_RESPONSE = "webmcp.response"


def sends_data(exchange: Exchange, api_route: Any) -> bool:
    """Whether a returned value is the result, and not an error's body, HTML or a URL."""
    injected = exchange.request.scope.get(INJECTED_RESPONSE)
    status = getattr(injected, "status_code", None) or api_route.status_code or 200
    kind = getattr(api_route.response_class, "value", api_route.response_class)
    return status < 300 and (issubclass(kind, JSONResponse) or status == 204)


def has_model(api_route: Any, is_reply: bool) -> bool:
    """FastAPI takes a `-> Reply` annotation for a model, though it says nothing of the data."""
    model = api_route.response_model
    names_reply = model is Reply or (is_reply and Reply in typing.get_args(model))
    return api_route.response_field is not None and not names_reply


async def filtered(api_route: Any, data: object, is_reply: bool) -> object:
    if not has_model(api_route, is_reply):
        return data
    return await serialize_response(
        field=api_route.response_field,
        response_content=data,
        include=api_route.response_model_include,
        exclude=api_route.response_model_exclude,
        by_alias=api_route.response_model_by_alias,
        exclude_unset=api_route.response_model_exclude_unset,
        exclude_defaults=api_route.response_model_exclude_defaults,
        exclude_none=api_route.response_model_exclude_none,
    )


def with_injected_headers(
    exchange: Exchange, response: Response, prefixes: tuple[str, ...] = ("",)
) -> Response:
    """FastAPI adds the injected `Response`'s headers only to a response that it builds itself."""
    injected = getattr(exchange.request.scope.get(INJECTED_RESPONSE), "raw_headers", ())
    added = [pair for pair in injected if pair[0].decode("latin-1").startswith(prefixes)]
    if added:
        # The app may give the same object to every visitor.
        response = copy.copy(response)
        response.raw_headers = [*response.raw_headers, *added]
    return response
