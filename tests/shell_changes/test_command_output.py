"""What a command writes to an untracked file is its output: counted and traced, but not kept."""

import re
import sys

import pytest

from agentlog_format import Event
from agentlog_format.times import now

VALUE = "plum walrus ninety"


@pytest.fixture(autouse=True)
def generator(sandbox):
    (sandbox.folder / "value").write_text(f"{VALUE}\n")


def authors(sandbox, path):
    return "".join("a" if row["session"] else "." for row in sandbox.rows("blame", path))


def summaries(agent):
    return [event.data for event in agent.records(Event) if event.kind == "changes-summary"]


@pytest.mark.parametrize(
    "command",
    [
        "cat ../value > made",
        'printf "name: app\\nword: %s\\n" "$(cat ../value)" > made',
        "cat > made <<EOF\nname: app\n$(cat ../value)\nEOF",
        "cat ../value > made; git add made",
        "cat ../value > made; git add -N made",
        "cat ../value | tee first > ../copy; mv first made",
    ],
)
def test_no_file_of_ours_holds_it_even_before_the_session_ends(sandbox, agent, hooks, command):
    agent.turn(command, hooks=hooks)
    assert [(c.file, c.op, c.diff) for c in agent.found()] == [("made", "created", None)]
    assert set(authors(sandbox, "made")) == {"a"}
    assert "their text is not logged" in sandbox.run("why", "made:1").stdout
    assert sandbox.files_holding("walrus") == []


@pytest.mark.parametrize(
    "commands",
    [
        ["git rm -q --cached a.txt; cat ../value > a.txt"],
        ["git rm -q --cached a.txt", "cat ../value > a.txt", "rm a.txt"],
        ["git rm -q a.txt; git commit -qm Gone; cat ../value > a.txt"],
        ["mv a.txt local.txt; cat ../value >> local.txt"],
        ["git mv a.txt local.txt; cat ../value >> local.txt; git add ."],
        ["cat ../value > made; git add .; git commit -qm Oops", "git reset -q HEAD~", "rm made"],
    ],
)
def test_nor_if_git_once_tracked_the_file(sandbox, agent, hooks, commands):
    agent.turn(*commands, hooks=hooks)
    assert sandbox.files_holding("walrus") == []


@pytest.mark.parametrize(
    ("command", "counts"),
    [
        ("rm note", (0, 2)),
        ("echo typed > note", (1, 2)),
        ("sed -i.log s/plum/pear/ note", (1, 1)),
        ("cat ../value >> note", (1, 0)),
        ("mv note other; echo typed >> other", (0, 2)),
    ],
)
def test_the_old_lines_of_an_untracked_file_are_only_counted(sandbox, user, agent, command, counts):
    user("(echo 'a first line that is long enough'; cat ../value) > note")
    agent.turn(command)
    assert agent.changes()[0][2:] == counts
    assert sandbox.files_holding("walrus") == sandbox.files_holding("\ufdd0") == []


@pytest.mark.parametrize(
    "command",
    [
        "cat > made <<'EOF'\nfirst = \"$a\"\n\n\tsecond\nEOF",
        """printf 'first = "$a"\\n\\n\\tsecond\\n' > made""",
        """echo "first = \\"\\$a\\"" > made; echo >> made; printf '\\tsecond\\n' >> made""",
    ],
)
def test_text_that_the_command_holds_is_kept(agent, command):
    agent.turn(command)
    assert agent.found()[0].diff == '@@ -0,0 +1,3 @@\n+first = "$a"\n+\n+\tsecond'


def test_it_is_kept_if_tool_results_are(sandbox, user, request):
    sandbox.configure(log_tool_results=True)
    agent = request.getfixturevalue("agent")
    agent.turn("cat ../value > made")
    assert agent.found()[0].diff.endswith(VALUE)


def test_generated_lines_are_traced_through_edits_and_commits(sandbox, user, agent):
    agent.turn("seq -f 'generated_value_%g = True' 20 > made.py")
    user("sed -i.log '10a by_hand = True' made.py; sed -i.log '1i import os' made.py")
    expected = "." + "a" * 10 + "." + "a" * 10
    assert authors(sandbox, "made.py") == expected
    user("git add .; git commit -qm Made")
    assert authors(sandbox, "made.py") == expected
    assert [row["session"] for row in sandbox.rows("log", "--commit", "HEAD")] == [agent.id]


def test_a_virtual_environment_costs_one_record(sandbox, agent):
    agent.prompt()
    packages = "tools/lib/python3/site-packages/pkg"
    fill = f"mkdir -p {packages}; for n in $(seq 300); do seq 500 > {packages}/m$n.py; done"
    # From Python 3.13 on, an environment has git ignore it.
    fill += "; ln -s python tools/bin/python2; rm -f tools/.gitignore"
    runs = f"{sys.executable} -m venv --without-pip tools; {fill}; echo x >> a.txt"
    agent.slow_shell("python -m venv tools && echo x >> a.txt", runs)
    agent.shell("echo tools >> .gitignore")
    assert [file for file, *_ in agent.changes()] == ["a.txt", ".gitignore"]
    assert [(data["folders"], data["created"] > 300) for data in summaries(agent)] == [
        (["tools/"], True)
    ]
    assert agent.unknown() == []
    assert sum(path.stat().st_size for path in sandbox.logs()) < 5000
    assert re.search(r"created \d+ files in tools/", sandbox.run("show", "main").stdout)


@pytest.mark.parametrize(
    ("folder", "files"), [("node_modules", 20), ("web/dist", 20), ("public", 150)]
)
def test_making_and_removing_a_builds_files_is_summed_up(agent, folder, files):
    make = f"mkdir -p {folder}; for n in $(seq {files}); do seq 90 > {folder}/$n.js; done"
    agent.turn(f"{make}; seq 3 > src/new.js", f"rm -r {folder}")
    assert agent.changes() == [("src/new.js", "created", 3, 0)]
    assert summaries(agent) == [
        {"folders": [f"{folder}/"], "created": files},
        {"folders": [f"{folder}/"], "deleted": files},
    ]


@pytest.mark.parametrize(
    ("command", "marker"),
    [("pip install -t made shop", "shop-1.dist-info/RECORD"), ("cargo build", "CACHEDIR.TAG")],
)
def test_so_is_an_install_or_a_build_in_a_folder_of_any_name(agent, command, marker):
    fill = "for n in $(seq 20); do seq 90 > made/$n.py; done"
    agent.prompt()
    agent.slow_shell(command, f"mkdir -p $(dirname made/{marker}); echo x > made/{marker}; {fill}")
    assert (agent.changes(), summaries(agent)) == ([], [{"folders": ["made/"], "created": 21}])


def test_many_tracked_files_each_keep_their_change(user, agent):
    user("for n in $(seq 120); do echo old > src/$n.js; done; git add .; git commit -qm Many")
    agent.turn("git mv src lib", "sed -i.log s/old/new/ lib/*.js")
    assert (len(agent.changes()), summaries(agent)) == (120 + 2 * 121, [])


@pytest.mark.parametrize("target", ["theirs.py", "other.py"])
def test_a_persons_lines_that_a_command_removes_and_adds_again_stay_theirs(
    sandbox, user, agent, target
):
    user("seq -f 'persons_value_%g = True' 12 > theirs.py; tail -n 6 theirs.py > ../cut")
    agent.turn("sed -i.log 7,12d theirs.py", f"cat ../cut >> {target}")
    assert [bool(change.fingerprints) for change in agent.found()] == [True, True]
    assert set(authors(sandbox, target)) == {"."}


def test_files_that_the_clients_report_summed_up_are_not_counted_twice(agent):
    agent.prompt()
    call = agent.shell("mkdir dist; for n in $(seq 30); do seq 90 > dist/$n.js; done", hook=False)
    agent.log(Event(t=now(), kind="changes-summary", data={"created": 20, "toolCallId": call}))
    agent.hook("stop")
    assert [data["created"] for data in summaries(agent)] == [20, 10]
