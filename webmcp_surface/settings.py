"""The one definition of every setting, for all frameworks."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self
from urllib.parse import urlsplit

from webmcp_surface.encoding import TokenCounter, count_tokens
from webmcp_surface.errors import raise_mistakes
from webmcp_surface.inputs import SchemaRewriter, portable_schema
from webmcp_surface.inputs.wording import nearest

MIN_BUDGET = 100

_LIST = (list, tuple, set, frozenset)
_KINDS: tuple[tuple[tuple[str, ...], Any, str], ...] = (
    (("attach_state", "dock", "ignore_unknown_keys", "profiler"), bool, "True or False"),
    (("server_timing",), bool | None, "True or False"),
    (("token_counter", "schema_rewriter"), Callable, "a function"),
    (("csrf_headers",), (Callable, type(None)), "a function of the request"),
    (("providers",), (*_LIST, type(None)), "a list of @agent_state functions"),
    (("inject",), (*_LIST, Mapping), "a list of route names"),
    (("origin_trial",), str | None, "the token's text"),
)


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
        for names, kind, wanted in _KINDS:
            for name in names:
                if not isinstance(getattr(self, name), kind):
                    yield name, f"must be {wanted}; it is a {type(getattr(self, name)).__name__}."
        origins = self.trusted_origins
        if not (isinstance(origins, _LIST) and all(map(_is_origin, origins))):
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


def _is_origin(text: object) -> bool:
    parts = urlsplit(str(text))
    return bool(parts.netloc) and text == f"{parts.scheme}://{parts.netloc}"


def _unknown(key: str, known: Collection[str]) -> str:
    near = nearest(key, known)
    repair = f"Did you mean {near}?" if near else f"Use one of {', '.join(known)}."
    return f"{key} is not a WebMCP setting. {repair}"
