"""System checks, so that a mistake stops `runserver` and `manage.py check`."""

import warnings
from typing import Any

from django.conf import settings
from django.core import checks

from webmcp_surface.errors import DeclarationError, DeclarationWarning
from webmcp_surface.integrations.django.surfaces import surface_for

_MIDDLEWARE = "webmcp_surface.integrations.django.WebMCPMiddleware"


def check_middleware(**_: Any) -> list[checks.CheckMessage]:
    ours = [path for path in settings.MIDDLEWARE if path.endswith(".WebMCPMiddleware")]
    hint = f"Put {_MIDDLEWARE!r} last in MIDDLEWARE."
    if not ours:
        return [checks.Error("WebMCPMiddleware is missing.", hint, id="webmcp.E001")]
    later = settings.MIDDLEWARE[settings.MIDDLEWARE.index(ours[0]) + 1 :]
    if later:
        message = f"WebMCPMiddleware comes before {', '.join(later)}, whose work it can't see."
        return [checks.Warning(message, hint, id="webmcp.W001")]
    return []


def check_surface(**_: Any) -> list[checks.CheckMessage]:
    if not getattr(settings, "ROOT_URLCONF", None):
        return []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DeclarationWarning)
        try:
            surface_for(None).check()
        except DeclarationError as error:
            return [checks.Error(str(error), id="webmcp.E002")]
    return [
        checks.Warning(str(warning.message), id="webmcp.W002")
        for warning in caught
        if warning.category is DeclarationWarning
    ]
