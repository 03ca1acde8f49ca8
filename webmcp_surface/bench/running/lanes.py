"""The two ways to touch a page. They differ only in the calls they offer and what they show.

After every call both wait by the same rule, and both hear of dialogs and of a new address. A
call that fails is an observation that the agent can recover from.
"""

import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

from playwright.sync_api import Error as PageError
from playwright.sync_api import Locator
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from webmcp_surface.bench.host import Host, Result, Tool, first_line
from webmcp_surface.bench.running.conversation import Json, Observation
from webmcp_surface.bench.running.tasks import COMPLETE

_ACTION_TIMEOUT_MS = 5000
_LATE_TOOLS_SECONDS = 3
_MAX_NAME = 64
_TEXT = {"type": "string"}


def definition(name: str, description: str, schema: Json) -> Json:
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}


def object_schema(required: Json, **optional: Json) -> Json:
    schema = {"type": "object", "properties": {**required, **optional}}
    return {**schema, "required": list(required)} if required else schema


class Lane(ABC):
    init_scripts: ClassVar[tuple[str, ...]] = ()

    def __init__(self, host: Host, max_snapshot_chars: int) -> None:
        self.host = host
        self.max_snapshot_chars = max_snapshot_chars
        self.browser_ms = 0.0
        self.settle_ms = 0.0
        self.truncated = False

    @abstractmethod
    def definitions(self) -> list[Json]:
        """The calls on offer now. `act` takes the names that the latest list gave."""

    @abstractmethod
    def _perform(self, name: str, arguments: Json) -> Result: ...

    def _snapshot(self) -> str:
        return ""

    def opening(self, prompt: str) -> Observation:
        with self._timed():
            return Observation(prompt, snapshot=self._snapshot())

    def act(self, name: str, arguments: Json) -> Observation:
        with self._timed():
            before = self.host.page.url
            result = self._perform(name, arguments)
            idle_ms = self.host.settle()
            self.settle_ms += idle_ms
            self.browser_ms -= idle_ms
            notes = [result.text, *self.host.dialogs]
            self.host.dialogs.clear()
            self.host.dialog_answer = True
            if (url := self.host.page.url) != before:
                address = _address(url, before)
                if f'"{address}"' not in result.text:
                    notes.append(f"The page is now {address}")
            return Observation("\n".join(notes), result.is_error, self._snapshot())

    @contextmanager
    def _timed(self) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            self.browser_ms += (time.perf_counter() - began) * 1000


def _address(url: str, before: str) -> str:
    parts = urlsplit(url)
    same_origin = parts[:2] == urlsplit(before)[:2]
    return parts._replace(scheme="", netloc="").geturl() if same_origin else url


class ToolsLane(Lane):
    """The page's own WebMCP tools, under names that providers accept."""

    _offered: dict[str, Tool]

    def definitions(self) -> list[Json]:
        with self._timed():
            tools = self.host.tools(wait_seconds=_LATE_TOOLS_SECONDS)
        self._offered = {}
        for tool in tools:
            name = stem = re.sub(r"[^\w-]", "_", tool.name, flags=re.ASCII)[:_MAX_NAME]
            copies = 1
            while name in self._offered or name == COMPLETE:
                copies += 1
                name = f"{stem[: _MAX_NAME - 4]}_{copies}"
            self._offered[name] = tool
        return [
            definition(name, tool.description, tool.input_schema)
            for name, tool in self._offered.items()
        ]

    def _perform(self, name: str, arguments: Json) -> Result:
        return self.host.call(self._offered[name], arguments)


_Ref = Annotated[str, Field(pattern=r"^(f\d+)?e\d+$")]


class _Input(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class _Click(_Input):
    ref: _Ref
    dialog: str | None = None


class _Entry(_Input):
    ref: _Ref
    value: str | list[str] | bool | int | float


class _Fill(_Input):
    fields: list[_Entry]
    click: _Ref | None = None


class _Press(_Input):
    key: str
    ref: _Ref | None = None


_DOM_DEFINITIONS = [
    definition(
        "click",
        "Click an element. A dialog is accepted, unless dialog is 'dismiss' or a prompt's answer.",
        object_schema({"ref": _TEXT}, dialog=_TEXT),
    ),
    definition(
        "fill",
        "Set fields: text, a select's option, or true/false for a checkbox or radio. "
        "Then click the ref in click, if given.",
        object_schema(
            {"fields": {"type": "array", "items": object_schema({"ref": _TEXT, "value": _TEXT})}},
            click=_TEXT,
        ),
    ),
    definition("press", "Press a key, such as Enter.", object_schema({"key": _TEXT}, ref=_TEXT)),
    definition("go_back", "Go back a page.", object_schema({})),
    definition("snapshot", "Read the page again. Every call does.", object_schema({})),
]
_KIND_OR_OPTIONS = """(element) => {
  const control = element.control ?? element;
  if (control.localName === "select") return [...control.options].map((o) => [o.label, o.value]);
  return /^(checkbox|radio|switch)$/.test(control.role ?? control.type) ? "check" : "text";
}"""


class DomLane(Lane):
    """Playwright's snapshot with refs, and the actions of a browser-driving agent."""

    init_scripts = ("window.__webmcpNoDock = true",)

    def definitions(self) -> list[Json]:
        return _DOM_DEFINITIONS

    def _perform(self, name: str, arguments: Json) -> Result:
        try:
            match name:
                case "click":
                    self._click(_Click.model_validate(arguments))
                case "fill":
                    self._fill(_Fill.model_validate(arguments))
                case "press":
                    self._press(_Press.model_validate(arguments))
                case "go_back":
                    self.host.page.go_back(wait_until="commit")
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
            return Result(f"Nothing ran. {'; '.join(problems)}", True)
        except PageError as error:
            return Result(f"Failed: {first_line(error)}", True)
        return Result("Done.")

    def _click(self, click: _Click) -> None:
        if click.dialog:
            self.host.dialog_answer = click.dialog != "dismiss" and click.dialog
        self._element(click.ref).click(timeout=_ACTION_TIMEOUT_MS)

    def _fill(self, fill: _Fill) -> None:
        for entry in fill.fields:
            element = self._element(entry.ref)
            text = str(entry.value)
            match element.evaluate(_KIND_OR_OPTIONS, timeout=_ACTION_TIMEOUT_MS):
                case list(options):
                    wanted = entry.value if isinstance(entry.value, list) else [text]
                    # Playwright would wait out its timeout, which the lane should not pay for.
                    if not set(wanted) <= {name for option in options for name in option}:
                        raise PageError(f"{entry.ref} has no option {text!r}.")
                    element.select_option(wanted, timeout=_ACTION_TIMEOUT_MS)
                case "check" if text.lower() in ("true", "false"):
                    element.set_checked(text.lower() == "true", timeout=_ACTION_TIMEOUT_MS)
                case "check":
                    raise PageError(f"{entry.ref} takes true or false.")
                case _:
                    element.fill(text, timeout=_ACTION_TIMEOUT_MS)
        if fill.click:
            self._click(_Click(ref=fill.click))

    def _press(self, press: _Press) -> None:
        if press.ref:
            self._element(press.ref).focus(timeout=_ACTION_TIMEOUT_MS)
        self.host.page.keyboard.press(press.key)

    def _element(self, ref: str) -> Locator:
        element = self.host.page.locator(f"aria-ref={ref}")
        try:
            if element.count():
                return element
        except PageError:  # The ref's frame is gone.
            pass
        raise PageError(f"{ref} is not on the page any more. Take a ref from this snapshot.")

    def _snapshot(self) -> str:
        tree = self.host.page.aria_snapshot(mode="ai")
        if len(tree) <= self.max_snapshot_chars:
            return tree
        self.truncated = True
        cut = len(tree) - self.max_snapshot_chars
        return f"{tree[: self.max_snapshot_chars]}\n[truncated: {cut} more characters]"


LANES: dict[str, type[Lane]] = {"dom": DomLane, "tools": ToolsLane}
