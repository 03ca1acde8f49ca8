"""The reference shop on Django: bare, with webmcp-django and a Form, and with us."""

import json
import types
from typing import Any

import django
from django import forms
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler, WSGIRequest
from django.db import connection, models
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template import engines
from django.urls import path

from bench import shop
from bench.speed.crowds import extra_actions
from webmcp_surface import agent_action

settings.configure(
    SECRET_KEY="benchmark",
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=["webmcp_surface.integrations.django"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
    WEBMCP={"PROVIDERS": []},
    LOGGING_CONFIG=None,
)
django.setup()

OURS = "webmcp_surface.integrations.django.WebMCPMiddleware"
PEER = "webmcp_django.middleware.OriginTrialMiddleware"


class LineForm(forms.Form):
    product_id = forms.IntegerField()
    quantity = forms.IntegerField(min_value=1, max_value=99)


class Product(models.Model):
    name: Any = models.TextField()
    category: Any = models.TextField()
    price: Any = models.FloatField()
    rating: Any = models.FloatField()
    in_stock: Any = models.BooleanField()
    objects: Any = models.Manager()

    class Meta:
        app_label = "shop"


def stock_products(count: int) -> None:
    if Product._meta.db_table not in connection.introspection.table_names():
        with connection.schema_editor() as editor:
            editor.create_model(Product)
    Product.objects.all().delete()
    Product.objects.bulk_create(Product(**row) for row in shop.make_rows(count))


def hello(request: HttpRequest) -> HttpResponse:
    return HttpResponse("<p>Hello</p>")


def bare_add(request: HttpRequest) -> HttpResponse:
    return JsonResponse(json.loads(request.body))


def form_add(request: HttpRequest) -> HttpResponse:
    form = LineForm(json.loads(request.body))
    return (
        JsonResponse(form.cleaned_data)
        if form.is_valid()
        else JsonResponse(form.errors, status=400)
    )


def posted_add(request: HttpRequest) -> HttpResponse:
    form = LineForm(request.POST if request.method == "POST" else None)
    return JsonResponse(form.cleaned_data) if form.is_valid() else HttpResponse("<form></form>")


@agent_action(description=shop.ADD)
def add_to_cart(request: HttpRequest, line: shop.Line) -> Any:
    return {"product_id": line.product_id, "quantity": line.quantity}


@agent_action(description=shop.SEARCH, read_only=True)
def search_products(request: HttpRequest, search: shop.Search) -> Any:
    return Product.objects.filter(id__gt=int(search.query) % 10).values()


def _page(source: str) -> Any:
    template = engines["django"].from_string(source)
    return lambda request: HttpResponse(template.render({}, request))


def _handler(middleware: list[str], urlpatterns: list[Any]) -> WSGIHandler:
    """An app with its own middleware and URLs."""
    urls = types.ModuleType("urls")
    vars(urls)["urlpatterns"] = urlpatterns

    class Request(WSGIRequest):
        urlconf: Any = urls

    settings.MIDDLEWARE = middleware
    handler = WSGIHandler()
    handler.request_class = Request
    return handler


def bare() -> WSGIHandler:
    return _handler([], [path("cart", bare_add), path("hello", hello)])


def peer() -> WSGIHandler:
    return _handler([PEER], [path("cart", form_add)])


def ours(actions: int = 10, routes: int = 0) -> WSGIHandler:
    wrapped = agent_action(posted_add, form=LineForm, name="add_by_form", description=shop.ADD)
    urlpatterns = [
        path("cart", add_to_cart),
        path("hello", hello),
        path("tagged", _page("{% load webmcp %}<p>Hello</p>{% agent_surface %}")),
        path("untagged", _page("<p>Hello</p>")),
        path("search", search_products),
        path("form", wrapped),
        *(path(name, view) for name, view in extra_actions(7, actions - 10, takes_request=True)),
        *(path(f"page{number}", hello) for number in range(routes)),
    ]
    return _handler([OURS], urlpatterns)
