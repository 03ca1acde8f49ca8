"""The task file. An unknown key is refused, so that a mistyped check never goes unrun."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)
from pydantic.alias_generators import to_camel

from webmcp_surface.bench.files import read_as

COMPLETE = "task_complete"
_MAX_BYTES = 2**20

LaneName = Literal["dom", "tools"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _pattern(text: str) -> str:
    if "\b" in text:
        raise ValueError(r"\b in JSON is a backspace. Write \\b for a word boundary")
    return text


Pattern = Annotated[str, StringConstraints(min_length=1), AfterValidator(_pattern)]


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


Count = Annotated[int, Field(ge=1), BeforeValidator(_not_boolean)]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        """Refuse unknown keys with a guess at the typo, and read null as left out."""
        if not isinstance(given, dict):
            return given
        known = [str(field.alias) for field in cls.model_fields.values()]
        for key in given:
            if key not in known:
                guess = get_close_matches(key[:60].lower(), known, 1)
                advice = f"Did you mean {guess[0]!r}?" if guess else f"Use: {', '.join(known)}"
                raise ValueError(f"unknown key {key!r:.60}. {advice}")
        return {key: value for key, value in given.items() if value is not None}


class ElementLookup(_Part):
    """The ref on the `nth` line of the latest snapshot that has some text, below `after`."""

    text: Text = Field(alias="$ref")
    after: Text | None = None
    nth: Count = 1


class PathLookup(_Part):
    """The value at a dotted path in the latest JSON result that has it."""

    path: Text = Field(alias="$path")


class MatchLookup(_Part):
    """What a pattern finds in the latest result that it matches."""

    pattern: Pattern = Field(alias="$match")


Lookup = ElementLookup | PathLookup | MatchLookup
_LOOKUPS: dict[str, type[Lookup]] = {
    "$ref": ElementLookup,
    "$path": PathLookup,
    "$match": MatchLookup,
}


def as_lookup(value: Any) -> Lookup | None:
    """The look-up that a value in a step's input stands for, if it is one."""
    keys = [key for key in _LOOKUPS if key in value] if isinstance(value, dict) else []
    return _LOOKUPS[keys[0]].model_validate(value) if keys else None


def _lookups(value: Any) -> Iterator[Lookup]:
    if lookup := as_lookup(value):
        yield lookup
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _lookups(child)


def _valid_lookups(arguments: dict[str, Any]) -> dict[str, Any]:
    list(_lookups(arguments))
    return arguments


class Step(_Part):
    """One turn. `seen` must match the latest result before the call is made."""

    call: Text
    input: Annotated[dict[str, Any], AfterValidator(_valid_lookups)] = {}
    seen: Pattern | None = None


def _ends_on_evidence(steps: list[Step]) -> list[Step]:
    if not steps or steps[-1].call != COMPLETE or COMPLETE in (step.call for step in steps[:-1]):
        raise ValueError(f"a script calls {COMPLETE} once, as its last step")
    if not steps[-1].seen and not any(_lookups(steps[-1].input)):
        raise ValueError(f"{COMPLETE} must see the outcome: give it `seen`, $match or $path")
    return steps


Script = Annotated[list[Step], AfterValidator(_ends_on_evidence)]


class Alternative(_Part):
    """Another scripted path, reported beside the lanes."""

    name: Text
    lane: LaneName
    script: Script


class Reset(_Part):
    url: Text
    method: Literal["POST", "PUT", "DELETE", "GET"] = "POST"


class Check(_Part):
    """A GET whose JSON must contain `expect`: each key that is named, and lists item by item."""

    url: Text
    expect: Any


class Task(_Part):
    format: Literal["webmcp-bench-task/1"] = "webmcp-bench-task/1"
    id: Text
    prompt: Text
    success_pattern: Pattern
    url: Text | None = None
    max_turns: Count = 20
    reset: Reset | None = None
    check: Check | None = None
    script: dict[LaneName, Script] = {}
    alternatives: list[Alternative] = []

    def as_json(self, *, exclude: set[str] | None = None) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_defaults=True, exclude=exclude)


def read_task(path: Path) -> Task:
    return read_as(Task, path, max_bytes=_MAX_BYTES)
