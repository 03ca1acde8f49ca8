"""One Pydantic type, with the repairs before it and the hints after it.

The app's validators run once for a call. Only where they read raw input, and so may accept a
value that looks wrong, is the call tried as it came and then, if that fails, as repaired.
"""

import logging
import re
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from webmcp_surface.inputs.hints import Hints
from webmcp_surface.inputs.introspection import AnnotatedSchema, PublishedSchema, traits_of
from webmcp_surface.inputs.parsing import check_faults, invalid_input
from webmcp_surface.inputs.references import Schema
from webmcp_surface.inputs.repair import Repair
from webmcp_surface.inputs.shapes import Shape, Shapes

logger = logging.getLogger("webmcp_surface")

UNDECIDED: Any = object()

# A larger body is walked first, so that a flood of faults is refused before Pydantic lists it.
_SMALL_BODY = 16_384

# What even strict validation lets through: unsafe integers, and numbers that are not finite.
_find_doubtful_number = re.compile(
    # One leading class lets the engine skip ahead to where a match could start.
    rb"[0-9NI](?:[0-9]{15}|[eE]\+?[0-9]{3}|aN|nfinity)"
).search


class Validation:
    def __init__(self, adapter: TypeAdapter[Any], tool: str) -> None:
        self.adapter = adapter
        self._tool = tool
        self._traits = traits = traits_of(adapter.core_schema)
        self._validate_json = adapter.validator.validate_json
        # Forbidding extras keeps a union from settling on a variant that drops some keys.
        lenient = traits.allows_extra or traits.reads_raw_input
        self._extra: Literal["forbid"] | None = None if lenient else "forbid"

    @cached_property
    def shape(self) -> Shape:
        return Shapes(self.adapter.json_schema(schema_generator=AnnotatedSchema)).root

    def raw_schema(self) -> Schema:
        return self.adapter.json_schema(schema_generator=PublishedSchema)

    def at_once(self, body: bytes) -> Any:
        """The value of a body that is plainly valid, in one pass. Otherwise `UNDECIDED`."""
        if (
            self._traits.self_checking
            and len(body) <= _SMALL_BODY
            and not _find_doubtful_number(body)
        ):
            try:
                return self._validate_json(body, strict=True, extra="forbid")
            except ValidationError:
                return UNDECIDED
        return UNDECIDED

    def repaired(self, arguments: dict[str, Any], repair: Repair) -> Any:
        """The JSON that `validate` would go by."""
        mended = repair.mend(self.shape, arguments, ())
        return mended if self._as_it_came(arguments, repair) is UNDECIDED else arguments

    def _as_it_came(self, arguments: dict[str, Any], repair: Repair) -> Any:
        if repair.made and self._traits.reads_raw_input and not repair.problems:
            with suppress(ValidationError):
                return self._validate_json(to_json(arguments))
        return UNDECIDED

    def validate(self, arguments: dict[str, Any], repair: Repair) -> Any:
        """The value, or InvalidInput with these problems and any that `repair` already holds."""
        mended = repair.mend(self.shape, arguments, ())
        if repair.made and (value := self._as_it_came(arguments, repair)) is not UNDECIDED:
            return value
        try:
            # As JSON, since a strict model takes a date from JSON text but not from a Python str.
            value = self._validate_json(to_json(mended), extra=self._extra)
        except ValidationError as error:
            check_faults(error.error_count())
            Hints(self.shape, mended).add(error, repair.problems)
            raise invalid_input(repair.problems) from None
        if repair.problems:
            raise invalid_input(repair.problems)
        if repair.made:
            logger.debug("Repaired a call to %s: %s", self._tool, ", ".join(sorted(repair.made)))
        return value
