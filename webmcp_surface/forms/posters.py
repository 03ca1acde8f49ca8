"""What forms need of a web framework. Each integration subclasses `Poster`. All is sync code."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any
from urllib.parse import urlencode

from webmcp_surface.exchange import Pairs

FORM_TYPE = "application/x-www-form-urlencoded"


class Poster(ABC):
    def __init__(self, exchange: Any) -> None:
        self._exchange = exchange
        self._request = exchange.request

    @abstractmethod
    def as_get(self) -> AbstractContextManager[Any]:
        """The request as a GET with no body, which leaves no trace in the session or messages."""

    @abstractmethod
    def get_page(self, request: Any) -> bytes:
        """Run the route's GET, guards included. The body of a 200, and empty for a refusal."""

    @abstractmethod
    def fill(self, pairs: Pairs) -> None:
        """Make these the request's parsed form, or on a GET its query."""

    @abstractmethod
    def set_body(self, body: bytes) -> None:
        """Replace the request's raw body with one of `FORM_TYPE`."""

    def token(self) -> Pairs:
        """The CSRF field that the framework's forms post."""
        return ()

    def post(self, pairs: Pairs) -> None:
        self.set_body(urlencode(pairs).encode())
        self.fill(pairs)
