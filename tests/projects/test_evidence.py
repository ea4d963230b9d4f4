"""Folders that are gone join a project by evidence, and never by less."""

import shutil

import pytest

from projects.history import (
    FORK,
    ORIGIN,
    PROJECT,
    blamed,
    clone,
    code,
    commit,
    committed,
    edited,
    ids,
    init,
    listed,
    pushed,
    repository,
    talked,
    wrote,
)
from stops.scene import codex_session
from support.transcripts import Transcript, days_ago
from warehouse.rows import all_rows


@pytest.mark.parametrize("order", ["init sync", "elsewhere init", "sync"])
def test_history_follows_the_project_in_any_order(cloned, order):
    writer, follower = wrote(cloned, "/old/api", "total"), talked(cloned, "/old/api")
    stranger, said = talked(cloned, "/old/repo"), ""
    for step in order.split():
        if step == "elsewhere":
            cloned.run("sync", cwd=cloned.folder)
            shutil.rmtree(cloned.home / ".claude")
        else:
            said += init(cloned) if step == "init" else cloned.run("sync").stdout
    assert "Tied 2 sessions to billing, in /old/api\n" in said
    assert listed(cloned) == listed(cloned, "--global", "project:billing") == ids(writer, follower)
    assert blamed(cloned, "src/total.py") == listed(cloned, "--commit", "HEAD") == ids(writer)
    assert dict(cloned.sql("SELECT id, project FROM session"))[stranger.id] == "/old/repo"
    assert "\nbilling " in cloned.run("usage", "--by", "project").stdout


def test_each_kind_of_evidence_ties_a_folder(project):
    made = commit(project, {"a.txt": "a\n"}, days_ago(10))
    committed(project, "/old/commit", made)
    pushed(talked(project, "/old/push"), ORIGIN)
    talked(project, "/old/link").line("pr-link", prUrl=f"https://{PROJECT}/pull/7")
    codex_session(project, "/old/origin", "hello", git={"repository_url": ORIGIN})
    talked(project, "/old/origin")
    written = f"cat > notes.py <<'END'\n{code('notes')}END"
    talked(project, "/old/shell").call("Bash", {"command": written})
    commit(project, {"notes.py": code("notes")}, days_ago(10))
    project.run("sync")
    assert {(row["folder"], row["reason"], row["sessions"]) for row in project.rows("link")} == {
        ("/old/commit", "commits", 1),
        ("/old/push", "push or pull request", 1),
        ("/old/link", "push or pull request", 1),
        ("/old/origin", "origin", 2),
        ("/old/shell", "edits", 1),
    }


def test_less_than_evidence_ties_nothing(project):
    made = commit(project, {"a.txt": "a\n"}, days_ago(10))
    committed(project, "/old/same-short-id", made, days=100)
    codex_session(project, "/old/saw-a-commit", "hello", git={"commit_hash": made})
    talked(project, "/old/billing")
    pushed(wrote(project, "/old/fork", "total"), FORK)
    copier = Transcript(project, cwd="/old/copier", at=days_ago(2))
    copier.prompt("copy it").write_file("src/total.py", code("total"))
    wrote(project, "/old/web", "rate", prefix="../api/src/")
    assert "Tied" not in project.run("sync").stdout
    assert listed(project) == set()


def test_sessions_of_another_project_do_not_follow_their_folder(project):
    writer, follower = wrote(project, "/old/api", "total"), talked(project, "/old/api")
    pushed(talked(project, "/old/api"), "https://example.com/acme/payroll.git")
    edited(talked(project, "/old/api"), "wages.go", "tax.go")
    project.run("sync")
    assert listed(project) == ids(writer, follower)


def test_in_a_folder_with_another_origin_each_session_needs_evidence(project):
    writer = wrote(project, "/old/api", "total")
    talked(project, "/old/api")
    codex_session(project, "/old/api", "hello", git={"repository_url": FORK})
    project.run("sync")
    assert listed(project) == ids(writer)


@pytest.mark.parametrize("folder", ["/app", "/workspace", "/tmp/trial", "/Users/me"])
def test_in_a_shared_folder_each_session_needs_evidence(project, folder):
    other = repository(project, "payroll", "https://example.com/acme/payroll.git")
    init(project, other)
    ours, theirs = wrote(project, folder, "total"), wrote(project, folder, "wage", top=other)
    helper = ours.subagent("a1").prompt("look").reply("seen")
    talked(project, folder)
    project.run("sync")
    assert (listed(project), listed(project, cwd=other)) == (ids(ours), ids(theirs))
    assert dict(project.sql("SELECT id, project FROM session"))[helper.id] == PROJECT


def test_a_folder_above_checkouts_is_not_tied(project):
    above = wrote(project, "/old/clients", "total", prefix="api/src/")
    talked(project, "/old/clients"), talked(project, "/old/clients/web")
    project.run("sync")
    assert listed(project) == blamed(project, "src/total.py") == ids(above)


@pytest.mark.parametrize("fork_is_first", [False, True])
def test_a_fork_gets_only_its_own_sessions(cloned, fork_is_first):
    early = wrote(cloned, "/old/early", "total", days=30)
    made = commit(cloned, {"a.txt": "a\n"}, days_ago(20))
    named = pushed(committed(cloned, "/old/named", made, days=20), ORIGIN)
    late = wrote(cloned, "/old/late", "rate", days=15)
    fork = clone(cloned, "fork", FORK)
    own = wrote(cloned, "/old/fork", "fee", top=fork)
    for top in (fork, cloned.repo) if fork_is_first else (cloned.repo, fork):
        init(cloned, top)
        cloned.run("sync", cwd=top)
        assert not listed(cloned, cwd=top) & (ids(early, named) if top == fork else ids(own))
    assert (listed(cloned), listed(cloned, cwd=fork)) == (ids(early, named, late), ids(own))


def test_history_that_two_projects_share_is_tied_to_neither(project):
    wrote(project, "/old/api", "total")
    init(project, fork := clone(project, "fork", FORK))
    project.run("sync")
    assert listed(project) == listed(project, cwd=fork) == set()


def test_a_copy_of_the_files_is_not_the_project(cloned):
    wrote(cloned, "/old/api", "total")
    shallow = clone(cloned, "shallow", FORK, "--depth", "1")
    cloned.git("init", "-q", template := cloned.folder / "template")
    commit(cloned, {"src/total.py": code("total")}, top=template)
    for top in (shallow, template):
        init(cloned, top)
        cloned.run("sync", cwd=top)
        assert listed(cloned, cwd=top) == set()


def test_paths_are_taken_from_the_top_of_the_checkout(project):
    sessions = {
        "sub": wrote(project, "/old/api/src", "sub", prefix=""),
        "top": wrote(project, "/old/api", "top"),
        "sibling": wrote(project, "/old/api", "sibling", prefix="../api-task/src/"),
        "inner": wrote(project, "/old/api", "inner", prefix=".worktrees/me/task/src/"),
        "windows": wrote(project, "D:\\Source\\Api\\src", "windows", prefix=""),
        "local": wrote(project, project.repo / "trees" / "worktree-1", "local"),
    }
    sessions["top"].write_file("../notes/README.md", "# Notes on other things\n")
    project.run("sync", cwd=project.folder)
    for name, session in sessions.items():
        assert blamed(project, f"src/{name}.py") == ids(session)
    expected = {(f"src/{name}.py",) for name in sessions} | {("/old/notes/README.md",)}
    assert set(project.sql("SELECT path FROM file_change")) == expected
    assert set(project.sql("SELECT file FROM tool_call")) == expected
    assert "sub.py" in {getattr(record, "file", None) for record in project.records()}
    before = all_rows(project)
    project.run("doctor", "--rebuild")
    assert all_rows(project) == before


def test_a_sync_searches_again_only_after_something_new(project):
    session = talked(project, "/old/api").write_file("src/total.py", code("total"))
    project.run("sync")
    timings = project.run("sync", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "operations.tying" in timings and "project_search" not in timings
    assert listed(project) == set()
    commit(project, {"src/total.py": code("total")}, session.at)
    assert "Tied 1 session" in project.run("sync", cwd=project.folder).stdout
    assert listed(project) == ids(session)
