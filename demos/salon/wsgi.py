"""Run `python -m demos.salon.manage migrate` once, then serve `demos.salon.wsgi:application`."""

import os

from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "demos.salon.settings"
application = get_wsgi_application()
