"""What git brings in is not the agent's work; what the agent edits around it is."""

import pytest

from agentlog_hooks.worktree.git_commands import GitCommands

EDIT = "echo ours >> a.txt"
ONE_LINE = [("a.txt", "modified", 1, 0)]


@pytest.fixture(autouse=True)
def upstream(user):
    """The branch `theirs` edits a.txt and b.txt, deletes src/c.txt and adds d.txt."""
    user(
        """git checkout -qb theirs; sed -i.log 's/^1$/one/' a.txt; echo theirs >> b.txt
        git rm -q src/c.txt; echo theirs > d.txt; git add .; git commit -qm Theirs
        git checkout -q main"""
    )


@pytest.mark.parametrize(
    "commands",
    [
        ["git checkout theirs"],
        ["git pull . theirs"],
        ["git reset --hard theirs"],
        ["git reset --soft theirs"],
        ["git cherry-pick theirs", "git revert --no-edit HEAD"],
        ["git merge --squash theirs", "git commit -m Squashed"],
        ["git merge --no-ff --no-commit theirs", "git commit -m Merged"],
        ["git checkout theirs -- b.txt d.txt", "git commit -m Taken"],
        ["git restore --source theirs b.txt"],
        ["git stash -u", "git pull . theirs", "git stash pop"],
        ["git stash -u", "git stash apply"],
        ["git checkout .gitignore"],
    ],
    ids=" then ".join,
)
def test_what_git_brings_in_is_no_change(user, agent, hooks, commands):
    user("echo mine >> .gitignore; echo mine > notes")
    agent.turn(*commands, hooks=hooks)
    assert (agent.changes(), agent.unknown()) == ([], [])


@pytest.mark.parametrize(
    "commands",
    [
        [EDIT, "git commit -am Ours"],
        [EDIT, "git commit -a --amend -m Ours"],
        [f"git checkout -b ours && {EDIT} && git commit -am Ours && git checkout main"],
        ["git checkout theirs", EDIT],
        ["git pull . theirs", EDIT, "git commit -am Ours"],
        [EDIT, "git commit -am Ours", "git rebase theirs"],
        [EDIT, "git commit -am Ours", "git merge theirs"],
        [EDIT, "git stash", "git stash pop"],
    ],
    ids=" then ".join,
)
def test_the_agents_own_edit_still_counts(agent, hooks, commands):
    agent.turn(*commands, hooks=hooks)
    assert agent.changes() == ONE_LINE
    assert agent.found()[0].diff.split("\n")[1:] == ["+ours"]


def test_a_checkout_inside_a_script_is_seen_in_the_reflog(user, agent):
    user("echo 'git checkout theirs' > ../update.sh")
    agent.turn(f"sh ../update.sh; {EDIT}")
    assert agent.changes() == ONE_LINE


def test_without_a_reflog_what_a_move_of_head_touched_is_unknown(user, agent):
    user("git config core.logAllRefUpdates false; rm -r .git/logs")
    agent.turn(f"git checkout theirs; {EDIT}; echo x > new.txt")
    assert agent.changes() == [("new.txt", "created", 1, 0)]
    assert agent.unknown()[0]["files"] == ["a.txt"]


def test_the_users_stash_is_not_credited_along_with_an_edit(user, agent):
    user("echo mine >> a.txt; git stash -q")
    agent.turn(f"git stash pop && {EDIT}")
    assert (agent.changes(), agent.unknown()[0]["files"]) == ([], ["a.txt"])


def test_a_squash_of_earlier_commits_is_no_change(user, agent):
    user("git merge -q theirs")
    agent.turn("git reset --soft HEAD~ && echo Squashed | git commit -F -")
    assert agent.changes() == []


@pytest.mark.parametrize("join", ["merge", "rebase"])
def test_of_a_conflict_only_the_resolution_is_credited(user, agent, join):
    user("echo mine >> b.txt; git commit -qam Mine")
    resolve = "sed -i.log '/^[<=>]/d' b.txt"
    agent.turn(
        f"git {join} theirs", resolve, f"git add .; git -c core.editor=true {join} --continue"
    )
    assert agent.changes() == [("b.txt", "modified", 0, 3)]


@pytest.mark.parametrize(
    ("command", "brings"),
    [
        ("cd x && git -C 'a b' --no-pager pull --rebase", True),
        ("/usr/bin/git switch main", True),
        ("git checkout -b new origin/main", True),
        ("gh pr checkout 12", True),
        ("git checkout -q -b new 2>&1 && make", False),
        ("git stash list; git reset a.txt; git restore --staged b.txt", False),
        ("git commit -m 'merge the pull request'", False),
        ("git merge-base a b; legit pull", False),
    ],
)
def test_commands_that_have_git_write_files(command, brings):
    assert GitCommands([command]).writes_files == brings
