"""The limits that a profile is graded against, and the file that changes them."""

from collections.abc import Collection
from pathlib import Path

from pydantic import ConfigDict

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.files import read_as
from webmcp_surface.bench.profiling.formats import Amount, Record


class Limits(Record):
    model_config = ConfigDict(extra="forbid")

    wall_ms: Amount = 1000
    blocking_ms: Amount = 50
    view_ms: Amount = 100
    result_tokens: Amount = 4000
    image_bytes: Amount = 32768
    schema_bytes: Amount = 4096


class Budget(Limits):
    registration_ms: Amount = 1000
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
