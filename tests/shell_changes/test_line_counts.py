"""A command's changes are logged with git's own counts, and no change twice."""

import random

import pytest

from agentlog_format import FileChange
from agentlog_hooks.worktree import _scan
from support.working_tree import numstat, working_tree


def test_a_change_has_its_lines_and_its_call(agent):
    first, second = agent.turn("sed -i.log 's/^3$/three/' a.txt", "rm b.txt; seq 2 > new; false")
    assert [(c.file, c.op, c.lines_delta, c.call) for c in agent.found()] == [
        ("a.txt", "modified", 0, first),
        ("b.txt", "deleted", -10, second),
        ("new", "created", 2, second),
    ]
    assert agent.found()[0].diff == "@@ -3,1 +3,1 @@\n-3\n+three"


def test_a_change_that_either_of_two_calls_may_have_made_is_the_turns(agent):
    first, _ = agent.turn("echo x >> a.txt", "echo y >> b.txt", hooks=False)
    assert [(c.file, c.call) for c in agent.found()] == [("a.txt", first), ("b.txt", None)]


@pytest.mark.parametrize(
    "command",
    [
        "printf 'no newline' >> a.txt",
        "sort -r a.txt -o a.txt",
        r"printf 'caf\351\r\n\f\n--- x\ndiff --git a/old/0 b/new/0\n' >> a.txt",
        r"printf 'a\0b' > image.png; printf '\0' >> a.txt",
        ": > empty; : > a.txt",
        "ln -s a.txt link; ln -s nowhere broken; ln -s src folder",
        "rm a.txt; mkdir a.txt; echo x > a.txt/inner; rm -r src; echo y > src",
        """for name in 'a b' '"q"' -n '*' 日本 "$(printf 'x\\ny')"; do echo 1 > "./$name"; done""",
        "mv src lib",
        "git mv a.txt moved.txt; git rm -q b.txt",
        "echo x >> a.txt; git add a.txt; echo y >> b.txt; git add b.txt; echo z >> b.txt",
        "echo '*.lock -diff' > .gitattributes; seq 3 > x.lock",
    ],
)
def test_counts_are_those_of_git(sandbox, agent, command):
    start = working_tree(sandbox)
    agent.turn(command)
    assert [(file, *counts) for file, _, *counts in agent.changes()] == numstat(sandbox, start)
    assert agent.changes() and not agent.unknown()


@pytest.mark.parametrize("seed", range(4))
def test_random_rewrites_are_counted_as_git_counts_them(sandbox, user, agent, seed):
    generator = random.Random(seed)
    for side in ("old", "new"):
        (sandbox.folder / side).mkdir()
        for name in generator.sample(range(25), 20):
            lines = generator.choices(
                ["{\n", "}\n", "\n", "a\n", "\tb\n"], k=generator.randrange(60)
            )
            (sandbox.folder / side / f"{name}.c").write_text("".join(lines))
    user("cp ../old/* .; git add 1*.c; git commit -qm Some; git add 2*.c")
    start = working_tree(sandbox)
    agent.turn("rm *.c; cp ../new/* .")
    assert [(file, *counts) for file, _, *counts in agent.changes()] == numstat(sandbox, start)


@pytest.mark.parametrize(
    "setting", ["git config core.autocrlf true", "echo '* text' > .gitattributes"]
)
def test_newlines_that_git_converts_are_no_change(user, agent, setting):
    user(rf"{setting}; printf '1\r\n2\r\n' > w.txt; git add . 2>&-; git commit -qm Windows")
    agent.turn(r"printf '3\r\n' >> w.txt")
    assert agent.changes() == [("w.txt", "modified", 1, 0)]


@pytest.mark.parametrize("options", ["", "--object-format=sha256"])
def test_a_repository_without_commits(user, agent, options):
    user(f"rm -rf .git; git init -q {options}")
    agent.turn("echo x >> a.txt; git add .; git commit -qm First")
    assert agent.changes() == [("a.txt", "modified", 1, 0)]


def test_a_rename_names_its_source_and_holds_only_the_lines_that_it_edited(agent):
    agent.turn("mv a.txt same.txt; mv b.txt longer.txt; echo 21 >> longer.txt")
    assert [(c.file, c.moved_from, c.lines_delta, c.diff) for c in agent.found()] == [
        ("a.txt", None, -10, None),
        ("b.txt", None, -10, None),
        ("longer.txt", "b.txt", 11, "@@ -11,0 +11,1 @@\n+21"),
        ("same.txt", "a.txt", 10, None),
    ]


@pytest.mark.parametrize(
    "command",
    [
        "touch a.txt notes; chmod +x b.txt",
        "git add . && git commit -qm All",
        "git rm -q --cached b.txt",
        "echo x > build.log; echo x > .agentlog/note",
        "mkdir nested; cd nested; git init -q; echo x > file",
    ],
)
def test_what_leaves_the_content_alone_is_no_change(user, agent, command):
    user(r"echo mine >> a.txt; echo mine > notes; echo A=1 > .env; printf '\0' > image.png")
    agent.turn(command)
    assert (agent.changes(), agent.unknown()) == ([], [])


def test_a_file_that_is_ignored_or_no_longer_is_neither_deleted_nor_created(user, agent):
    user("echo mine > notes; echo old > build.log")
    agent.turn("echo notes > .gitignore")
    assert agent.changes() == [(".gitignore", "modified", 1, 1)]


def test_an_editing_tools_change_is_not_counted_again(agent, hooks):
    agent.prompt()
    agent.shell("ls", hooks)
    agent.edit("new.txt", "one\ntwo\n", hooks)
    agent.edit("scratch.py", "print()\n", hooks)
    agent.edit("build.log", "ignored\n", hooks)
    agent.edit("a.txt", "1\n", hooks)
    agent.shell("sed -i.log s/two/2/ new.txt; rm scratch.py build.log", hooks)
    agent.hook("stop")
    assert agent.changes() == [("new.txt", "modified", 1, 1), ("scratch.py", "deleted", 0, 1)]
    assert agent.found()[0].diff.split("\n").count("-two") == 1


def test_a_command_before_an_edit_of_the_same_file_keeps_its_share(agent, hooks):
    agent.prompt()
    call = agent.shell("seq 3 > new.txt", hooks)
    agent.edit("new.txt", "1\ntwo\n3\n4\n", hooks)
    agent.hook("stop")
    assert agent.changes() == [("new.txt", "created", 3, 0)]
    assert agent.found()[0].call == call


def test_an_edit_whose_secret_was_redacted_is_not_counted_again(agent):
    agent.prompt()
    agent.edit("new.txt", f"token = 'ghp_{'a1B2c3' * 6}'\n", hook=False)
    agent.shell("echo more >> new.txt")
    assert "[REDACTED" in agent.records(FileChange)[0].diff
    assert agent.changes() == [("new.txt", "modified", 1, 0)]


def test_a_large_file_is_reported_without_its_lines(agent, monkeypatch):
    monkeypatch.setattr(_scan, "MAX_FILE_BYTES", 100)
    agent.turn("seq 1000 > large.txt")
    assert agent.changes() == [("large.txt", "created", None, None)]
