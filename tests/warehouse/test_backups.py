import shutil

import pytest

from agents.conformance import capture_all, install, load_cases


@pytest.mark.parametrize("agent", load_cases())
def test_an_older_backup_between_two_syncs_doubles_nothing(sandbox, agent):
    fixture = "claude-subagent" if agent == "claude" else next(iter(load_cases()[agent].PLANTED))
    new, older, copy = (sandbox.folder / name for name in ("new", "older", "copy"))
    install(fixture, new)
    install(fixture, older, 0.3)
    shutil.copytree(new, copy, copy_function=shutil.copyfile)
    for home in (new, older, copy):
        capture_all(agent, home)
    for log in sandbox.logs():
        lines = log.read_bytes().splitlines()
        assert len(lines) == len(set(lines)) > 1
