"""Settings for a demo on loopback. The last block switches the agent surface on."""

import os
from pathlib import Path

from django.core.management.utils import get_random_secret_key

HERE = Path(__file__).parent
DATABASE_FILE = os.environ.get("SALON_DB") or HERE / "salon.sqlite3"

# `migrate` runs before any worker does, so they all read the key that it made.
KEY_FILE = Path(f"{DATABASE_FILE}.key")
if not KEY_FILE.exists():
    KEY_FILE.touch(mode=0o600)
    KEY_FILE.write_text(get_random_secret_key())
SECRET_KEY = KEY_FILE.read_text()

ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
ROOT_URLCONF = "demos.salon.urls"
INSTALLED_APPS = ["django.contrib.sessions", "demos.salon"]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATABASE_FILE,
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30},
    }
}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
}

if REDIS_URL := os.environ.get("DEMO_REDIS_URL"):
    CACHES = {
        "default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}
    }

if (HERE / "surface.py").exists():
    ROOT_URLCONF = "demos.salon.surface"
    INSTALLED_APPS += ["webmcp_surface.integrations.django"]
    MIDDLEWARE += ["webmcp_surface.integrations.django.WebMCPMiddleware"]
    WEBMCP = {"INJECT": ["book", "bookings"]}
