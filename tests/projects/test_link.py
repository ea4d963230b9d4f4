"""`link`, the hints that name it, and what removals and stops reach through a tie."""

import random

import pytest

from agentlog_format import read_log
from agentlog_query.receiving.logs import ReceivedLogs
from agentlog_writer.home import Home
from agentlog_writer.home.sources import LogSource
from projects.history import (
    FORK,
    ORIGIN,
    PROJECT,
    blamed,
    clone,
    code,
    commit,
    ids,
    init,
    listed,
    talked,
    wrote,
)
from stops.scene import codex_session
from support.sandbox import Sandbox
from support.transcripts import Transcript
from warehouse.rows import all_rows


@pytest.mark.parametrize(
    ("folder", "typed"), [("/old/api", "/old/api/"), ("D:\\Source\\Api", "d:/source/api")]
)
def test_a_link_is_made_listed_and_removed(project, folder, typed):
    session = talked(project, folder)
    talked(project, f"{folder}-other")
    project.run("sync")
    assert project.run("link", typed).stdout == f"Tied 1 session to billing, in {folder}\n"
    (row,) = project.rows("link", cwd=project.folder)
    assert (row["folder"], row["project"], row["reason"]) == (folder, PROJECT, "linked by hand")
    project.run("doctor", "--rebuild")
    assert listed(project) == ids(session)
    assert "Untied 1 session from billing" in project.run("link", "--remove", typed).stdout
    assert listed(project) == set()


def test_a_removal_outlasts_evidence_and_restores_paths(project):
    session = wrote(project, "/old/api/src", "total", prefix="")
    codex_session(project, "/old/task", "hello", git={"repository_url": ORIGIN})
    project.run("sync")
    assert len(listed(project)) == 2
    project.run("link", "--remove", "/old")
    wrote(project, "/old/api", "rate")
    (project.agentlog_home / "warehouse.db").unlink()
    assert "Tied" not in project.run("sync").stdout
    assert listed(project) == set() and blamed(project, "src/total.py") == {None}
    assert ("total.py",) in project.sql("SELECT path FROM file_change")
    project.run("link", "/old/api")
    assert blamed(project, "src/total.py") == ids(session)


def test_a_folder_above_several_leaves_other_projects_alone(project):
    plain = talked(project, "/old/one"), talked(project, "/old/two/lib")
    forked = codex_session(project, "/old/fork", "hello", git={"repository_url": FORK})
    project.run("sync")
    assert "stay as they are in /old/fork" in project.run("link", "/old").stderr
    assert listed(project) == ids(*plain)
    project.run("link", "/old/fork")
    assert listed(project) == {*ids(*plain), f"codex:{forked}"}


def test_a_fork_that_is_here_can_be_linked_and_set_free(project):
    init(project, fork := clone(project, "fork", FORK))
    ours, theirs = Transcript(project).prompt("a"), Transcript(project, cwd=fork).prompt("b")
    project.run("sync")
    project.run("link", "../fork")
    assert listed(project) == listed(project, cwd=fork) == ids(ours, theirs)
    assert "keeps its sessions" in project.run("link", "--remove", fork, ".").stderr
    assert (listed(project), listed(project, cwd=fork)) == (ids(ours), ids(theirs))


def test_bad_input_changes_nothing(project):
    talked(project, "/old/api")
    project.run("sync")
    assert (
        "no logged session ran in /old/apj"
        in project.run("link", "/old/api", "/old/apj", code=1).stderr
    )
    for arguments in (["--remove"], [""], ["/old/api", "--global"]):
        project.run("link", *arguments, code=2)
    project.run("link", "/old/api", cwd=project.folder, code=2)
    assert listed(project) == set()


def test_an_empty_answer_names_the_folder_that_might_fill_it(project):
    talked(project, "/old/my api").write_file("src/total.py", code("total"))
    commit(project, {"src/total.py": "changed = True\n"})
    project.run("sync")
    hint = "`agentlog link '/old/my api'`"
    for command in ("why src/total.py", "why src/total.py:1", "blame src/total.py", "log"):
        assert hint in project.run(*command.split()).stderr
    for command in ("search break", "log --commit HEAD", "log --file src/total.py"):
        assert hint in project.run(*command.split()).stderr
    for command in ("why README.md", "search walrus", "log harness:codex"):
        assert "link" not in project.run(*command.split()).stderr


def test_prune_and_forget_delete_only_what_ran_here(project):
    init(project, second := clone(project, "second", ORIGIN))
    others = wrote(project, "/old/api", "total"), talked(project, second)
    talked(project, project.repo)
    project.run("sync")
    assert "leaves 2 old sessions" in project.run("prune", "--days", 1).stderr
    assert listed(project) == ids(*others)
    Transcript(project).prompt("new")
    project.run("sync")
    advice = project.run("forget", "--project", ".", "--yes").stderr
    assert listed(project) == ids(*others) and all(each.id in advice for each in others)


def test_a_forgotten_project_leaves_no_name(project):
    fork = clone(project, "zqsecret", "https://example.com/zqsecret/zqsecret.git")
    Transcript(project, cwd=fork).prompt("hello")
    kept = talked(project, "/old/api")
    project.run("sync")
    project.run("link", "/old/api")
    project.run("forget", "--project", fork, "--yes")
    assert project.files_holding("zqsecret") == [] and listed(project) == ids(kept)


def test_a_stop_covers_a_folder_that_was_linked(project):
    talked(project, "/old/api")
    project.run("sync")
    project.run("link", "/old/api")
    project.run("stop")
    Transcript(project, cwd="/old/api").prompt("zqprivate")
    project.run("sync")
    assert project.files_holding("zqprivate") == []


def test_a_pulled_log_belongs_where_it_was_received_whatever_it_claims(project):
    init(project, fork := clone(project, "fork", FORK))
    theirs = Sandbox(project.folder / "theirs")
    session = Transcript(theirs, cwd=project.repo).prompt("hello")
    session.write_file("../repo/a.py", code("total"))
    theirs.run("sync")
    commit(project, {"a.py": code("total")})
    (log,) = theirs.logs()
    source = LogSource("pulled", "teammate@example.com", "example.com/fork/billing")
    received = ReceivedLogs(Home(project.agentlog_home), source)
    received.add(next(read_log(log)), log.read_bytes().splitlines(keepends=True))
    project.run("sync")
    assert (listed(project), listed(project, cwd=fork)) == (set(), ids(session))
    assert blamed(project, "a.py") == {None}


def test_links_move_to_a_new_machine_with_the_home_folder(project):
    sessions = talked(project, "/old/api"), Transcript(project).prompt("hello")
    project.run("sync")
    project.run("link", "/old/api")
    new = Sandbox(project.folder / "new")
    new.git("remote", "add", "origin", ORIGIN)
    init(new)
    new.run("import", project.agentlog_home)
    assert listed(new) == ids(*sessions)


def test_a_damaged_list_is_reported_and_left_alone(project):
    session = wrote(project, "/old/api", "total")
    project.run("sync")
    (path := project.agentlog_home / "projects" / "projects.json").write_text("{")
    assert listed(project) == ids(session)
    assert "projects.json is damaged" in project.run("link", "/old/api", code=1).stderr
    assert "projects.json is damaged" in project.run("status", code=None).stdout
    assert path.read_text() == "{"
    path.unlink()
    project.run("sync")
    assert listed(project) == ids(session)


@pytest.mark.parametrize("seed", range(2))
def test_after_any_links_a_rebuild_gives_the_same_rows(project, seed):
    rng, folders = random.Random(seed), ["/old/api", "/old/api/src", "/old/task", "/app"]
    for number in range(8):
        folder = rng.choice(folders)
        wrote(project, folder, f"step{number}", prefix="" if "src" in folder else "src/")
        project.run("sync")
        project.run("link", *["--remove"] * rng.randrange(2), rng.choice([folder, folder[:4]]))
    before = all_rows(project)
    project.run("doctor", "--rebuild")
    assert all_rows(project) == before
