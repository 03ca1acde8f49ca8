import itertools
import json
import subprocess
import sys
import tracemalloc

import pytest

from tests.encoding.agent import everything, products, raw, read, reader_of, sent
from webmcp_surface.encoding import (
    Marker,
    count_tokens,
    decode_tables,
    encode_reply,
    encode_state,
    encode_whole,
    find_cursors,
)
from webmcp_surface.errors import InvalidInput

PROSE = "The quick brown fox jumps over the lazy dog. " * 1200


def test_reference_rows_stay_small_even_when_indented():
    rows = products(72)
    encoded = encode_reply({"result": {"matched": 72, "products": rows}}, 1400)
    reply = read(encoded, 1400)
    assert decode_tables(reply)["result"]["products"] == rows
    assert count_tokens(json.dumps(reply, indent=2)) <= 1550


def test_cells_keep_null_empty_and_number_like_text_apart():
    rows = [{"id": 1, "value": value} for value in (None, "", "12", 12, "true", True, "a,b")]
    lines = ["1,", '1,""', '1,"12"', "1,12", '1,"true"', "1,true", '1,"a,b"']
    assert raw(rows) == {"columns": "id,value", "rows": lines}


@pytest.mark.parametrize(
    "rows", [[{"a": 1}, {"a": 2}], [*products(5), {"id": 6}], [{"id": 1, "tags": ["a"]}] * 5]
)
def test_records_stay_records_where_a_table_is_longer_or_lossy(rows):
    assert raw(rows) == rows


def test_a_cut_list_says_what_is_missing_and_how_to_get_it():
    *rows, cut = sent(products(300), 200, origin="GET /")
    assert rows == products(300)[: len(rows)]
    assert cut == f"+{300 - len(rows)} more (more={cut.cursor})"
    assert count_tokens(cut.cursor) == 3


def test_without_an_origin_markers_have_no_cursor():
    *rows, cut = sent(products(5000))
    assert cut == f"+{5000 - len(rows)} more"


def test_one_huge_row_keeps_its_identifiers_and_totals():
    row = {"body": PROSE, "id": "0b0e7a52-8d3c-4f6e-9a41-5c2d7e9f1b38", "total": 7}
    (got,) = sent([row], 200, origin="o")
    assert (got["id"], got["total"]) == (row["id"], 7)
    assert got["body"].missing == len(PROSE) - len(got["body"].kept) < len(PROSE) - 400


def test_a_total_outlives_many_long_fields_before_it():
    assert sent({**{f"part{n}": PROSE for n in range(40)}, "total": 40}, 100)["total"] == 40


def test_long_rows_are_shortened_so_that_several_show():
    *rows, _ = sent([{"id": n, "body": PROSE} for n in range(50)])
    assert [row["id"] for row in rows[:6]] == [0, 1, 2, 3, 4, 5]


def test_huge_slices_share_evenly_and_do_not_starve_a_small_one():
    slices = {"a": products(5000), "b": products(5000), "cart": {"items": [1, 2], "sum": 9.5}}
    state = decode_tables(read(encode_state(slices, 1000, origin="o"), 1000))["result"]
    assert state["cart"] == slices["cart"]
    assert abs(len(state["a"]) - len(state["b"])) <= 2 < len(state["a"])


@pytest.mark.parametrize("unit", ["ORD-2024-000123 ", "👩‍👩‍👧", "🇯🇵", "e\u0301\u0323", "👍🏽"])
def test_a_cut_splits_no_character_or_identifier(unit):
    for budget in range(100, 120):
        kept = sent(unit * 500, budget).kept
        assert kept
        assert kept.replace(unit.strip(), "").strip() == ""


def test_a_blob_comes_in_pieces():
    assert everything(lambda: "x7" * 3000, 400) == "x7" * 3000


def test_what_can_be_neither_cut_nor_fitted_is_marked():
    link = "https://example.com/" + "a1/" * 300
    got = sent({"link": link, "n": 1}, 100, origin="o")
    assert got == {"link": "… +920 more (too large)", "n": 1}
    assert read(encode_reply({"result": 1, "url": link}, 100), 100)["url"] == got["link"]
    assert everything(lambda: {link: 1, "z": PROSE[:300]}, 100) == {
        "+1 more (too large)": "...",
        "z": PROSE[:300],
    }


def test_a_url_outlives_the_result():
    url = "/search?" + "&".join(f"f{n}=on" for n in range(12))
    assert read(encode_reply({"result": PROSE, "url": url}, 100), 100)["url"] == url


def test_problems_are_cut_by_whole_entries():
    problems = {"long": PROSE, **{f"items.{n}.size": "one of S, M +9 more" for n in range(900)}}
    reply = {"isError": True, "error": "invalid_input", "problems": problems, "retry": "Fix these."}
    *kept, (cut, _) = read(encode_reply(reply, 100), 100)["problems"].items()
    assert len(kept) >= 3
    assert dict(kept).items() <= problems.items()
    assert cut == f"+{901 - len(kept)} more"


@pytest.mark.parametrize(
    "value",
    [
        ["a", "+3 more (more=123456789)"],
        {"+3 more": "..."},
        "Nice… +3 more (more=123456789)",
        {"columns": "a,b", "rows": ["1,2"]},
        [{"comment": "+3 more (more=123456789)"}] * 9,
    ],
)
def test_users_data_cannot_pass_for_a_marker_or_a_table(value):
    wire = raw(value)
    assert wire != value
    assert "+3 more" not in json.dumps(wire)
    assert decode_tables(wire) == decode_tables(decode_tables(wire)) == value
    assert find_cursors(wire) == find_cursors(decode_tables(wire)) == []


@pytest.mark.parametrize(
    "change", [lambda rows: rows.insert(0, {"id": 0}), list.pop, list.reverse, list.clear]
)
def test_a_cursor_is_stale_once_rows_have_shifted(change):
    rows = products(300)
    reader = reader_of(lambda: rows, 200)
    cursor = reader.page()[-1].cursor
    change(rows)
    with pytest.raises(InvalidInput) as caught:
        reader.page(cursor)
    assert "has changed" in caught.value.problems["more"]


def test_a_cursor_survives_a_change_that_moves_no_row():
    rows = products(300)
    reader = reader_of(lambda: rows, 200)
    *shown, cut = reader.page()
    for row in rows:
        row["price"] += 1
    assert reader.page(cut.cursor)[0] == rows[len(shown)]


def test_cursors_depend_on_the_request_and_on_nothing_else():
    first, again, other = (find_cursors(raw(products(300), origin=name)) for name in "aab")
    assert first == again != other


def test_an_endless_generator_is_read_only_as_far_as_needed():
    numbers = itertools.count()
    *rows, cut = sent(({"id": n, "name": "Aero Nova Mini"} for n in numbers), origin="o")
    assert cut == f"+more (more={cut.cursor})"
    assert next(numbers) < 2 * len(rows)


def test_a_position_cannot_make_an_iterator_run_far():
    numbers = itertools.count()
    with pytest.raises(InvalidInput):
        raw(numbers, origin="o", position=":0.999999999:000000000000")
    assert next(numbers) < 1000


@pytest.mark.parametrize("make", [lambda n: products(1) * n, lambda n: dict.fromkeys(range(n), 1)])
def test_memory_follows_the_budget_not_the_data(make):
    def peak(value):
        sent(value)
        tracemalloc.start()
        encode_reply({"result": value}, 1000, origin="o")
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(make(300_000)) < 1.2 * peak(make(1000))


def test_circular_and_deep_values_end_cleanly():
    circle = {"name": "a"}
    circle["self"] = [circle, circle]
    expected = {"name": "a", "self": ["… +more (circular)"] * 2}
    assert sent(circle) == json.loads(encode_whole(circle)) == expected
    deep = []
    for _ in range(5000):
        deep = [deep]
    assert "too deep" in json.dumps(everything(lambda: deep, 100))
    assert b"too deep" in encode_whole(deep)


def test_a_value_that_doubles_at_each_level_ends_quickly():
    value = ["leaf"]
    for _ in range(50):
        value = {"left": value, "right": value}
    assert find_cursors(raw(value, origin="o"))


def test_digests_follow_the_data_and_not_the_cut():
    def digests(rows, budget, **options):
        slices = {"rows": iter(rows), "n": 1}
        return encode_state(slices, budget, origin="o", digest_budget=500, **options).digests

    rows = products(900)
    before = digests(rows, 500)
    assert before == digests(rows, 40, known={}) == digests(rows, 5000)
    rows[20]["price"] += 1
    after = digests(rows, 40, known={})
    assert (after["n"], after["rows"] == before["rows"]) == (before["n"], False)


def test_only_changed_slices_are_attached():
    known = encode_state({"a": 1, "b": 2}, 100, origin="o").digests
    assert encode_state({"a": 1, "b": 2}, 40, origin="o", known=known).json == b"{}"
    assert encode_state({"a": 1, "b": 3}, 40, origin="o", known=known).json == b'{"state":{"b":3}}'


def test_a_custom_counter_is_asked_even_about_a_short_reply():
    encoded = encode_reply({"result": "one two " * 10}, 100, counter=lambda text: 2 * len(text))
    assert encoded.tokens <= 100
    assert isinstance(decode_tables(json.loads(encoded.json))["result"], Marker)


def test_a_short_reply_does_not_load_the_tokenizer():
    script = (
        "import sys; from webmcp_surface.encoding import encode_reply\n"
        "assert encode_reply({'result': {'total': 3}}, 100).tokens is None\n"
        "assert 'splintr' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
