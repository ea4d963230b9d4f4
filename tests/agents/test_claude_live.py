"""The real Claude Code, after `agentlog init` and with no `sync`, is recorded as it ran."""

import json
import os
import signal
from contextlib import contextmanager

import pytest

from agentlog_format import AssistantMsg, SessionEnd
from agents.account import warehouse_truth
from support.clients import ClaudeCode, OldClaudeCode, wait_until

pytestmark = pytest.mark.client
both_releases = pytest.mark.parametrize("release", [ClaudeCode, OldClaudeCode])

USAGE = {"input": 100, "output": 20, "cache_read": 1000, "cache_write": 50}
SUMMARY = {"when": "create a detailed summary", "blocks": [{"text": "<summary>Good.</summary>"}]}


def step(*blocks, **options):
    blocks = [{"text": block} if isinstance(block, str) else block for block in blocks]
    return {"blocks": blocks, "usage": USAGE, **options}


def call(tool, **arguments):
    return {"tool": tool, "input": arguments}


def turn(prompt, *steps):
    return {"when": prompt, "steps": [step(s) if isinstance(s, str) else s for s in steps]}


@contextmanager
def recording(sandbox, *turns, release=ClaudeCode, **options):
    (sandbox.repo / "src").mkdir()
    (sandbox.repo / "src/app.py").write_text("def main():\n\treturn 1\n")
    sandbox.git("add", ".")
    sandbox.git("commit", "-qm", "Start")
    script = {"turns": turns, "side": [{**SUMMARY, "usage": USAGE}]}
    with release(sandbox.home, sandbox.repo, script, **options) as claude:
        claude.trust_folder()
        claude.execute("agentlog", "init", "--agent", "claude")
        yield claude
    assert claude.script.unplayed == []
    (status,) = sandbox.rows("status")
    assert (status["last_error"], status["stats"]["unknown_records"]) == (None, 0)
    assert not list(sandbox.agentlog_home.glob("sessions/*.jsonl"))


def sessions(sandbox):
    return sandbox.rows("log")[::-1]


def story(sandbox, session):
    """Return what `show` tells: texts with their kind, and calls with their status."""
    return [
        (row["call"]["tool"], row["call"]["status"]) if row["call"] else (row["kind"], row["text"])
        for row in sandbox.rows("show", session)
        if row["kind"] in ("user", "assistant", "reasoning", "tool")
    ]


def exchange(*texts):
    return list(zip(["user", "assistant"] * len(texts), texts))


def assert_requests(sandbox, count):
    truth = warehouse_truth(sandbox)
    assert truth.requests == count
    assert truth.tokens == (100 * count, 20 * count, 0, 1000 * count, 50 * count)


def wait_for_reply(sandbox, text):
    """Reads the logs themselves, since a read command would make up for a lost hook."""
    wait_until(
        lambda: any(type(r) is AssistantMsg and r.content == text for r in sandbox.records())
    )


def is_queued(sandbox, prompt):
    (transcript,) = sandbox.home.glob(".claude/projects/*/*.jsonl")
    return f'"content":"{prompt}"'.encode() in transcript.read_bytes()


def edits(sandbox):
    app, notes = f"{sandbox.repo}/src/app.py", f"{sandbox.repo}/notes.txt"
    return turn(
        "tidy the zebra",
        step({"thinking": "Ponder the okapi."}, "Reading.", call("Read", file_path=app)),
        step(
            call("Edit", file_path=app, old_string="\treturn 1", new_string="\tx = 2\n\treturn x"),
            call("Write", file_path=notes, content="one\ntwo\nnarwhal\n"),
        ),
        step(call("Edit", file_path=app, old_string="absent", new_string="y")),
        step(call("Bash", command="echo tapir$((1+1)); exit 3")),
        "Tidied the quokka.",
    )


def assert_edits_are_read_back(sandbox):
    (session,) = sessions(sandbox)
    short_id = session["short_id"]
    assert (session["prompts"], session["tool_calls"]) == (1, 5)
    assert sorted(session["files"]) == ["notes.txt", "src/app.py"]
    assert story(sandbox, short_id) == [
        ("user", "tidy the zebra"),
        ("reasoning", "Ponder the okapi."),
        ("assistant", "Reading."),
        *(("Read", "completed"), ("Edit", "completed"), ("Write", "completed")),
        *(("Edit", "error"), ("Bash", "error")),
        ("assistant", "Tidied the quokka."),
    ]
    kinds = {"zebra": "user", "okapi": "reasoning", "narwhal": "tool_call", "quokka": "assistant"}
    for word, kind in kinds.items():
        assert [row["kind"] for row in sandbox.rows("search", word)] == [kind]
    assert not sandbox.files_holding("tapir2")
    exported = [json.loads(line) for line in sandbox.run("export", short_id).stdout.splitlines()]
    assert [(r["file"], r["op"], r["lines_delta"], r["diff"]) for r in exported if "op" in r] == [
        ("src/app.py", "modified", 1, "@@ -2,1 +2,2 @@\n-\treturn 1\n+\tx = 2\n+\treturn x"),
        ("notes.txt", "created", 3, "@@ -0,0 +1,3 @@\n+one\n+two\n+narwhal"),
    ]
    assert [r["exit_code"] for r in exported if "exit_code" in r] == [3]
    assert exported[-1]["type"] == "session_end"
    assert_requests(sandbox, 5)
    assert sandbox.git("status", "--porcelain", "--", ".claude", ".agentlog") == ""


@both_releases
def test_a_headless_run_is_read_back_exactly(sandbox, release):
    with recording(sandbox, edits(sandbox), release=release) as claude:
        claude.run("tidy the zebra")
        wait_for_reply(sandbox, "Tidied the quokka.")
    assert_edits_are_read_back(sandbox)


def test_a_terminal_session_is_logged_while_it_is_open(sandbox):
    with recording(sandbox, edits(sandbox)) as claude, claude.terminal() as terminal:
        terminal.submit("tidy the zebra")
        wait_for_reply(sandbox, "Tidied the quokka.")
        terminal.exit()
    assert_edits_are_read_back(sandbox)


@both_releases
def test_a_subagent_is_a_child_session_with_its_exact_patch(sandbox, release):
    app, tool = f"{sandbox.repo}/src/app.py", "Agent" if release is ClaudeCode else "Task"
    task = {"description": "Rewrite", "prompt": "child job", "subagent_type": "general-purpose"}
    parent = turn("delegate", step(call(tool, **task, run_in_background=False)), "Parent done.")
    child = turn(
        "child job",
        step(call("Read", file_path=app)),
        step(call("Write", file_path=app, content="def main():\n\tpass\n\n")),
        # A headless client kills the hooks that still run when it exits.
        step("Child done.", delay=2),
    )
    with recording(sandbox, parent, child, release=release) as claude:
        claude.run("delegate")
    (session,) = sessions(sandbox)
    assert (session["subagents"], session["files"]) == (1, ["src/app.py"])
    ((child_id, persona, title),) = sandbox.sql(
        """SELECT session.id, agent, title FROM session JOIN tool_call
            ON tool_call.id = spawned_by_tool_call_id AND child_session_id = session.id"""
    )
    assert (persona, title) == ("general-purpose", "Rewrite")
    assert story(sandbox, child_id) == [
        ("user", "child job"),
        *(("Read", "completed"), ("Write", "completed")),
        ("assistant", "Child done."),
    ]
    assert warehouse_truth(sandbox).changes == (("src/app.py", "modified", 2, 1),)
    assert_requests(sandbox, 5)


@both_releases
def test_resume_and_fork_double_nothing(sandbox, release):
    turns = turn("alpha", "One."), turn("bravo", "Two."), turn("charlie", "Three.")
    with recording(sandbox, *turns, release=release) as claude:
        claude.run("alpha")
        claude.run("bravo", "--continue")
        claude.run("charlie", "--continue", "--fork-session")
    origin, fork = (story(sandbox, session["session"]) for session in sessions(sandbox))
    assert (origin, fork) == (
        exchange("alpha", "One.", "bravo", "Two."),
        exchange("charlie", "Three."),
    )
    assert len(sandbox.rows("search", "alpha")) == 1
    assert_requests(sandbox, 3)


def test_a_queued_prompt_compaction_clear_and_branch_lose_nothing(sandbox):
    wait = call("Bash", command="touch ../started; until [ -e ../go ]; do sleep 0.1; done")
    turns = turn("alpha", step(wait)), turn("bravo", "Saw it."), turn("charlie", "Compact.")
    later = turn("delta", "Cleared."), turn("foxtrot", "Branched.")
    with recording(sandbox, *turns, *later) as claude, claude.terminal() as terminal:
        terminal.submit("alpha")
        wait_until((sandbox.folder / "started").exists)
        terminal.submit("bravo")
        wait_until(lambda: is_queued(sandbox, "bravo"))
        (sandbox.folder / "go").touch()
        terminal.wait_for("Saw it.")
        terminal.submit("/compact")
        terminal.wait_for("Compacted")
        terminal.submit("charlie")
        terminal.wait_for("Compact.")
        for ended, (command, prompt, reply) in enumerate(
            [("/clear", "delta", "Cleared."), ("/branch", "foxtrot", "Branched.")]
        ):
            terminal.submit(command)
            wait_until(lambda n=ended: sum(type(r) is SessionEnd for r in sandbox.records()) > n)
            terminal.submit(prompt)
            terminal.wait_for(reply)
        terminal.exit()
    assert [story(sandbox, session["session"]) for session in sessions(sandbox)] == [
        [
            ("user", "alpha"),
            ("Bash", "completed"),
            *exchange("bravo", "Saw it.", "charlie", "Compact."),
        ],
        exchange("delta", "Cleared."),
        exchange("foxtrot", "Branched."),
    ]
    assert sandbox.sql("SELECT count(*) FROM event WHERE kind = 'compaction'") == [(1,)]
    assert_requests(sandbox, 6)


def test_interrupts_and_a_refusal_are_recorded(sandbox):
    turns = (
        turn("alpha", step("Begun.", {"text": "Never finished.", "pause": 30})),
        turn("bravo", step(call("Bash", command="touch ../started; tail -f /dev/null"))),
        turn("charlie", step(call("Write", file_path=f"{sandbox.repo}/no.txt", content="no\n"))),
    )
    with recording(sandbox, *turns, approve_tools=False) as claude, claude.terminal() as terminal:

        def interrupt(count):
            terminal.press("Escape")
            wait_until(lambda: terminal.screen.count("Interrupted") == count)

        terminal.submit("alpha")
        terminal.wait_for("Begun.")
        interrupt(1)
        terminal.submit("bravo")
        terminal.wait_for("Do you want to proceed")
        terminal.press("Enter")
        wait_until((sandbox.folder / "started").exists)
        interrupt(2)
        terminal.submit("charlie")
        terminal.wait_for("Do you want to create")
        terminal.press("3")
        terminal.wait_for("Rejected")
        terminal.exit()
    (session,) = sessions(sandbox)
    told = story(sandbox, session["session"])
    assert told[:2] == exchange("alpha", "Begun.")
    assert told[-4:] == [
        ("user", "bravo"),
        ("Bash", "error"),
        ("user", "charlie"),
        ("Write", "error"),
    ]
    assert (session["prompts"], session["files"]) == (3, [])
    causes = sandbox.sql("SELECT logged_cause FROM tool_call ORDER BY started_at")
    assert causes == [("aborted",), ("rejected",)]


@pytest.mark.parametrize("where", ["sub-folder", "linked worktree", "--worktree", "EnterWorktree"])
def test_work_anywhere_in_a_repository_is_logged_in_its_main_checkout(sandbox, where):
    repo, own = sandbox.repo, sandbox.repo / ".claude/worktrees/w"
    start, top, arguments = {
        "sub-folder": (repo / "src", repo, []),
        "linked worktree": (sandbox.folder / "linked", sandbox.folder / "linked", []),
        "--worktree": (repo, own, ["--worktree", "w"]),
        "EnterWorktree": (repo, own, []),
    }[where]
    enter = [step(call(where, name="w"), delay=1)] if where == "EnterWorktree" else []
    write = step(call("Write", file_path=f"{top}/src/new.py", content="new\n"))
    with recording(sandbox, turn("alpha", *enter, write, "Done.")) as claude:
        if where == "linked worktree":
            sandbox.git("worktree", "add", "-q", top)
        claude.run("alpha", *arguments, cwd=start)
        wait_for_reply(sandbox, "Done.")
    (session,) = sessions(sandbox)
    assert (session["repo_root"], session["files"]) == (str(repo), ["src/new.py"])
    assert len(sandbox.logs()) == 1
    assert_requests(sandbox, 2 + len(enter))


def test_a_killed_session_is_caught_up_and_can_be_resumed(sandbox):
    hang = step("Hanging.", call("Bash", command="sleep 1; touch ../started; sleep 5"), delay=1)
    with recording(sandbox, turn("alpha", hang), turn("bravo", "Back.")) as claude:
        process = claude.start("alpha")
        wait_until((sandbox.folder / "started").exists)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        (session,) = sessions(sandbox)
        begun = exchange("alpha", "Hanging.")
        assert story(sandbox, session["session"]) == [*begun, ("Bash", "pending")]
        claude.run("bravo", "--continue")
    resumed = [*begun, ("Bash", "error"), *exchange("bravo", "Back.")]
    assert story(sandbox, session["session"]) == resumed
    assert_requests(sandbox, 2)


def test_the_users_own_hook_still_runs_and_stop_ends_the_recording(sandbox):
    settings = sandbox.repo / ".claude/settings.local.json"
    own = {"hooks": [{"type": "command", "command": "echo ran >> ../own-hook"}]}
    settings.parent.mkdir()
    settings.write_text(before := json.dumps({"hooks": {"Stop": [own]}}, indent=2))
    with recording(sandbox, turn("alpha", "One."), turn("bravo", "Two.")) as claude:
        claude.run("alpha")
        claude.execute("agentlog", "stop")
        claude.run("bravo", "--continue")
    sandbox.run("sync")
    assert settings.read_text() == before
    assert (sandbox.folder / "own-hook").read_text() == "ran\nran\n"
    assert not sandbox.files_holding("bravo")
    assert story(sandbox, sessions(sandbox)[0]["session"]) == exchange("alpha", "One.")


def test_a_request_an_answer_and_a_queued_prompt_are_the_users_words(sandbox):
    options = [{"label": label, "description": "A store"} for label in ("Redis", "Postgres")]
    question = {"question": "Which store?", "header": "Store", "options": options}
    ask = call("AskUserQuestion", questions=[{**question, "multiSelect": False}])
    read = step(call("Read", file_path="src/app.py"), delay=lambda: is_queued(sandbox, "bravo"))
    turns = turn("add retries", step(ask), read), turn("bravo", "Saw it.")
    with recording(sandbox, *turns) as claude, claude.terminal() as terminal:
        terminal.submit("/plan add retries")
        terminal.wait_for("Postgres")
        terminal.press("Enter")
        terminal.wait_for("→ Redis")
        terminal.submit("bravo")
        terminal.wait_for("Saw it.")
        terminal.exit()
    prompts = "SELECT text FROM part JOIN message m ON m.id = message_id WHERE actor = 'user'"
    assert sandbox.sql(prompts) == [("/plan add retries",), ("Redis",), ("bravo",)]
    assert sandbox.sql("SELECT count(*) FROM event WHERE kind = 'unknown'") == [(0,)]


def test_the_person_the_starting_commit_and_a_commit_that_it_makes_are_recorded(sandbox):
    sandbox.git("config", "user.email", "you@example.com")
    sandbox.git("config", "user.name", "You")
    commit = call("Bash", command="git commit --allow-empty -m 'By the agent'")
    with recording(sandbox, turn("commit", step(commit), "Done.")) as claude:
        claude.run("commit")
    made, start = sandbox.git("rev-list", "HEAD").split()
    assert sandbox.sql("SELECT user, user_name, start_commit FROM session") == [
        ("you@example.com", "You", start)
    ]
    ((logged,),) = sandbox.sql("SELECT data_json FROM event WHERE kind = 'commit'")
    assert made.startswith(json.loads(logged)["commit"])
