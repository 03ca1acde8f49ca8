"""Write a report as JSON, Markdown and one self-contained HTML page.

A page's text stays text: HTML templates escape by themselves, and Markdown templates pass such
text through the `md` filter. Template names are relative to this package.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from webmcp_surface.bench.errors import SetupError


def number(value: float | None, digits: int = 0) -> str:
    """A figure for people. Unknown is a dash, never zero."""
    return "–" if value is None else f"{value:,.{digits}f}"


def _markdown_text(value: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", " ".join(str(value).split()))


_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=select_autoescape(["html"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters.update(number=number, md=_markdown_text)


def write_report(folder: Path, report: Mapping[str, Any], template: str, **context: Any) -> None:
    """Write `report.json`, and `report.md` and `report.html` from `TEMPLATE.md` and `.html`."""
    write_json(folder / "report.json", report)
    for suffix in ("md", "html"):
        text = _TEMPLATES.get_template(f"{template}.{suffix}").render(report=report, **context)
        _write(folder / f"report.{suffix}", text)


def write_json(path: Path, value: object) -> None:
    _write(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def make_folder(folder: Path) -> None:
    """Call it before measuring, so that a bad `--out` costs nothing."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"Cannot create the folder {folder}: {error.strerror}.") from None


def _write(path: Path, text: str) -> None:
    make_folder(path.parent)
    try:
        path.write_text(text, encoding="utf-8", errors="replace", newline="\n")
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None
