from typing import Any

from django.core.management.base import BaseCommand

from webmcp_surface.integrations.django.surfaces import surface_for
from webmcp_surface.listing import listing


class Command(BaseCommand):
    help = "List each WebMCP action with its route, hints and token cost."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(listing(surface_for(None)))
