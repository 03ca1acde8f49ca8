"""The one definition of every setting, for all frameworks."""

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self
from urllib.parse import urlsplit

from webmcp_surface.encoding import TokenCounter, count_tokens
from webmcp_surface.errors import raise_mistakes
from webmcp_surface.inputs import SchemaRewriter, portable_schema

MIN_BUDGET = 100


@dataclass(frozen=True, slots=True)
class Settings:
    budget: int = 1000
    token_counter: TokenCounter = count_tokens
    schema_rewriter: SchemaRewriter = portable_schema
    ignore_unknown_keys: bool = False
    max_request_bytes: int = 1_000_000
    attach_state: bool = True
    providers: Sequence[Callable[..., object]] | None = None
    login_url: str | None = None
    trusted_origins: Sequence[str] = ()
    csrf_headers: Callable[[Any], Mapping[str, str]] | None = None
    replay_store: Any = None
    inject: Sequence[str] | Mapping[str, Sequence[str]] = field(default_factory=tuple)
    origin_trial: str | None = None
    dock: bool = True
    profiler: bool = True
    server_timing: bool | None = None

    @classmethod
    def read(cls, values: Mapping[str, Any], spell: Callable[[str], str] = str) -> Self:
        """Check a framework's settings. `spell` gives a name as that framework's users write it."""
        known = {spell(setting.name): setting.name for setting in fields(cls)}
        raise_mistakes("This app", [_unknown(key, known) for key in values if key not in known])
        settings = cls(**{known[key]: value for key, value in values.items()})
        raise_mistakes("This app", [f"{spell(name)} {why}" for name, why in settings._mistakes()])
        return settings

    def _mistakes(self) -> Iterable[tuple[str, str]]:
        if mistake := budget_mistake(self.budget):
            yield "budget", mistake
        if not isinstance(self.max_request_bytes, int) or self.max_request_bytes < 1:
            yield "max_request_bytes", "must be a positive number of bytes."
        for name in ("token_counter", "schema_rewriter"):
            if not callable(getattr(self, name)):
                yield name, "must be a function."
        if isinstance(self.inject, str):
            yield "inject", f"must be a list of route names, such as [{self.inject!r}]."
        if not all(map(_is_origin, self.trusted_origins)):
            yield "trusted_origins", "must be a list of origins, such as ['https://example.com']."

    def injected_boundaries(self, route_name: str | None) -> Sequence[str] | None:
        """The boundaries of the tag to add to this route's page. None where it gets no tag."""
        if route_name is None or route_name not in self.inject:
            return None
        boundaries = self.inject[route_name] if isinstance(self.inject, Mapping) else ()
        return (boundaries,) if isinstance(boundaries, str) else boundaries


def budget_mistake(budget: object) -> str | None:
    if isinstance(budget, int) and budget >= MIN_BUDGET:
        return None
    return f"must be a whole number of tokens, at least {MIN_BUDGET}; it is {budget!r}."


def _is_origin(text: str) -> bool:
    parts = urlsplit(text)
    return bool(parts.netloc) and text == f"{parts.scheme}://{parts.netloc}"


def _unknown(key: str, known: Iterable[str]) -> str:
    by_case = {name.lower(): name for name in known}
    near = difflib.get_close_matches(key.lower(), by_case, 1)
    repair = f"Did you mean {by_case[near[0]]}?" if near else f"Use one of {', '.join(known)}."
    return f"{key} is not a WebMCP setting. {repair}"
