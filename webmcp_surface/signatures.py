"""What a view's or a provider's signature asks for, and who supplies each part."""

import functools
import inspect
import re
import typing
from collections.abc import Callable
from types import SimpleNamespace
from typing import Annotated, Any

from webmcp_surface.inputs import Parameter
from webmcp_surface.reply import Reply
from webmcp_surface.sites import Site

EMPTY = inspect.Parameter.empty
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_FRAMEWORK_MODULES = ("django.http", "django.core.handlers", "starlette.", "fastapi.", "werkzeug.")
_UNFILTERED = re.compile(
    r"\b(?:\w+\.)*(?:(?:Streaming)?HttpResponse\w*|QuerySet(?:\[.*\])?"
    r"|(?:Json|JSON|HTML|Template|Streaming|File|Redirect|PlainText)?Response(?:ReturnValue)?)(?!\w)"
)
_FASTAPI_SUPPLIES = {"Depends", "Security", "Header", "Cookie"}


def is_async(function: object) -> bool:
    # On Python 3.11, asgiref marks a plain function that returns a coroutine with this attribute.
    return inspect.iscoroutinefunction(function) or hasattr(function, "_is_coroutine")


class Signature:
    """Unless `lenient`, raises NameError while an argument's type is not defined yet."""

    def __init__(self, function: Callable[..., Any], site: Site, *, lenient: bool = False) -> None:
        self._lenient = lenient
        signature = inspect.signature(function)
        self._globals = getattr(inspect.unwrap(function), "__globals__", {})
        self._site = site
        self.inputs: list[Parameter] = []
        self.unannotated: list[inspect.Parameter] = []
        self.names: list[str] = []
        self.request: str | None = None
        kinds = {parameter.kind for parameter in signature.parameters.values()}
        self.takes_any_keyword = inspect.Parameter.VAR_KEYWORD in kinds
        for parameter in signature.parameters.values():
            if parameter.kind not in _VARIADIC:
                self.names.append(parameter.name)
                self._sort(parameter)
        self._return_annotation = signature.return_annotation

    @functools.cached_property
    def returns(self) -> Any:
        """Raises NameError if it is not defined: it may be a model that keeps fields back."""
        annotation = self._return_annotation
        try:
            return self._resolve(annotation)
        except NameError:
            if not isinstance(annotation, str):
                raise
            # These are often imported only for type checking, and filter nothing.
            return self._resolve(
                _UNFILTERED.sub("_Reply", annotation), **vars(typing), _Reply=Reply
            )

    def _sort(self, parameter: inspect.Parameter) -> None:
        name, annotation = parameter.name, parameter.annotation
        named_request = name.strip("_") in ("request", "req", "")
        try:
            annotation = self._resolve(annotation)
        except NameError:
            if not (named_request or self._lenient):
                raise
            annotation = EMPTY
        if _is_framework_class(annotation, "Request", "HTTPConnection") or (
            named_request and annotation in (EMPTY, Any, object)
        ):
            self.request = name
        elif name in ("self", "cls") or _fastapi_supplies(annotation, parameter.default):
            return
        elif annotation is EMPTY:
            self.unannotated.append(parameter)
        else:
            self.inputs.append(Parameter(name, annotation, parameter.default))

    def _resolve(self, annotation: Any, /, **fallbacks: Any) -> Any:
        holder = SimpleNamespace(__annotations__={"it": annotation})
        names = {**fallbacks, **self._globals} if fallbacks else self._globals
        hints = typing.get_type_hints(holder, names, self._site.local_names(), include_extras=True)
        return hints["it"]


def _is_framework_class(annotation: Any, *endings: str) -> bool:
    return any(
        base.__module__.startswith(_FRAMEWORK_MODULES) and base.__name__.endswith(endings)
        for base in getattr(typing.get_origin(annotation) or annotation, "__mro__", ())
    )


def _fastapi_supplies(annotation: Any, default: object) -> bool:
    annotation = getattr(annotation, "__value__", annotation)
    marks = typing.get_args(annotation)[1:] if typing.get_origin(annotation) is Annotated else ()
    return _is_framework_class(annotation, "Response", "BackgroundTasks", "SecurityScopes") or any(
        type(mark).__module__.startswith("fastapi.") and type(mark).__name__ in _FASTAPI_SUPPLIES
        for mark in (default, *marks)
    )
