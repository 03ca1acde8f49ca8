import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import httpx2
import pytest
from playwright.sync_api import expect

from demos.serving import ROOT, serve_demo

BOOKING = {"service": "colour", "slot": "Thu 15:00", "name": "Test Guest", "email": "g@example.com"}
CONFIRMATION = "Confirmed: Colour on Thu 15:00 for Test Guest"
ONE_OFF = {"headers": {"Connection": "close"}, "timeout": 90}


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return str(tmp_path_factory.mktemp("salon") / "salon.sqlite3")


@pytest.fixture(scope="module")
def server(database):
    with serve_demo("salon", "--workers", "2", env={"SALON_DB": database}) as url:
        yield url


@pytest.fixture
def salon(server):
    httpx2.post(f"{server}/bench/reset", timeout=90).raise_for_status()
    return server


def bookings(salon):
    return httpx2.get(f"{salon}/bench/check").json()["bookings"]


def post_booking(salon, start=None):
    with httpx2.Client(base_url=salon, follow_redirects=True, **ONE_OFF) as guest:
        token = guest.get("/").cookies["csrftoken"]
        if start:
            start.wait(90)
        return guest.post("/", data={**BOOKING, "csrfmiddlewaretoken": token}).text


def test_an_agent_books_and_the_tab_shows_it(salon, tab):
    assert set(tab.open(salon).tools()) == {"book_appointment", "get_page_state"}
    assert "Thu 15:00" in tab.call("get_page_state")["result"]["free_times"]
    reply = tab.call("book_appointment", BOOKING)
    assert reply["state"]["my_bookings"][0]["slot"] == "Thu 15:00"
    expect(tab.page.get_by_text(CONFIRMATION)).to_be_visible()
    assert bookings(salon) == [BOOKING]


def test_an_agent_gets_the_forms_own_errors(salon, tab):
    tab.open(salon)
    assert list(tab.call("book_appointment", BOOKING, email="nowhere")["problems"]) == ["email"]
    post_booking(salon)
    assert list(tab.call("book_appointment", BOOKING, name="Late Guest")["problems"]) == ["slot"]
    assert bookings(salon) == [BOOKING]


def test_a_person_books_without_webmcp_or_javascript(salon, plain_browser):
    with plain_browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(salon)
        assert len(page.aria_snapshot(mode="ai")) == pytest.approx(1000, rel=0.1)
        page.get_by_label("Service").select_option("Colour")
        page.get_by_label("Time").select_option("Thu 15:00")
        page.get_by_label("Name").fill("Test Guest")
        page.get_by_label("Email").fill("g@example.com")
        page.get_by_role("button").click()
        expect(page.get_by_text(CONFIRMATION)).to_be_visible()
    assert bookings(salon) == [BOOKING]
    assert "Test Guest" not in httpx2.get(f"{salon}/bookings/").text


def test_fifty_guests_racing_across_workers_book_a_slot_once(salon):
    with ThreadPoolExecutor(50) as pool:
        pages = list(pool.map(post_booking, [salon] * 50, [Barrier(50)] * 50))
    assert sum(CONFIRMATION in page for page in pages) == 1
    assert sum("That time is not free" in page for page in pages) == 49
    assert bookings(salon) == [BOOKING]


def test_the_database_itself_refuses_a_second_booking(salon, database):
    post_booking(salon)
    columns = "slot_id, service, name, email"
    with (
        closing(sqlite3.connect(database)) as db,
        pytest.raises(sqlite3.IntegrityError, match="slot_id"),
    ):
        db.execute(f"INSERT INTO salon_booking ({columns}) SELECT {columns} FROM salon_booking")


def test_the_site_works_with_its_surface_deleted(salon, tmp_path):
    assert "webmcp" in httpx2.get(salon).text
    shutil.copytree(ROOT / "demos", tmp_path / "demos", ignore=shutil.ignore_patterns("*.sqlite3*"))
    (tmp_path / "demos/salon/surface.py").unlink()
    (tmp_path / "webmcp_surface.py").write_text("raise ImportError('the site still needs the SDK')")
    with serve_demo("salon", cwd=tmp_path) as plain:
        assert "webmcp" not in httpx2.get(plain).text
        assert CONFIRMATION in post_booking(plain)
