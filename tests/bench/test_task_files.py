"""Task files as people save them: the same task, or a message that names the cause."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.bench.site import SCRIPT, TASK
from webmcp_surface.bench.errors import SetupError
from webmcp_surface.bench.running.tasks import read_task

FULL = {**TASK, "prompt": "Buy the café's keyboard.", "script": SCRIPT}
CLEAN = json.dumps(FULL, indent=2, ensure_ascii=False)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tasks") / "task.json"

    def read_content(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_task(path)

    return read_content


def changed(**members):
    return json.dumps({**FULL, **members})


def test_the_four_keys_of_an_agentperf_task_are_enough(read):
    task = {"id": "a", "prompt": "Do — it", "successPattern": r"A-[A-Z]{5} \$9\.99", "maxTurns": 24}
    assert read(json.dumps(task)).as_json() == task


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        changed(maxTurns="8", url=None, id=" keyboard "),
    ],
    ids=["mark", "utf-16", "crlf", "typed"],
)
def test_another_way_to_save_gives_the_same_task(read, content):
    assert read(content) == read(CLEAN)


REFUSED = {
    "line 3: not UTF-8": CLEAN.encode("cp1252"),
    "is empty": "",
    "no comments": "// mine\n" + CLEAN,
    "code fence": f"```json\n{CLEAN}\n```",
    "trailing comma": CLEAN[:-1] + ",}",
    "backslash twice": CLEAN.replace("Ordered Cheap", r"\d"),
    "backspace": CLEAN.replace("Ordered Cheap", r"\bOrdered"),
    "'id' appears twice": CLEAN[:-1] + ', "id": "other"}',
    "must be a JSON object": f"[{CLEAN}]",
    "Did you mean 'check'": changed(chek={}),
    "maxTurns: Input should be greater": changed(maxTurns=0),
    "maxTurns: must be a number": changed(maxTurns=True),
    "webmcp-bench-task/1": changed(format="webmcp-bench-task/2"),
    "as its last step": changed(script={"dom": SCRIPT["dom"][:1]}),
    "must see the outcome": changed(script={"dom": [{"call": "task_complete"}]}),
    "Did you mean 'after'": CLEAN.replace('"$ref"', '"aftr": "x", "$ref"'),
    "limit of 1,048,576 bytes": changed(prompt="x" * 2**20),
    "limit of 64 levels": "[" * 100_000,
    "nested deeper": "[" * 65 + "]" * 65,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(read, cause):
    with pytest.raises(SetupError, match=r"task\.json") as refusal:
        read(REFUSED[cause])
    assert cause in str(refusal.value)


KEYS = st.sampled_from([*FULL, "url", "dom", "call", "input", "seen", "$ref", "$path", "nth"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)
SPLICED = st.builds(
    lambda at, cut, junk: CLEAN.encode()[:at] + junk + CLEAN.encode()[at + cut :],
    st.integers(0, len(CLEAN)),
    st.integers(0, 4),
    st.binary(max_size=3),
)
RESHAPED = st.dictionaries(KEYS, VALUES, max_size=2).map(lambda members: changed(**members))
STEPPED = VALUES.map(
    lambda value: changed(script={"dom": [{"call": "a", "input": {"b": value}}, *SCRIPT["dom"]]})
)


@given(SPLICED | RESHAPED | STEPPED)
def test_a_damaged_file_is_refused_or_gives_a_task_that_saves_again(read, content):
    try:
        task = read(content)
    except SetupError:
        return
    assert read(json.dumps(task.as_json())) == task
