"""The real OpenCode, in both lines, is recorded after `agentlog init` with no sync."""

import os
import signal

import pytest

from agentlog_format import AssistantMsg, Reasoning, SessionEnd, ToolCall, UserMsg
from agents.account import Account, in_order
from support.clients import OpenCode, OpenCodeV2, wait_until

pytestmark = pytest.mark.client

USERS_PLUGIN = """
import { writeFileSync } from "node:fs"
const mark = async () => writeFileSync(process.env.HOME + "/own-plugin-ran", "")
export default { id: "mark", server: async () => (await mark(), {}), setup: mark }
"""
APP = "".join(f"        step({number})\n" for number in range(12))
USAGE = {"input": 100, "output": 20, "cache_read": 1000, "cache_write": 50}
# As `agentlog init` advises.
OFFLINE = {"npm_config_offline": "true"}

each_line = pytest.mark.parametrize("line", [OpenCode, OpenCodeV2])


class Steps:
    """Scripted steps, in one line's names for its tools."""

    def __init__(self, line):
        names = ("shell", "path", "subagent", "agent")
        if line is OpenCode:
            names = ("bash", "filePath", "task", "subagent_type")
        self._shell, self._path, self._task, self._agent = names

    def shell(self, command):
        return {"tool": self._shell, "input": {"command": command, "description": "Run"}}

    def on_file(self, tool, path, **arguments):
        return {"tool": tool, "input": {self._path: path, **arguments}}

    def delegate(self, prompt):
        given = {self._agent: "general", "description": prompt.title(), "prompt": prompt}
        return {"tool": self._task, "input": given}


def turn(when, *steps):
    """Each step is a list of blocks; a last one says that the turn is done."""
    steps = (*steps, [{"text": f"Did {when.upper()}"}])
    return {"when": when, "steps": [{"blocks": blocks, "usage": USAGE} for blocks in steps]}


@pytest.fixture
def project(sandbox):
    (sandbox.repo / "app.py").write_text(APP)
    (sandbox.repo / "old.txt").write_text("one\ntwo\n")
    sandbox.git("add", "-A")
    sandbox.git("commit", "-qm", "Start")
    return sandbox


def client(line, project, *turns, **options):
    return line(project.home, project.repo, {"turns": list(turns)}, env=OFFLINE, **options)


def account_once(project, condition):
    def look():
        # A log exists a moment before its first line does.
        if all(path.stat().st_size for path in project.logs()):
            account = Account(project.repo / ".agentlog")
            return condition(account) and account
        return None

    return wait_until(look, describe=lambda: project.run("status", code=None).stdout)


def has_ended(sessions):
    return lambda account: len(account.of(SessionEnd)) >= sessions


@each_line
def test_a_session_is_recorded_beside_the_users_plugin_and_stop_restores_all(project, line):
    do = Steps(line)
    work = turn(
        "tidy up",
        [{"thinking": "Read first."}, {"text": "Looking."}, do.on_file("read", "app.py")],
        [do.on_file("edit", "app.py", oldString="step(5)", newString="leap(5)")],
        [do.on_file("write", "notes.txt", content="a\nb\n")],
        [do.on_file("write", "notes.txt", content="a\nc\nd\n")],
        [do.shell("echo new > made.txt; rm old.txt; exit 3")],
        [do.on_file("write", "both.txt", content="x\n"), do.shell("sleep 0.5; echo y >> both.txt")],
        [do.delegate("help out"), do.shell("sleep 2; echo p > parent.txt")],
    )
    helper = turn(
        "help out",
        [do.on_file("write", "child.txt", content="c\n")],
        [do.shell("echo s > child-shell.txt")],
    )
    own = project.repo / ".opencode/plugins/mark.js"
    own.parent.mkdir(parents=True)
    own.write_text(USERS_PLUGIN)
    exclude = (project.repo / ".git/info/exclude").read_bytes()
    with client(line, project, work, helper) as opencode:
        opencode.execute("agentlog", "init")
        assert "agentlog.js" not in project.git("status", "--porcelain", "-uall")
        opencode.run("tidy up", timeout=60)
        account = account_once(project, has_ended(1))
        assert opencode.script.unplayed == []
        served = opencode.script.usage

    truth = account.truth()
    assert truth[:4] == (2, 2, 3, 11)
    assert truth.tokens._asdict() == vars(served)
    assert (truth.calls, truth.failed_calls) == (11, 1)
    assert truth.changes == in_order(
        [
            ("app.py", "modified", 1, 1),
            ("notes.txt", "created", 2, 0),
            ("notes.txt", "modified", 2, 1),
            ("made.txt", "created", 1, 0),
            ("old.txt", "deleted", 0, 2),
            ("both.txt", "created", 1, 0),
            ("both.txt", "modified", 1, 0),
            ("parent.txt", "created", 1, 0),
            ("child.txt", "created", 1, 0),
            ("child-shell.txt", "created", 1, 0),
        ]
    )
    diffs = {change["file"]: change["diff"] for change in account.changes.values()}
    assert diffs["app.py"] == "@@ -6,1 +6,1 @@\n-        step(5)\n+        leap(5)"
    assert account.texts(Reasoning) == ["Read first."]
    parent, child = account.starts.values()
    task = next(call for call in account.of(ToolCall) if call.family == "subagent")
    assert (task.child, task.id) == (child.session_id, child.parent_call)
    assert (parent.scripted, child.agent_name) == (True, "general")
    assert project.sql("SELECT count(*) FROM tool_call") == [(11,)]

    assert (project.home / "own-plugin-ran").exists()
    project.run("stop")
    assert list(own.parent.iterdir()) == [own]
    assert (project.repo / ".git/info/exclude").read_bytes() == exclude


@each_line
def test_a_fork_adds_only_its_own_work_and_a_checkout_is_not_credited(project, line):
    project.git("checkout", "-qb", "other")
    (project.repo / "theirs.txt").write_text("theirs\n")
    project.git("add", "-A")
    project.git("commit", "-qm", "Theirs")
    project.git("checkout", "-q", "main")
    (project.folder / "leave.sh").write_text("git checkout -q main; echo mine > mine.txt")
    commands = "git checkout -q other", "sh ../leave.sh"
    turns = turn("first", *([Steps(line).shell(command)] for command in commands)), turn("second")
    with client(line, project, *turns) as opencode:
        opencode.execute("agentlog", "init")
        opencode.run("first")
        account_once(project, has_ended(1))
        opencode.run("second", "--continue", "--fork")
        account = account_once(project, has_ended(2))

    assert [call.exit_code for call in account.of(ToolCall)] == [0, 0]
    assert account.truth().changes == (("mine.txt", "created", 1, 0),)
    assert len(account.events("changes-unknown")) == 1
    assert [r.content for r in project.records() if type(r) is UserMsg] == ["first", "second"]
    assert account.truth().tokens.input == 400


@each_line
def test_a_subfolder_of_a_linked_worktree_logs_to_the_main_checkout(project, line):
    subfolder = project.folder / "linked" / "docs"
    project.git("worktree", "add", "-q", subfolder.parent)
    subfolder.mkdir()
    with client(line, project, turn("note", [Steps(line).shell("echo a > a.md")])) as opencode:
        opencode.execute("agentlog", "init")
        opencode.run("note", cwd=subfolder)
        account = account_once(project, has_ended(1))

    assert account.truth().changes == (("docs/a.md", "created", 1, 0),)
    assert [start.worktree for start in account.starts.values()] == [str(subfolder.parent)]


@each_line
def test_undone_work_stays_in_the_log(project, line):
    write = Steps(line).on_file("write", "undone.txt", content="gone\n")
    with client(line, project, turn("keep"), turn("regret", [write]), turn("onward")) as opencode:
        opencode.execute("agentlog", "init")
        with opencode.terminal() as terminal:
            terminal.submit("keep")
            # 2.x shows its prompt before it has loaded, and ignores Enter until then.
            wait_until(lambda: opencode.script.served or terminal.press("Enter"), 60)
            terminal.wait_for("Did KEEP")
            terminal.submit("regret")
            terminal.wait_for("Did REGRET")
            account_once(project, lambda account: len(account.requests) == 3)
            terminal.submit("/undo")
            wait_until(lambda: not (project.repo / "undone.txt").exists())
            terminal.wait_for("reverted")
            terminal.press("C-c")
            terminal.submit("onward")
            terminal.wait_for("Did ONWARD")
            account = account_once(project, lambda account: len(account.requests) == 4)

    assert account.texts(UserMsg) == ["keep", "regret", "onward"]
    assert account.texts(AssistantMsg) == ["Did KEEP", "Did REGRET", "Did ONWARD"]
    assert account.truth().changes == (("undone.txt", "created", 1, 0),)
    assert not any(start.scripted for start in account.starts.values())


def test_a_killed_session_is_caught_up_by_the_next_read_command(project):
    slow = Steps(OpenCode).shell("touch begun; sleep 5")
    with client(OpenCode, project, turn("hang", [{"text": "Waiting."}, slow])) as opencode:
        opencode.execute("agentlog", "init")
        process = opencode.start("hang")
        wait_until((project.repo / "begun").exists, 60)
        account_once(project, lambda account: account.of(UserMsg))
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        project.run("log")

    account = Account(project.repo / ".agentlog")
    assert account.texts(AssistantMsg) == ["Waiting."]
    assert [(call.tool, call.status) for call in account.of(ToolCall)] == [("bash", None)]


def test_another_project_of_the_shared_service_is_not_recorded(project):
    other = project.folder / "other"
    project.git("init", "-q", other)
    with client(OpenCodeV2, project, turn("ours"), turn("foreign"), turn("again")) as opencode:
        opencode.standalone = False
        opencode.execute("agentlog", "init")
        try:
            opencode.run("ours")
            opencode.run("foreign", cwd=other)
            opencode.run("again", "--continue")
            account = account_once(project, lambda account: len(account.requests) == 2)
        finally:
            opencode.execute("opencode", "service", "stop")

    assert account.texts(UserMsg) == ["ours", "again"]
    assert project.files_holding("foreign") == []
