from django.apps import AppConfig
from django.core import checks

from webmcp_surface.integrations.django.checks import check_middleware, check_surface


class WebMCPConfig(AppConfig):
    name = "webmcp_surface.integrations.django"
    label = "webmcp"
    verbose_name = "WebMCP"

    def ready(self) -> None:
        checks.register(check_middleware, "webmcp")
        checks.register(check_surface, "webmcp", checks.Tags.urls)
