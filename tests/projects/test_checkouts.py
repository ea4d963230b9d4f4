"""A project is its repository, whichever folder holds it and whatever its origin is called."""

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
    edited,
    ids,
    init,
    listed,
    repository,
    talked,
    wrote,
)
from support.transcripts import Transcript

RENAMED = "git@example.com:acme/invoices.git"


def test_clones_and_worktrees_are_one_project(project):
    second = clone(project, "second", "https://example.com/Acme/Billing")
    project.git("clone", "-q", project.repo, third := project.folder / "third")
    project.git("worktree", "add", "-q", tree := project.folder / "tree")
    init(project, fork := clone(project, "fork", FORK))
    ours = [Transcript(project, cwd=top).prompt("hello") for top in (second, third, tree)]
    theirs = Transcript(project, cwd=fork).prompt("hello")
    ours[0].write_file("a.py", code("total"))
    commit(project, {"a.py": code("total")})
    project.run("sync")
    assert (listed(project), listed(project, cwd=fork)) == (ids(*ours), ids(theirs))
    assert blamed(project, "a.py") == ids(ours[0])
    names = {row["project_name"] for row in project.rows("log", "--global")}
    assert names == {PROJECT, "example.com/fork/billing"}


def test_the_id_is_the_origin_else_the_first_commit_else_the_folder(sandbox):
    session = Transcript(sandbox).prompt("hello")
    init(sandbox)
    sandbox.run("sync")
    assert sandbox.rows("log")[0]["project"] == str(sandbox.repo)
    first = commit(sandbox, {"a.txt": "a\n"})
    assert sandbox.rows("log")[0]["project"] == first
    sandbox.git("remote", "add", "origin", ORIGIN)
    assert sandbox.rows("log")[0]["project"] == PROJECT
    assert listed(sandbox) == ids(session)


def test_a_renamed_origin_keeps_the_history_whole(project):
    sessions = [Transcript(project).prompt("before"), wrote(project, "/old/api", "total")]
    project.run("sync")
    project.git("remote", "set-url", "origin", RENAMED)
    sessions.append(Transcript(project).prompt("after"))
    for command in (["sync"], ["doctor", "--rebuild"]):
        project.run(*command)
        assert listed(project) == ids(*sessions)
        assert project.sql("SELECT name FROM project") == [("invoices",)]


def test_a_clone_that_becomes_a_fork_takes_only_its_own_sessions(project):
    init(project, fork := clone(project, "fork", ORIGIN))
    tied, own = wrote(project, "/old/api", "total"), Transcript(project, cwd=fork).prompt("hello")
    project.run("sync")
    project.git("remote", "set-url", "origin", FORK, cwd=fork)
    assert (listed(project, cwd=fork), listed(project)) == (ids(own), ids(tied))


@pytest.mark.parametrize("is_imported", [False, True])
@pytest.mark.parametrize("origin", [None, FORK])
def test_another_repository_at_the_same_path_inherits_nothing(project, is_imported, origin):
    old = Transcript(project).prompt("old")
    if is_imported:
        project.run("sync")
    shutil.rmtree(project.repo)
    repository(project, "repo", origin)
    init(project)
    new = Transcript(project).prompt("new")
    init(project, again := repository(project, "again", ORIGIN))
    for command in (["sync"], ["doctor", "--rebuild"]):
        project.run(*command)
        assert (listed(project), listed(project, cwd=again)) == (ids(new), ids(old))


def test_a_path_that_was_reused_before_agentlog_came_inherits_nothing(project):
    old = edited(talked(project, project.repo), "wages.go", "tax.go"), talked(project, project.repo)
    new = Transcript(project).prompt("new")
    project.run("sync")
    assert listed(project) == ids(new)
    project.run("link", ".")
    assert listed(project) == ids(new, *old)


def test_a_new_clone_at_the_same_path_keeps_the_history(project):
    old = Transcript(project).prompt("old")
    project.run("sync")
    kept = clone(project, "kept", ORIGIN)
    shutil.rmtree(project.repo)
    kept.rename(project.repo)
    assert listed(project) == ids(old)


def test_a_repository_that_moved_without_init_keeps_its_sessions(sandbox):
    top = repository(sandbox, "before")
    session = Transcript(sandbox, cwd=top).prompt("add it").write_file("a.py", code("total"))
    commit(sandbox, {"a.py": code("total")}, top=top)
    sandbox.run("sync", cwd=sandbox.folder)
    assert blamed(sandbox, "a.py", cwd=top.rename(sandbox.folder / "after")) == ids(session)


def test_gone_projects_stay_out_of_a_checkout_of_the_home_folder(sandbox):
    repository(sandbox, "repo", ORIGIN)
    repository(sandbox, "home", "https://example.com/me/dotfiles.git")
    init(sandbox)
    session = wrote(sandbox, sandbox.home / "clients" / "api", "total")
    sandbox.run("sync")
    assert listed(sandbox) == blamed(sandbox, "src/total.py") == ids(session)
