"""The project's surface: one for each URLconf, and for each language where URLs are translated."""

import functools
from typing import Any

from django.conf import settings
from django.core.cache import caches
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.utils import translation

from webmcp_surface.integrations.django.routing import has_translated_urls, routes_of
from webmcp_surface.replay import (
    LIFETIME_SECONDS,
    MemoryStore,
    ReplayStore,
    SharedStore,
    open_store,
)
from webmcp_surface.settings import Settings
from webmcp_surface.surface import Surface

# These keep nothing that another worker could see, and the dummy keeps nothing at all.
_UNSHARED_CACHES = ("locmem.LocMemCache", "dummy.DummyCache")


class CacheStore(SharedStore):
    def __init__(self, alias: str) -> None:
        self._alias = alias

    def add(self, key: str, value: bytes) -> bool:
        return caches[self._alias].add(key, value, LIFETIME_SECONDS)

    def get(self, key: str) -> bytes | None:
        return caches[self._alias].get(key)  # type: ignore[no-any-return]

    def set(self, key: str, value: bytes) -> None:
        caches[self._alias].set(key, value, LIFETIME_SECONDS)


@functools.cache
def read_settings() -> Settings:
    return Settings.read(getattr(settings, "WEBMCP", {}), str.upper)


@functools.cache
def _store() -> ReplayStore:
    setting = read_settings().replay_store or "default"
    if not (isinstance(setting, str) and setting in settings.CACHES):
        return open_store(setting)
    unshared = str(settings.CACHES[setting]["BACKEND"]).endswith(_UNSHARED_CACHES)
    return MemoryStore() if unshared else CacheStore(setting)


_is_translated = functools.cache(has_translated_urls)


@functools.cache
def _surface(urlconf: str | None, _language: str | None) -> Surface:
    return Surface(
        read_settings,
        lambda: routes_of(urlconf),
        store=_store(),
        trusted_origins=settings.CSRF_TRUSTED_ORIGINS,
        is_debug=lambda: settings.DEBUG,
        has_csrf_check=lambda: True,
    )


def surface_for(urlconf: str | None) -> Surface:
    return _surface(urlconf, translation.get_language() if _is_translated(urlconf) else None)


@receiver(setting_changed)
def _forget(**_: Any) -> None:
    for cached in (read_settings, _store, _is_translated, _surface):
        cached.cache_clear()
