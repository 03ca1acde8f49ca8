"""What a view's or a provider's signature asks for, and who supplies each part."""

import inspect
import typing
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Annotated, Any

from webmcp_surface.exchange import Exchange
from webmcp_surface.inputs import Parameter

EMPTY = inspect.Parameter.empty
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_FRAMEWORK_MODULES = ("django.http", "django.core.handlers", "starlette.", "fastapi.", "werkzeug.")
_FASTAPI_SUPPLIES = {"Depends", "Security", "Header", "Cookie"}


def is_async(function: object) -> bool:
    # On Python 3.11, asgiref marks a plain function that returns a coroutine with this attribute.
    return inspect.iscoroutinefunction(function) or hasattr(function, "_is_coroutine")


class Signature:
    """Unless `lenient`, raises NameError while an argument's type is not defined yet."""

    def __init__(
        self, function: Callable[..., Any], local_names: Mapping[str, Any], *, lenient: bool = False
    ) -> None:
        self._lenient = lenient
        signature = inspect.signature(function)
        self._globals = getattr(inspect.unwrap(function), "__globals__", {})
        self._locals = dict(local_names)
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
        try:
            self.returns = self._resolve(signature.return_annotation)
        except NameError:
            # A response class imported only for type checking.
            self.returns = EMPTY

    def is_given_inputs(
        self, args: tuple[Any, ...], kwargs: Mapping[str, Any], exchange: Exchange
    ) -> bool:
        """Whether the app's own code is calling the view as a plain function."""
        given = {*self.names[: len(args)], *exchange.caller_keywords(kwargs)}
        return any(parameter.name in given for parameter in self.inputs)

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

    def _resolve(self, annotation: Any) -> Any:
        holder = SimpleNamespace(__annotations__={"it": annotation})
        hints = typing.get_type_hints(holder, self._globals, self._locals, include_extras=True)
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


class Site:
    """The module, or the one call of a function, in which something was declared."""

    def __init__(self) -> None:
        frame = inspect.currentframe()
        while frame and frame.f_globals.get("__name__", "").startswith("webmcp_surface."):
            frame = frame.f_back
        in_function = frame is not None and frame.f_locals is not frame.f_globals
        self.local_names = dict(frame.f_locals) if frame and in_function else {}
        # Holding the frame keeps its identity from passing to the next call of an app factory.
        self._scope = frame if frame is None or in_function else frame.f_globals

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Site) and self._scope is other._scope

    def __hash__(self) -> int:
        return id(self._scope)
