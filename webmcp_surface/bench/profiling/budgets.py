"""The limits that a profile is graded against, and the file that changes them."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.files import read_as
from webmcp_surface.bench.profiling.formats import Record


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


Limit = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_switch)]


class Limits(Record):
    model_config = ConfigDict(extra="forbid")

    wall_ms: Limit = 1000
    blocking_ms: Limit = 50
    view_ms: Limit = 100
    result_tokens: Limit = 4000
    image_bytes: Limit = 32768
    schema_bytes: Limit = 4096


class Budget(Limits):
    registration_ms: Limit = 1000
    tools: dict[str, Limits] = {}

    def of(self, tool: str) -> Limits:
        own = self.tools.get(tool, Limits())
        return self.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})


def read_budget(path: Path | None) -> Budget:
    return read_as(Budget, path) if path else Budget()


def require_known(names: Collection[str], tools: Collection[str], source: str) -> None:
    """A mistyped name would leave a tool silently unchecked."""
    if unknown := sorted(set(names) - set(tools)):
        raise SetupError(
            f"{source} names {unknown[0]!r}, but the page's tools are: {', '.join(sorted(tools))}."
        )
