import subprocess
import sys
from typing import Any

import pytest
from pydantic import BaseModel, create_model
from sqlalchemy import ForeignKey, create_engine, select
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    MappedAsDataclass,
    Session,
    mapped_column,
    relationship,
)

from tests.encoding.agent import everything, sent
from webmcp_surface.encoding import output_filter
from webmcp_surface.errors import DeclarationError


class Base(MappedAsDataclass, DeclarativeBase):
    pass


class Note(Base):
    __tablename__ = "note"
    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("user.id"), init=False)


class User(Base):
    __tablename__ = "user"
    id: Mapped[int] = mapped_column(primary_key=True)
    password: Mapped[str]
    notes: Mapped[list[Note]] = relationship()


class NoteOut(BaseModel):
    id: int


class UserOut(BaseModel):
    id: int
    notes: list[NoteOut]


@pytest.fixture(scope="module")
def session():
    engine = create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with Session(engine) as opened:
        opened.add_all(User(n, "hunter2", [Note(n)]) for n in range(200))
        yield opened
    engine.dispose()


def test_sqlalchemy_results_and_queries_are_rows(session):
    expected = [{"id": n} for n in range(200)]
    assert everything(lambda: session.execute(select(User.id)), 200) == expected
    assert everything(lambda: session.execute(select(User.id)).mappings(), 200) == expected
    assert everything(lambda: session.query(User.id), 200) == expected


def test_a_sqlalchemy_object_needs_a_filter_even_as_a_dataclass(session):
    with pytest.raises(DeclarationError, match=r"User at result\[0\]"):
        sent(session.scalars(select(User)))
    users = output_filter(list[UserOut])(session.scalars(select(User)))
    assert sent(users)[1] == {"id": 1, "notes": [{"id": 1}]}


def test_an_orm_object_cannot_hide_in_an_untyped_field(session):
    inner = create_model("Inner", found=(list[dict[str, Any]], ...))
    outer = create_model("Outer", inner=(inner, ...))
    with pytest.raises(DeclarationError, match=r"User at result\.inner\.found\[0\]\.user"):
        sent(outer(inner={"found": [{"user": session.get(User, 1)}]}))


def test_django_querysets():
    # Django's settings are global, and other tests have their own.
    subprocess.run([sys.executable, "-Werror", "-m", "tests.encoding.django_checks"], check=True)
