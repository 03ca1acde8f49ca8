import json

import pytest
import toktok
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.encoding.agent import Reader, everything, raw, read, sent
from webmcp_surface.encoding import count_tokens, encode_reply, encode_state, encode_whole
from webmcp_surface.errors import InvalidInput

TRICKY = [
    *("", " ", "null", "true", "12", "-1.5e3", "007", 'say "hi"', "a,b", "a\nb", "\r", "\\", "\0"),
    *("+3 more", "+more", "… +3 more (more=123456789)", "+\\3 more", "(more=1)", "(\\more=1)"),
    *(
        "columns",
        "rows",
        "\\columns",
        "...",
        "id",
        "札幌",
        "مرحبا",
        "नमस्ते",
        "👩‍👩‍👧",
        "🇯🇵",
        "e\u0301",
    ),
]
words = st.sampled_from(TRICKY) | st.text(max_size=6)
prose = st.builds(
    lambda some, n: " ".join(some * n), st.lists(words, max_size=5), st.integers(1, 40)
)
scalars = (
    st.none()
    | st.booleans()
    | st.integers(-(2**53) + 1, 2**53 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | words
)
keys = words.filter(lambda key: key != "id")
records = st.lists(words, min_size=1, max_size=5, unique=True).flatmap(
    lambda names: st.lists(st.fixed_dictionaries(dict.fromkeys(names, scalars)), max_size=8)
)
data = st.recursive(
    scalars | prose | records,
    lambda inner: (
        st.lists(inner, max_size=5)
        | st.dictionaries(keys, inner, max_size=6)
        | st.builds(lambda some, n: some * n, st.lists(inner, max_size=2), st.integers(2, 6))
        | st.builds(lambda v, n: {f"k{i}": v for i in range(n)}, scalars, st.integers(10, 300))
    ),
    max_leaves=10,
)
budgets = st.sampled_from([84, 100]) | st.integers(100, 600)


def lazily(value):
    if isinstance(value, dict):
        return {key: lazily(item) for key, item in value.items()}
    return (lazily(item) for item in value) if isinstance(value, list) else value


@settings(max_examples=200)
@given(data, budgets, st.sampled_from([lambda value: value, lazily]))
def test_following_markers_returns_each_item_once(value, budget, dress):
    assert everything(lambda: dress(value), budget) == value


@settings(max_examples=40)
@given(data, st.integers(300, 900))
def test_a_custom_counter_is_the_one_that_is_obeyed(value, budget):
    assert everything(lambda: value, budget, len) == value


@settings(max_examples=60)
@given(st.dictionaries(keys, data, max_size=4), st.integers(40, 200), st.sets(st.integers(0, 3)))
def test_changed_state_is_complete_after_its_markers(slices, room, unchanged):
    def ask(position=None, budget=200, **options):
        return encode_state(lazily(slices), budget, origin="page", position=position, **options)

    known = {k: d for at, (k, d) in enumerate(ask().digests.items()) if at in unchanged}
    changes = ask(budget=room, known=known, digest_budget=200)
    read(changes, room)
    reader = Reader(ask, 200)
    state = reader.complete(reader.take(changes).get("state", {}))
    assert state == {key: value for key, value in slices.items() if key not in known}


@settings(max_examples=60)
@given(data, prose, st.dictionaries(words, prose, max_size=9), budgets)
def test_every_part_of_a_reply_shares_one_budget(value, text, problems, budget):
    messages = [{"level": "info", "text": text}] * 3
    success = {"result": value, "url": "/" + text, "messages": messages}
    assert read(encode_reply(success, budget, origin="o"), budget).keys() == success.keys()
    fixed = {"isError": True, "error": "invalid_input", "retry": "Nothing ran. Call again."}
    error = encode_reply({**fixed, "message": text, "problems": problems}, budget)
    assert error.fits(budget)
    assert fixed.items() <= json.loads(error.json).items()


@settings(max_examples=200)
@given(records)
def test_a_table_decodes_to_its_records(rows):
    decoded = sent(rows * 3, 100_000)
    assert decoded == rows * 3
    for got, row in zip(decoded, rows, strict=False):
        assert all(isinstance(got[key], bool) == isinstance(row[key], bool) for key in row)


@settings(max_examples=60)
@given(data)
def test_what_fits_is_sent_whole(value):
    whole = encode_reply({"result": value}, 10**6)
    exact = max(count_tokens(whole.json.decode()), 100)
    assert raw(value, exact, origin="o") == json.loads(whole.json)["result"]
    assert json.loads(encode_whole(value)) == value


@pytest.mark.parametrize("budget", [100, 101, 130, 177, 250, 1000, 8000])
@pytest.mark.parametrize(
    "row", [int, "item {}".format, "札幌{}".format, lambda n: {"id": n, "name": "Aero", "ok": True}]
)
def test_small_rows_fill_the_budget(budget, row):
    encoded = encode_reply({"result": list(map(row, range(9000)))}, budget, origin="o")
    assert 0.9 * budget <= encoded.tokens <= budget


@settings(max_examples=150)
@given(
    st.text() | st.from_regex(r"[0-9a-f]{0,2}:([0-9]{1,2}\.){0,3}[0-9]{1,13}:0{12}", fullmatch=True)
)
def test_invented_positions_are_refused(position):
    value = {"rows": [{"id": 1, "text": "some words " * 99}] * 30, "endless": iter(int, 1)}
    with pytest.raises(InvalidInput):
        encode_state(value, 100, origin="o", position=position)


@given(st.lists(prose, max_size=3).map("".join))
def test_counts_agree_with_another_tokenizer(text):
    text += "<|endoftext|>"
    assert [count_tokens(text)] == list(toktok.batch_count([text], "o200k_base"))
