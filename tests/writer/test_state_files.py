"""Our own JSON files load as the release wrote them, and any other content is called damaged."""

import json
import subprocess
import sys

import pytest

from agentlog_writer.home.files import DamagedStateError, load_state
from agentlog_writer.home.moves import Move
from agentlog_writer.home.removals import Removal
from agentlog_writer.home.repositories import Repository

OLDEST_ENTRY = {"root": "/caf\udce9", "periods": [[1, 2], [3, None]], "config": {}, "key": "k"}
ENTRY = {**OLDEST_ENTRY, "marks": [["token", True, 1, 2, 3]], "since": 0, "is_displaced": False}


@pytest.fixture
def saved(tmp_path):
    def save(value):
        (tmp_path / "state.json").write_text(json.dumps(value))
        return tmp_path / "state.json"

    return save


@pytest.mark.parametrize("fields", [OLDEST_ENTRY, ENTRY])
def test_a_released_repository_entry_loads(saved, fields):
    entry = load_state(saved(fields), Repository)
    assert (entry.root, entry.is_started, entry.first_stop) == (fields["root"], True, 0)
    assert [mark.token for mark in entry.marks] == [row[0] for row in fields.get("marks", ())]


@pytest.mark.parametrize(
    ("shape", "value"),
    [
        (Repository, None),
        (Repository, {**ENTRY, "root": 5}),
        (Repository, {**ENTRY, "since": True}),
        (Repository, {**ENTRY, "config": []}),
        (Repository, {**ENTRY, "periods": [[1]]}),
        (Repository, {**ENTRY, "periods": [[1, "2"]]}),
        (Repository, {**ENTRY, "frist_stop": 1}),
        (Removal, {"session_id": "a:b", "removed_at": 1}),
        (list[Move], {}),
        (list[Move], [["key", "/a", "/b", "now"]]),
        (dict[str, list[str]], {"hash": [1]}),
    ],
)
def test_any_other_shape_is_damage(saved, shape, value):
    with pytest.raises(DamagedStateError, match=r"state\.json is damaged; restore or delete it$"):
        load_state(saved(value), shape)


@pytest.mark.parametrize(
    ("shape", "value"),
    [
        ("Repository", ENTRY),
        ("list[Move]", [["key", "/a", "/b", 1]]),
        ("Removal", {"session_id": "a:b", "removed_at": 1, "through": None}),
    ],
)
def test_what_a_waiting_hook_reads_does_not_import_msgspec(saved, shape, value):
    program = f"""
import sys
from agentlog_writer.home.files import load_state
from agentlog_writer.home.moves import Move
from agentlog_writer.home.removals import Removal
from agentlog_writer.home.repositories import Repository
assert load_state(sys.argv[1], {shape}) and "msgspec" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, saved(value)], check=True)
