"""A secret in any text of any agent's transcript, titles included, reaches no file of ours."""

import json
from functools import partial
from random import Random

import pytest

from agentlog_query.warehouse import Warehouse
from agents.case_opencode import databases
from agents.conformance import capture_all, install, load_cases
from hard_input.mutations import damage_files, with_text_added
from redaction.made_up import fill

FIXTURES = [
    name for case in load_cases().values() for name in case.TRUTHS if "compressed" not in name
]
SECRET, IN_A_NAME = (fill("ghp_{a36}", Random(seed))[0] for seed in (1, 2))


def plant(home, random):
    change = partial(with_text_added, addition=SECRET, random=random, to_names=IN_A_NAME)
    damage_files(home, change)
    for path in home.rglob("workspace.yaml"):
        path.write_text(f"name: {json.dumps('named ' + SECRET)}\nuser_named: true\n")
    for db in databases(home):
        db.create_function("planted", 1, change)
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        for table in sorted(tables & {"message", "part", "session_message"}):
            db.execute(f"UPDATE {table} SET data = planted(data)")
        for table in tables & {"session", "session_v2"}:
            db.execute(f"UPDATE {table} SET title = title || ' ' || ?", [SECRET])


@pytest.mark.parametrize("keeps_results", [False, "failures", True])
@pytest.mark.parametrize("fixture", FIXTURES)
def test_no_file_holds_the_secret(sandbox, fixture, keeps_results):
    install(fixture, sandbox.home)
    plant(sandbox.home, Random(fixture))
    sandbox.configure(log_tool_results=keeps_results)
    for final in (False, True):
        capture_all(fixture.partition("-")[0], final=final)
        assert sandbox.files_holding(SECRET[4:20]) == []
    with Warehouse() as warehouse:
        warehouse.refresh()
    assert sandbox.files_holding("[REDACTED:")
    assert sandbox.files_holding(SECRET[4:20]) + sandbox.files_holding(SECRET[4:20].lower()) == []
    # To go on, a capture must remember the session's true folder, branch and model.
    assert {path.parent.name for path in sandbox.files_holding(IN_A_NAME[4:20])} <= {"cursors"}
