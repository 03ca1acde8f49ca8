"""One form as one agent may know it: its schema, and its errors as retry hints.

Choices that the class spells out are public. Any others are told only for a field whose choices
the visitor's own page shows.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from markupsafe import Markup

from webmcp_surface.errors import CallError, InvalidInput
from webmcp_surface.exchange import Pairs
from webmcp_surface.forms.declarations import Declaration
from webmcp_surface.forms.fields import Field, Option, Role, by_key
from webmcp_surface.inputs import choice_hint
from webmcp_surface.inputs.parsing import WHOLE_INPUT
from webmcp_surface.inputs.wording import listing

MOST_OPTIONS = 50
TEMPORAL = ("date", "time", "date-time")
_LONGEST_LABEL = 60
_LONGEST_MESSAGE = 200
_SAFE_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")

Schema = dict[str, Any]
Errors = Mapping[tuple[str, ...], Sequence[str]]


class Sheet:
    """`shown` names the fields whose own choices may be told."""

    def __init__(
        self,
        declaration: Declaration,
        fields: Mapping[str, Field],
        path: Collection[str],
        shown: Collection[str] = (),
    ) -> None:
        self.declaration = declaration
        self.fields = fields
        self.offered = declaration.offered(fields, path)
        # For each field, the version of it that its choices are read from.
        self._sources: dict[Field, Field] = {}
        for name, field in fields.items():
            self._note_source(field, field if name in shown else declaration.declared.get(name))
        self.options = functools.cache(self._options)

    def _note_source(self, field: Field, source: Field | None) -> None:
        if source is None:
            return
        self._sources[field] = source
        for name, member in field.members.items():
            self._note_source(member, source.members.get(name))
        for part, its_source in zip(field.parts, source.parts, strict=False):
            self._note_source(part, its_source)
        if field.item:
            self._note_source(field.item, source.item)

    def _options(self, field: Field) -> Sequence[Option] | None:
        """One more than `MOST_OPTIONS` means that there are too many to list."""
        source = self._sources.get(field) if field.is_choice else None
        # The first may be the blank.
        options = source.options(0, MOST_OPTIONS + 2) if source else None
        if options is None:
            return None
        return [(value, _brief(label, _LONGEST_LABEL)) for value, label in options if value]

    def listed(self, field: Field) -> Sequence[Option] | None:
        options = self.options(field)
        return None if options is None or len(options) > MOST_OPTIONS else options

    def schema(self) -> Schema:
        return self._object(self.offered)

    def _object(self, fields: Mapping[str, Field]) -> Schema:
        return {
            "type": "object",
            "properties": {name: self._described(field) for name, field in fields.items()},
            "required": [name for name, field in fields.items() if is_needed(field)],
        }

    def _described(self, field: Field) -> Schema:
        node = self.node(field)
        label = _brief(field.label, _LONGEST_MESSAGE).rstrip(":")
        texts = [
            "" if _letters(label) == _letters(field.name) else label,
            _brief(Markup(field.help).striptags(), 2 * _LONGEST_MESSAGE),
            node.pop("description", ""),
        ]
        if field.kind not in ("string", "boolean") and _can_be_emptied(field):
            texts.append("null empties it")
        description = ""
        for text in filter(None, texts):
            joint = " " if description.endswith((".", "?", "!")) else ". "
            description = f"{description}{joint}{text}" if description else text
        return {**node, "description": description} if description else node

    def node(self, field: Field) -> Schema:
        """A field's type and bounds."""
        if field.is_choice:
            return self._choice(field)
        if field.kind == "object":
            return self._object(offered_members(field))
        if field.parts:
            count, items = len(field.parts), [self.node(part) for part in field.parts]
            return {"type": "array", "prefixItems": items, "minItems": count, "maxItems": count}
        if field.item:
            return {"type": "array", "items": self.node(field.item), **field.limits}
        if field.kind == "json":
            return {"type": "string", "contentMediaType": "application/json", "description": "JSON"}
        if field.kind in TEMPORAL:
            return {"type": "string", "format": field.kind}
        return {"type": field.kind, **field.limits}

    def _choice(self, field: Field) -> Schema:
        options = self.options(field)
        values = [value for value, _ in options or ()]
        numbered = all(map(_SAFE_INTEGER.fullmatch, values)) if values else field.kind == "integer"
        item: Schema = {"type": "integer" if numbered else "string"}
        if options is None:
            note = ""
        elif not options:
            note = "No choices are available"
        elif len(options) > MOST_OPTIONS:
            note = f"Too many to list, such as {_labelled(options[:1])}"
        elif numbered:
            note = _labelled(options)
        else:
            item["enum"] = values
            note = _labelled([it for it in options if _letters(it[0]) != _letters(it[1])])
        node = {"type": "array", "items": item} if field.multiple else item
        return {**node, "description": note} if note else node

    def error_for(self, errors: Errors, posted: Pairs) -> CallError:
        """Faults only in fields that the agent can't set are a refusal."""
        names = {field.name: name for name, field in self.offered.items()}
        problems: dict[str, str] = {}
        texts = by_key(posted)
        for path, messages in errors.items():
            if path and path[0] in names:
                field = self.offered[names[path[0]]]
                hint = self._hint(field, messages, texts.get(field.key, ()))
                problems[".".join((names[path[0]], *path[1:]))] = hint
        others = {path: it for path, it in errors.items() if not path or path[0] not in names}
        if not problems and () not in others:
            return refusal_for(others)
        return InvalidInput({**problems, WHOLE_INPUT: _summary(others)} if others else problems)

    def _hint(self, field: Field, messages: Sequence[str], texts: Sequence[str]) -> str:
        message = _brief(" ".join(messages), _LONGEST_MESSAGE)
        options = self.listed(field)
        if options is None:
            return message
        values = [value for value, _ in options]
        wrong = [text for text in texts if text not in values]
        if texts and not wrong:
            return message
        named = [_labelled([option]) if option[0].isdecimal() else option[0] for option in options]
        # Among the visitor's own choices, a near miss is another record, such as the next slot.
        typo = wrong[0] if wrong and values == self._spelled_out(field) else None
        return f"{message} ({choice_hint(typo, named)})"

    def _spelled_out(self, field: Field) -> list[str]:
        """The values that the form's class lists for a field."""
        declared = self.declaration.declared.get(field.name)
        options = declared.options(0, MOST_OPTIONS + 2) if declared and declared.is_choice else None
        return [value for value, _ in options or () if value]


def refusal_for(errors: Errors, code: str = "refused") -> CallError:
    return CallError(f"This tool can't set what the site asks for. {_summary(errors)}", code=code)


def offered_members(field: Field) -> dict[str, Field]:
    return {name: member for name, member in field.members.items() if member.role is Role.INPUT}


def is_needed(field: Field) -> bool:
    return field.required and not field.has_value()


def _can_be_emptied(field: Field) -> bool:
    is_scalar = not (field.multiple or field.kind in ("array", "object"))
    return is_scalar and not field.required and field.has_value()


def _summary(errors: Errors) -> str:
    lines = (
        f"{'.'.join(path)}: {' '.join(messages)}" if path else " ".join(messages)
        for path, messages in errors.items()
    )
    return " ".join(_brief(line, _LONGEST_MESSAGE) for line in lines)


def _labelled(options: Sequence[Option]) -> str:
    texts = (value if value == label else f"{value}={label}" for value, label in options)
    return listing(texts, None)


def _letters(text: str) -> str:
    return re.sub(r"[\s_-]", "", text).casefold()


def _brief(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[:most]}…"
