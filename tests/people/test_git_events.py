"""The commits, pushes and pull requests that a session made."""

import shutil

import pytest

from agentlog_format import Event, ToolCall
from agentlog_format.times import now
from agentlog_hooks.adapting.git_output import made_by
from agents.claude_transcript import Transcript
from agents.conformance import capture_all
from agents.session_writers import CWD, WRITERS, Claude

MADE = "[main 1a2b3c4] Add a login page\n 1 file changed, 2 insertions(+)"
OLD = "[main 9f8e7d6] An older commit"
PULL = "https://github.com/team/app/pull/7"
COMMIT = "git commit -m 'Add a login page'"


def events(sandbox):
    found = (record for record in sandbox.records() if isinstance(record, Event))
    return [(e.kind, {k: v for k, v in e.data.items() if k != "toolCallId"}) for e in found]


def made(command, output, status="completed"):
    call = ToolCall(t=now(), tool="sh", input={"command": command}, result=output, status=status)
    return list(made_by(call, "/app"))


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("writer", [each for each in WRITERS if hasattr(each, "run")])
def test_every_agents_are_found_and_no_other_output_is_kept(sandbox, writer, is_live):
    session = writer(sandbox.home, is_live=is_live)
    session.prompt("ship it")
    session.run("git commit --amend --no-edit", MADE)
    session.run("git push", "To https://user:hunter2hunter2@github.com/Team/app.git\n * [new]")
    session.run("gh pr create --fill", PULL)
    session.run("git log -1 --format=%B", OLD)
    capture_all(writer.agent)
    found = [(kind, data) for kind, data in events(sandbox) if not kind.startswith("changes")]
    assert [(kind, *data.values())[:2] for kind, data in found] == [
        ("commit", "1a2b3c4"),
        ("push", "github.com/team/app"),
        ("pull_request", PULL),
    ]
    assert not any(map(sandbox.files_holding, ("hunter2", "login page", "9f8e7d6")))


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        (COMMIT, MADE, ["1a2b3c4"]),
        (f"{COMMIT} && cat build.log", f"{MADE}\n{OLD}", ["1a2b3c4"]),
        (
            "git commit -m \"$(cat <<'EOF'\nAdd a login\npage\n\nWhy.\nEOF\n)\"; cat build.log",
            f"{MADE}\n{OLD}",
            ["1a2b3c4"],
        ),
        ("git -c a=b commit -F message", f"{OLD}\n{MADE}", ["1a2b3c4"]),
        ("git commit -m First", "[main (root-commit) 1a2b3c4] First\r\n", ["1a2b3c4"]),
        ("git cherry-pick a b", f"{MADE}\n{OLD}", ["1a2b3c4", "9f8e7d6"]),
        ("git rebase --continue", f"Rebasing (1/2)\r{MADE}", ["1a2b3c4"]),
        (
            "git commit -qm 'Add a login page' && git log --oneline -2",
            "1a2b3c4 (HEAD -> main) Add a login page\n9f8e7d6 Add a login page",
            ["1a2b3c4"],
        ),
        ("git commit -qm Other; git log --oneline -1", "9f8e7d6 An older commit", []),
        ("git commit -qm wip; git log --oneline -1", "nothing to commit\n9f8e7d6 wip", []),
        (f"{COMMIT}; cat build.log", f"{OLD}\nnothing to commit, working tree clean", []),
        ("grep -h commit build.log", OLD, []),
        ("echo 'git commit' && git show", OLD, []),
        ("git commit --dry-run && git log", OLD, []),
        ("git log --grep push", "To github.com:team/app.git", []),
        ("git push", "To do: nothing\nTo github.com:team/app.git", ["github.com/team/app"]),
        ("gh pr view 7", PULL, []),
        ("gh pr create", f'a pull request for branch "x" already exists:\n{PULL}', []),
        ("gh pr create --fill", f"Like {PULL}0, this one\n{PULL}\n", [PULL]),
        ("gh issue create", PULL, []),
        (
            "glab mr create",
            "!3 Add a login page (login)\n https://gitlab.com/a/b/c/-/merge_requests/3",
            ["https://gitlab.com/a/b/c/-/merge_requests/3"],
        ),
    ],
)
def test_only_what_a_command_made_counts(command, output, expected):
    assert [value for _, value, _ in made(command, output)] == expected


def test_a_failed_command_keeps_the_commit_that_it_names_and_no_other():
    assert [value for _, value, _ in made(f"{COMMIT} && git push", MADE, "error")] == ["1a2b3c4"]
    assert made(COMMIT, f"pre-commit: tests failed\n{OLD}", "error") == []


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        (COMMIT, "/app"),
        (f"cd ../lib && {COMMIT}", "/lib"),
        ("git -C /lib commit", "/lib"),
        (f"cd $DIR && {COMMIT}", None),
        (f"{COMMIT}; cd ../lib; {COMMIT}", None),
        ("git --git-dir /lib/.git commit", None),
    ],
)
def test_an_event_names_its_folder_only_if_that_is_certain(command, folder):
    ((_, _, data),) = made(command, MADE)
    assert data.get("folder") == folder


def test_capture_in_steps_equals_capture_at_once(sandbox):
    session = Transcript(sandbox.home)
    link = {"type": "pr-link", "prUrl": PULL}
    steps = (
        lambda: session.prompt("ship it"),
        lambda: session.call("c1", "Bash", command=f"cd lib && {COMMIT} && gh pr create"),
        # The client links a pull request before it writes the result of the call that opened it.
        lambda: session.append(link),
        # It has moved to the command's last folder by the time of its result.
        lambda: session.result("c1", f"{MADE}\n{PULL}", cwd=f"{CWD}/lib"),
        lambda: session.append(link),
        lambda: session.append({**link, "prUrl": "https://token@github.com/team/app/pull/8/files"}),
        lambda: session.append({**link, "prUrl": "https://github.com/team/app/pull/8"}),
        lambda: session.append({**link, "prUrl": "javascript:alert(1)"}),
    )
    for step in steps:
        step()
        capture_all("claude")
    in_steps = {record.id: record for record in sandbox.records() if isinstance(record, Event)}
    assert events(sandbox) == [
        ("pull_request", {"url": PULL}),
        ("commit", {"commit": "1a2b3c4", "folder": f"{CWD}/lib"}),
        ("pull_request", {"url": PULL, "folder": f"{CWD}/lib"}),
        ("pull_request", {"url": "https://github.com/team/app/pull/8"}),
    ]
    shutil.rmtree(sandbox.agentlog_home)
    capture_all("claude")
    assert {r.id: r for r in sandbox.records() if isinstance(r, Event)} == in_steps
    assert {row["kind"] for row in sandbox.rows("show", "origin")} == {"user", "tool"}


def test_they_are_withheld_with_their_calls_and_stay_so(sandbox):
    sandbox.configure(log_tool_calls=False)
    session = Claude(sandbox.home, is_live=True)
    session.prompt("ship it")
    session.run(COMMIT, MADE)
    sandbox.configure(log_tool_calls=True)
    shutil.rmtree(sandbox.agentlog_home / "cursors")
    session.run("gh pr create", PULL)
    assert [kind for kind, _ in events(sandbox)] == ["pull_request"]


def test_sync_adds_them_and_the_user_to_an_earlier_releases_log(sandbox):
    session = Claude(sandbox.home)
    session.prompt("ship it")
    session.run(COMMIT, MADE)
    capture_all("claude")
    (log,) = sandbox.logs()
    header, *lines = log.read_text().splitlines(keepends=True)
    older = [line for line in lines if '"kind":"commit"' not in line]
    log.write_text("".join([header.partition(',"machine"')[0] + "}\n", *older]))
    (cursor,) = (sandbox.agentlog_home / "cursors").iterdir()
    cursor.write_text('{"parser_version": 2, "logs_version": 2, "logs": {}}')
    assert sandbox.rows("sync")[0]["records"] == 2
    facts = "SELECT user, json_extract(data_json, '$.commit') FROM session, event"
    assert sandbox.sql(facts) == [("test@example.com", "1a2b3c4")]
    assert sandbox.rows("sync")[0]["records"] == 0


def test_brief_lists_a_pull_request_once_though_the_client_also_links_it(sandbox):
    session = Transcript(sandbox.home)
    session.prompt("open a pull request")
    session.call("c1", "Bash", command="gh pr create --title 'Add a login page'")
    session.append({"type": "pr-link", "prUrl": PULL})
    session.result("c1", PULL)
    capture_all("claude")
    shown = sandbox.run("brief", "claude:origin").stdout
    assert (shown.count(PULL), shown.count("Add a login page")) == (1, 1)
