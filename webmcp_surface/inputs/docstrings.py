"""A docstring as a tool's description and its parameters' descriptions.

Google, Sphinx and NumPy sections are recognised by their headings. Any other text describes
the tool.
"""

import inspect
import re
from collections.abc import Iterator

_PARAMETERS = r"(?:Keyword |Other )?(?:Args|Arguments|Params|Parameters)"
_HEADING = rf"(?:(?P<parameters>{_PARAMETERS})|Returns?|Yields?|Raises|Warns)"
_GOOGLE_HEADING = re.compile(rf"{_HEADING}:\s*(?P<inline>.*)")
_GOOGLE_ENTRY = re.compile(r"\*{0,2}(?P<name>\w+)\s*(?:\(.*?\))?\s*:(?P<text>.*)")
_NUMPY_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}[ \t]*$", re.MULTILINE)
_SPHINX_FIELD = re.compile(r":\w+(?: [^:]*)?:(?:\s|$)")
_SPHINX_PARAMETER = re.compile(
    r":(?:param|parameter|arg|argument|key|keyword) (?:[^:]* )?(?P<name>\w+):(?P<text>.*)"
)


def split_docstring(doc: str | None) -> tuple[str, dict[str, str]]:
    """The description on one line, without its sections, and each parameter's description."""
    opening, *numpy_sections = _NUMPY_HEADING.split(_dedented(doc or ""))
    prose: list[str] = []
    parameters: dict[str, str] = {}
    for head, body in _blocks(opening):
        if heading := _GOOGLE_HEADING.fullmatch(head):
            if heading["parameters"]:
                entries = [(heading["inline"], body)] if heading["inline"] else _blocks(body)
                for line, rest in entries:
                    if entry := _GOOGLE_ENTRY.match(line):
                        parameters[entry["name"]] = _tidy(entry["text"], rest)
        elif field := _SPHINX_PARAMETER.match(head):
            parameters[field["name"]] = _tidy(field["text"], body)
        elif not _SPHINX_FIELD.match(head):
            prose += head, body
    for title, section in zip(numpy_sections[::2], numpy_sections[1::2], strict=True):
        if re.fullmatch(_PARAMETERS, title):
            for line, rest in _blocks(section):
                names = re.findall(r"\w+", line.partition(":")[0])
                parameters.update(dict.fromkeys(names, _tidy(rest)))
        elif not re.fullmatch(_HEADING, title):
            prose += f"{title}:", section
    return _tidy(*prose), {name: text for name, text in parameters.items() if text}


def _dedented(doc: str) -> str:
    # `cleandoc` would pull the entries of a heading on the first line out to the margin.
    first, _, rest = doc.partition("\n")
    return (
        doc.lstrip() if _GOOGLE_HEADING.fullmatch(first.strip()) and rest else inspect.cleandoc(doc)
    )


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Each outermost line, with the lines indented below it."""
    margin = min((len(indent) for indent in re.findall(r"^( *)\S", text, re.MULTILINE)), default=0)
    for block in re.split(rf"\n(?= {{{margin}}}\S)", text):
        head, _, body = block.partition("\n")
        yield head.strip(), body


def _tidy(*parts: str) -> str:
    return " ".join(" ".join(parts).split())
