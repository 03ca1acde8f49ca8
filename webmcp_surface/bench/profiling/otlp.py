"""Send a profile over OTLP/HTTP as one trace: a span for the session, and one for each call."""

import time
from urllib.parse import urlsplit

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode, set_span_in_context

from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.profiling.formats import Profile, Span
from webmcp_surface.bench.profiling.summary import split

_BATCH = 500


def check_endpoint(endpoint: str) -> None:
    if not endpoint.startswith(("http://", "https://")):
        raise SetupError("--otlp needs a full URL, such as http://localhost:4318/v1/traces.")


def export(profile: Profile, endpoint: str) -> None:
    if not profile.spans:
        return
    finished = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource.create({"service.name": "webmcp-profiler"}))
    provider.add_span_processor(SimpleSpanProcessor(finished))
    _trace(profile, provider)
    if urlsplit(endpoint).path in ("", "/"):
        endpoint = endpoint.rstrip("/") + "/v1/traces"
    # Not through a processor, which would only log a failure.
    exporter = OTLPSpanExporter(endpoint)
    spans = finished.get_finished_spans()
    for start in range(0, len(spans), _BATCH):
        if exporter.export(spans[start : start + _BATCH]) is not SpanExportResult.SUCCESS:
            raise SetupError("The collector given in --otlp did not accept the spans.")


def _trace(profile: Profile, provider: TracerProvider) -> None:
    first = min(span.invoked_at for span in profile.spans)
    last = max(span.invoked_at + span.wall_ms for span in profile.spans)
    epoch = profile.session.started_at or profile.ledger.attached_at or time.time() * 1000 - last

    def nanoseconds(ms: float) -> int:
        return min(max(0, round(epoch * 1e6) + round(ms * 1e6)), 2**63)

    tracer = provider.get_tracer("webmcp_surface")
    session = tracer.start_span("webmcp session", start_time=nanoseconds(first))
    session.set_attribute("webmcp.origin", profile.session.origin or "")
    for span in profile.spans:
        call = tracer.start_span(
            f"execute_tool {span.tool}",
            set_span_in_context(session),
            attributes=_attributes(span),
            start_time=nanoseconds(span.invoked_at),
        )
        if span.is_error:
            call.set_status(StatusCode.ERROR, span.error)
        call.end(nanoseconds(span.invoked_at + span.wall_ms))
    session.end(nanoseconds(last))


def _attributes(span: Span) -> dict[str, str | float]:
    fields = span.model_dump(by_alias=False, exclude_none=True, exclude={"server", "content_types"})
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": span.tool,
        **{f"webmcp.{name}": value for name, value in fields.items()},
        **{f"webmcp.owner.{owner}_ms": float(ms) for owner, ms in split(span).items()},
    }
