"""The committed benchmark reports, cut down to their headline figures.

A figure never travels without the agent that produced it and the report's caveats.
"""

from pathlib import Path
from typing import Literal, get_args

from pydantic import AliasGenerator, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

REPORTS = Path(__file__).parents[2] / "bench" / "results"

Task = Literal["catalog", "salon"]


class Lane(BaseModel):
    model_config = ConfigDict(alias_generator=AliasGenerator(validation_alias=to_camel))

    lane: str
    success_rate: float | None
    median_total_tokens: float | None
    median_turns: float | None


class Report(BaseModel):
    scripted: bool
    model: str
    lanes: list[Lane]
    caveats: list[str]

    @property
    def agent(self) -> str:
        return "scripted agent" if self.scripted else self.model


def read_reports() -> dict[str, Report]:
    return {
        task: Report.model_validate_json((REPORTS / task / "report.json").read_bytes())
        for task in get_args(Task)
    }


def caveats(reports: dict[str, Report]) -> list[str]:
    """Every caveat, once. One that does not hold for all tasks names its own."""
    shared = set.intersection(*(set(report.caveats) for report in reports.values()))
    named = (
        text if text in shared else f"{task.title()}: {text}"
        for task, report in reports.items()
        for text in report.caveats
    )
    return list(dict.fromkeys(named))
