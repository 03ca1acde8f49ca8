"""What the frameworks' kits share."""

import functools
import inspect

from tests.behaviour.apps.site import with_signature


class Kit:
    flashes = "{% for text in flashes() %}<p>{{ text }}</p>{% endfor %}"

    def tag(self, *boundaries, **options):
        arguments = [*map(repr, boundaries), *(f"{key}={it!r}" for key, it in options.items())]
        return "{{ agent_surface(" + ", ".join(arguments) + ") }}"

    def layout(self, source):
        return f"<!doctype html><html><body><h1>{{{{ heading }}}}</h1>{source}</body></html>"

    def view(self, function):
        return with_signature(function, list, function)

    def provider(self, function):
        return with_signature(function, list, function)

    def guard(self, view, is_signed_in):
        """A login decorator as people write them, for sync and async views."""

        def admits(args, kwargs):
            # FastAPI passes the request by keyword.
            return is_signed_in(kwargs["request"]) if "request" in kwargs else is_signed_in(*args)

        def sync_guard(*args, **kwargs):
            return view(*args, **kwargs) if admits(args, kwargs) else self.redirect("/login")

        async def async_guard(*args, **kwargs):
            return await view(*args, **kwargs) if admits(args, kwargs) else self.redirect("/login")

        guard = async_guard if inspect.iscoroutinefunction(view) else sync_guard
        return functools.wraps(view)(guard)
