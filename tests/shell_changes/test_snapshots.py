"""Snapshots are private, hold little, leave the repository alone and do not last."""

import os
import stat
import time

import pytest

from agentlog_hooks.capture.open_sessions import catch_up
from agentlog_hooks.worktree.snapshots import list_snapshots, take_snapshot
from agentlog_writer.home import default_home
from agentlog_writer.home.removals import Removal


def stored(sandbox):
    return list((sandbox.agentlog_home / "snapshots").rglob("*"))


def test_nothing_in_the_git_folder_is_written_or_touched(sandbox, user, agent):
    def state():
        paths = (sandbox.repo / ".git").rglob("*")
        return {path: (path.stat().st_size, path.stat().st_ctime_ns) for path in paths}

    agent.prompt()
    user("git gc -q; echo mine >> b.txt; git add b.txt; touch src/c.txt")
    before = state()
    agent.turn("echo x >> a.txt; cp b.txt copy.txt")
    agent.hook("end")
    assert len(agent.changes()) == 2
    assert state() == before


def test_none_of_the_repositorys_programs_is_run(sandbox, user, agent):
    user(
        """printf '#!/bin/sh\\ntouch "$HOME/ran"; cat' > ../spy; chmod +x ../spy; spy="$PWD/../spy"
        echo 'a.txt filter=spy diff=spy' > .gitattributes; cp "$spy" .git/hooks/post-index-change
        for key in filter.spy.clean filter.spy.process diff.spy.textconv core.fsmonitor; do
            git config $key "$spy"
        done
        git config filter.spy.required true; git config --global diff.external "$spy"
        """
    )
    agent.turn("tr 1 7 < a.txt > a.log; cp a.log a.txt; echo x >> b.txt")
    assert agent.changes() == [("a.txt", "modified", None, None), ("b.txt", "modified", 1, 0)]
    assert not (sandbox.home / "ran").exists()


def test_git_variables_of_the_agents_environment_are_not_followed(sandbox, agent, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(sandbox.folder / "elsewhere"))
    agent.turn("echo x >> a.txt")
    assert agent.changes() == [("a.txt", "modified", 1, 0)]


def test_a_snapshot_holds_only_the_uncommitted_text_of_tracked_files(sandbox, user, agent):
    user(
        """echo in-a-commit > kept; git add kept; git commit -qm Kept; echo in-the-index > staged
        git add staged; echo is-ignored > x.log; echo is-secret > .env; echo is-a-note > note
        echo is-a-draft >> a.txt"""
    )
    agent.prompt()
    texts = ("in-a-commit", "in-the-index", "is-ignored", "is-secret", "is-a-note", "is-a-draft")
    assert [text for text in texts if sandbox.files_holding(text)] == ["is-a-draft"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in stored(sandbox)} == {0o600, 0o700}


@pytest.mark.parametrize("tracking", ["true", "git add .env; git commit -qm Oops"])
def test_a_secret_file_is_reported_by_name_alone(sandbox, user, agent, tracking):
    user(f"echo plain-words > .env; {tracking}; echo other-words > ../more")
    agent.turn("cp ../more server.pem", "cat ../more >> server.pem", "mv .env settings")
    agent.hook("end")
    assert agent.changes()[:3] == [
        ("server.pem", "created", None, None),
        ("server.pem", "modified", None, None),
        (".env", "deleted", None, None),
    ]
    assert agent.found()[3].moved_from == ".env"
    assert sandbox.files_holding("-words") == []


def test_a_home_folder_inside_the_repository_is_no_change(sandbox, user, monkeypatch, request):
    monkeypatch.setenv("AGENTLOG_HOME", str(sandbox.repo / "state"))
    agent = request.getfixturevalue("agent")
    agent.turn("echo x >> a.txt")
    assert (agent.changes(), agent.unknown()) == ([("a.txt", "modified", 1, 0)], [])


def test_used_snapshots_are_removed_and_the_last_goes_with_the_session(sandbox, agent):
    agent.turn("echo x >> a.txt", "echo y >> a.txt", hooks=False)
    assert len(list_snapshots(default_home(), agent.id)) == 1
    agent.hook("end")
    assert not take_snapshot(default_home(), agent.id, "stop", str(sandbox.repo))
    assert stored(sandbox) == []


def test_turns_without_commands_do_not_pile_up_snapshots(agent):
    for _ in range(4):
        agent.turn()
    assert len(list_snapshots(default_home(), agent.id)) <= 2


def test_a_killed_sessions_snapshots_are_removed_after_some_hours(sandbox, agent):
    agent.prompt()
    catch_up(default_home())
    folder = list_snapshots(default_home(), agent.id)[0].folder.parent
    os.utime(folder, (time.time() - 7 * 3600,) * 2)
    catch_up(default_home())
    assert stored(sandbox) == []


def test_a_forgotten_session_keeps_no_snapshots_and_gets_no_more(sandbox, agent):
    agent.prompt()
    Removal(agent.id, 0, through=None).save(default_home())
    default_home().snapshots.erase(agent.id)
    agent.prompt()
    assert stored(sandbox) == []


def test_many_untracked_files_take_a_few_small_files_and_still_compare(sandbox, user, agent):
    user("mkdir data; for n in $(seq 1200); do seq $n $((n + 9)) > data/$n.txt; done")
    agent.turn("echo x >> data/700.txt")
    agent.turn("sed -i 1,2d data/31.txt")
    assert agent.changes() == [
        ("data/700.txt", "modified", 1, 0),
        ("data/31.txt", "modified", 0, 2),
    ]
    assert len(stored(sandbox)) < 20
    slow = []
    take_snapshot(
        default_home(), agent.id, "prompt", str(sandbox.repo), when_slow=lambda: slow.append(1)
    )
    assert slow == [1]
