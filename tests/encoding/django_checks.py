"""Querysets against a real database. Run as a script, in a process of its own."""

import django
import pytest
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.models import Count
from django.test.utils import CaptureQueriesContext
from django.utils.functional import SimpleLazyObject
from pydantic import BaseModel

from tests.encoding.agent import everything, sent
from webmcp_surface.encoding import encode_state, encode_whole, output_filter
from webmcp_surface.errors import DeclarationError

settings.configure(
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
)
django.setup()
call_command("migrate", verbosity=0)
users = apps.get_model("auth.User").objects
users.bulk_create(users.model(username=f"user{n}", password="hunter2") for n in range(2000))
first = users.first()
first.groups.create(name="buyers")


class Group(BaseModel):
    name: str


class Name(BaseModel):
    username: str


class Member(Name):
    groups: list[Group]


class Directory(BaseModel):
    total: int
    users: list[Name]


def statements(work):
    with CaptureQueriesContext(connection) as captured:
        work()
    return ["COUNT" if "COUNT" in q["sql"] else q["sql"].split()[-2] for q in captured]


def names():
    return users.values("id", "username")


assert statements(lambda: sent(names(), origin="o")) == ["LIMIT", "COUNT"]
assert statements(lambda: sent(names().filter(id__lt=9))) == ["LIMIT"]
assert statements(lambda: encode_state({"users": names()}, 1000, origin="o")) == ["LIMIT", "COUNT"]
assert statements(lambda: sent(output_filter(list[Name])(users.all()))) == ["LIMIT", "COUNT"]
directory = output_filter(Directory)
assert statements(lambda: sent(directory({"total": 1, "users": users.all()}))) == ["LIMIT", "COUNT"]

assert everything(names, 1000) == list(names().order_by("pk"))
ids = users.order_by("id").values_list("id", flat=True)
assert everything(lambda: ids[:300], 100) == list(range(1, 301))
assert sent(users.values("is_staff").annotate(n=Count("id"))) == [{"is_staff": False, "n": 2000}]
assert encode_whole(names()).count(b"username") == 2000

member = {"username": "user0", "groups": [{"name": "buyers"}]}
assert sent(output_filter(Member)(SimpleLazyObject(users.first))) == member
assert sent(output_filter(list[Member])(users.prefetch_related("groups")))[0] == member
assert sent(output_filter(list[Group])(first.groups)) == member["groups"]

for unsafe in (first, SimpleLazyObject(users.first), users.all(), users.none(), first.groups):
    with pytest.raises(DeclarationError, match=r"at result\.who\. .* Pydantic model"):
        sent({"who": unsafe})
