"""What the page's profiler writes: a profile, and a beacon's batch of spans.

Both may come from anywhere. Reading one keeps only the fields named here, bounds every number,
and leaves no control character or error text, so nothing later needs to distrust it.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel

from webmcp_surface.bench.files import read_as

EXACT = "o200k_base"
ESTIMATE = "bytes/4"

_LARGEST = 10**13
_ERROR_CODES = {
    *("invalid_input", "refused", "declined", "login_required", "forbidden", "not_found"),
    *("payment_required", "rate_limited", "too_large", "server_error", "unreachable"),
    *("outcome_unknown", "isError", "AbortError", "TimeoutError", "NetworkError"),
}


def printable(text: str) -> str:
    """Text that can't steer a terminal."""
    return "".join(char if char.isprintable() else "\ufffd" for char in text)


Label = Annotated[str, Field(max_length=512), AfterValidator(printable)]
Amount = Annotated[float, Field(ge=0, le=_LARGEST, strict=True)]
Offset = Annotated[float, Field(ge=-_LARGEST, le=_LARGEST, strict=True)]
Count = Annotated[int, Field(ge=0, le=_LARGEST)]


class Record(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )


class Phases(Record):
    validation: Amount = Field(default=0, alias="validate")
    view: Amount = 0
    encode: Amount = 0
    total: Amount | None = None


class Span(Record):
    tool: Label
    seq: Count
    invoked_at: Offset
    settled_at: Offset
    wall_ms: Amount
    blocking_ms: Amount = 0
    gap_since_prev_call_ms: Offset | None = None
    queue_delay_ms: Amount | None = None
    fetch_ms: Amount | None = None
    server: Phases | None = None
    input_bytes: Count = 0
    result_bytes: Count
    content_types: dict[Label, Count] = Field(default={}, max_length=16)
    image_bytes: Count = 0
    est_tokens: Count
    token_method: Label = ESTIMATE
    repeated: bool = False
    schema_valid: bool | None = None
    frame_drops: Count | None = None
    memory_delta_bytes: Offset | None = None
    is_error: bool = False
    error: str | None = None
    synthetic: bool = False

    @field_validator("error")
    @classmethod
    def _without_message(cls, error: str | None) -> str | None:
        """Other profilers put the message here, and a message may quote the input."""
        return error if error is None or error in _ERROR_CODES else "thrown"

    @field_validator("gap_since_prev_call_ms")
    @classmethod
    def _none_on_overlap(cls, gap: float | None) -> float | None:
        return None if gap is None or gap < 0 else gap


class ToolRow(Record):
    """A tool's calls, summed up. `est_tokens` and `total_bytes` are totals."""

    tool: Label
    calls: Count | None = None
    errors: Count | None = None
    min_ms: Amount | None = None
    p50_ms: Amount
    p95_ms: Amount
    max_ms: Amount | None = None
    blocking_ms: Amount | None = None
    last_result_bytes: Count | None = None
    total_bytes: Count | None = None
    est_tokens: Count | None = None
    token_method: Label | None = None


class Registration(Record):
    tool: Label
    at: Offset
    schema_bytes: Count
    error: Label | None = None


class Totals(Record):
    calls: Count = 0
    errors: Count = 0
    wall_ms: Amount = 0
    blocking_ms: Amount = 0
    result_bytes: Count = 0
    est_tokens: Count = 0
    host_gap_ms: Amount = 0


class Ledger(Record):
    attached_at: Amount | None = None
    host_found_at: Offset | None = None
    host_location: Label | None = None
    first_registration_at: Offset | None = None
    registration_lag_ms: Amount | None = None
    registered_tools: list[Label] = []
    registrations: list[Registration] = []
    first_call_at: Offset | None = None
    last_settled_at: Offset | None = None
    totals: Totals = Totals()


class Session(Record):
    id: Label = ""
    origin: Label | None = None
    user_agent: Label | None = None
    started_at: Amount | None = None
    generated_at: Label | None = None


class Profile(Record):
    format: Literal["webmcp-perf-report/1"]
    session: Session = Session()
    ledger: Ledger
    tools: list[ToolRow]
    spans: list[Span] = []
    skipped: dict[Label, Label] = {}


class Beacon(Record):
    format: Literal["webmcp-perf-spans/1"]
    session: Session
    spans: list[Span]


def read_profile(path: str | Path) -> Profile:
    return read_as(Profile, path)
