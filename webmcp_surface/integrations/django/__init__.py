"""Django: add this package to `INSTALLED_APPS`, and `WebMCPMiddleware` last to `MIDDLEWARE`."""

from webmcp_surface.integrations.django.middleware import WebMCPMiddleware

__all__ = ["WebMCPMiddleware"]
