import inspect
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Form, HTTPException, Query, Request

from tests.behaviour.apps import site
from tests.behaviour.apps.starlette_app import MIDDLEWARE, StarletteKit, templates
from webmcp_surface.integrations.starlette import WebMCP


def declared_for_fastapi(parameters):
    """The request is known by its type, and a list in a query must say so."""
    request, *others = parameters
    return [
        request.replace(annotation=Request),
        *(
            it.replace(annotation=Annotated[list[int], Query()]) if it.name == "ids" else it
            for it in others
        ),
    ]


def with_form_fields(view, path):
    """A write's text comes from a form, where FastAPI would look in the query."""
    signature = inspect.signature(view)
    view.__signature__ = signature.replace(
        parameters=[
            it.replace(annotation=Annotated[str, Form()])
            if it.annotation is str and f"{{{it.name}" not in path
            else it
            for it in signature.parameters.values()
        ]
    )
    return view


class FastAPIKit(StarletteKit):
    def view(self, function):
        return site.with_signature(function, declared_for_fastapi, function)


def signed_in(request: Request):
    if not request.session.get("user"):
        raise HTTPException(401)


def create_app():
    pages, group = APIRouter(), APIRouter(dependencies=[Depends(signed_in)])
    for path, methods, view in site.declare(FastAPIKit()):
        router = group if path.startswith("/group/") else pages
        endpoint = with_form_fields(view, path) if "POST" in methods else view
        router.add_api_route(path.removeprefix("/group"), endpoint, methods=methods)
    pages.include_router(group, prefix="/group")
    app = FastAPI(middleware=MIDDLEWARE)
    app.include_router(pages)
    WebMCP(app, templates, **site.SETTINGS)
    site.watch_log("uvicorn.error")
    return app
