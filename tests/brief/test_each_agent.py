"""Each agent has its own tools for plans and to-dos, and a brief reads the same for all."""

import pytest

from agents import codex_rollout
from agents.session_writers import Claude, Codex, Copilot, Gemini, OpenCode

STEPS = {"Add the index": "completed", "Load the rows": "in_progress", "Tell the team": "pending"}
INSERT = """INSERT INTO todos (id, title, description) VALUES ('a', 'Add the index', 'x; (y)'),
    ('b', 'Load the rows', 'it''s slow'), ('c', 'Tell the team', NULL);
    INSERT INTO todo_deps (todo_id, depends_on) VALUES ('b', 'a')"""


def listed(field):
    return [{field: text, "status": status} for text, status in STEPS.items()]


def claude_tasks(session):
    for number, (text, status) in enumerate(STEPS.items(), 4):
        session.call("TaskCreate", {"subject": text}, f"Task #{number} created successfully", {})
        session.call("TaskUpdate", {"taskId": str(number), "status": status}, "Updated", {})


def codex_plan(session):
    (_, request), (_, result) = codex_rollout.call("c", "update_plan", {"plan": listed("step")}, "")
    for payload in (request, result):
        session.line("response_item", **payload)


def gemini_tracker(session):
    for number, (text, status) in enumerate(STEPS.items()):
        session.calls(("tracker_create_task", {"title": text}, f"Created task a{number}: {text}"))
        session.calls(("tracker_update_task", {"id": f"a{number}", "status": status}, "Updated"))


def copilot_sql(session, *later):
    done = "UPDATE todos SET status = 'done', updated_at = datetime('now') WHERE id IN ('a')"
    for query in (INSERT, done, "update todos set status='in_progress' where id='b'", *later):
        session.result(session.request("sql", {"query": query}), "ok")


TODOS = {
    "claude list": (Claude, lambda s: s.call("TodoWrite", {"todos": listed("content")}, "ok", {})),
    "claude tasks": (Claude, claude_tasks),
    "codex": (Codex, codex_plan),
    "gemini list": (
        Gemini,
        lambda s: s.calls(("write_todos", {"todos": listed("description")}, "")),
    ),
    "gemini tracker": (Gemini, gemini_tracker),
    "copilot": (Copilot, copilot_sql),
    "opencode": (OpenCode, lambda s: s.reply(s.tool("todowrite", {"todos": listed("content")}))),
}


def brief_of(sandbox, writer, write, *, is_live=False):
    session = writer(sandbox.home, is_live=is_live)
    session.prompt("Move the data")
    write(session)
    session.prompt("Thanks")
    sandbox.run("sync")
    return sandbox.run("brief", "--global").stdout


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("case", TODOS)
def test_open_to_dos_are_listed(sandbox, case, is_live):
    text = brief_of(sandbox, *TODOS[case], is_live=is_live)
    assert "## Open to-dos\n- [ ] Load the rows (started)\n- [ ] Tell the team\n\n" in text


def test_copilots_older_checklist_is_read(sandbox):
    def write(session):
        session.result(session.request("update_todo", {"todos": "- [x] One\n- [ ] Two"}), "ok")

    assert "## Open to-dos\n- [ ] Two\n\n" in brief_of(sandbox, Copilot, write)


def test_after_sql_that_may_have_closed_anything_nothing_is_called_open(sandbox):
    unclear = "UPDATE todos SET status = 'done' WHERE title LIKE 'Load%'"
    assert "to-dos" not in brief_of(sandbox, Copilot, lambda s: copilot_sql(s, unclear))


def test_to_dos_are_not_logged_when_calls_are_not(sandbox):
    sandbox.configure(log_tool_calls=False)
    brief_of(sandbox, *TODOS["claude list"])
    assert not sandbox.files_holding("Tell the team")


def codex_proposal(session):
    _, reply = codex_rollout.reply("<proposed_plan>\nCopy, then compare.\n</proposed_plan>")
    session.line("response_item", **reply)


def copilot_plan(session):
    given = {"path": "/state/plan.md", "file_text": "Copy, then compare.\n"}
    session.result(session.request("create", given), "Created")
    session.result(session.request("exit_plan_mode", {"summary": "Copy"}), "Approved")


PLANS = {
    "claude": (Claude, lambda s: s.call("ExitPlanMode", {"plan": "Copy, then compare."}, "", {})),
    "handed over": (
        Claude,
        lambda s: s.prompt("Implement the following plan:\n\nCopy, then compare."),
    ),
    "codex": (Codex, codex_proposal),
    "copilot": (Copilot, copilot_plan),
}


@pytest.mark.parametrize("case", PLANS)
def test_the_plan_is_quoted_once(sandbox, case):
    text = brief_of(sandbox, *PLANS[case])
    assert ")\n> Copy, then compare.\n" in text.partition("## Plan (turn")[2]
    assert text.count("> Copy, then compare") == 1 and "proposed_plan" not in text
