"""The user's words are prompts, wherever Codex writes them, and nothing else is."""

import json

import pytest

from agentlog_format import HarnessMsg, UserMsg
from agents.codex_rollout import (
    FORK,
    THREAD,
    call,
    event,
    prompt,
    reply,
    synced,
    tokens,
    turn,
    user_message,
    write_rollout,
)

FILES = "# Files mentioned by the user:\n\n## quoted.md: /work/quoted.md\n\n"
SELECTION = "# Context from my IDE setup:\n\n## Active selection of the file:\n"
DIFF_COMMENTS = """
# Diff comments:

## User Comment 1
File: quoted.py
Diff hunk:
```diff
+quoted = 1
```
Comment:
Rename this
# not a heading

## Comment 2
File: quoted.py
Comment: And this

# In app browser:
- Current URL: http://localhost/quoted

## My request:

The next image shows the quoted page at the time of Comment 2.
"""
ANNOTATIONS = json.dumps([{"text": "quoted", "annotation": "Why?"}, {"text": "quoted"}])
WRAPPED = {
    f"\n{FILES}## My request:\nFix it\n": "Fix it",
    f"{FILES}## My request:\r\nFix it": "Fix it",
    f"{FILES}## My request for Codex:\nFix it": "Fix it",
    f"{FILES}## My request:\nExplain\n## My request:\nhere": "Explain\n## My request:\nhere",
    f"{FILES}## My request:\n": "(attachment)",
    f"{SELECTION}## My request:\nquoted\n## My request:\nFix it": "Fix it",
    "\n## Referenced ChatGPT conversation:\nquoted\n## My request for Codex:\nGo": "Go",
    "\n# A section of a later app\nquoted\n## My request:\nGo": "Go",
    '<in-app-browser-context source="x">quoted</in-app-browser-context>\n## My request:\nGo': "Go",
    DIFF_COMMENTS: "Rename this\n# not a heading\n\nAnd this",
    f"\n# Response annotations:\n<response-annotations>\n{ANNOTATIONS}\n</response-annotations>\n"
    "## My request:\nBe brief": "Why?\n\nBe brief",
    "<realtime_delegation>\n<input>Is 1 &lt; 2?</input>\n<transcript_delta>quoted"
    "</transcript_delta>\n</realtime_delegation>": "Is 1 < 2?",
    '<send_user_message_question_reply>\n[{"question": "quoted", "answer": "Yes"}]\n'
    "</send_user_message_question_reply>": "Yes",
}


def item(text):
    content = [{"type": "text", "text": text}]
    return event("item_completed", item={"type": "UserMessage", "content": content})


def typed_command(command, output):
    return user_message(
        f"<user_shell_command>\n<command>\n{command}\n</command>\n<result>\nExit code: 0\n"
        f"Duration: 0.0224 seconds\nOutput:\n{output}\n\n</result>\n</user_shell_command>"
    )


@pytest.mark.parametrize("line", [prompt, item])
def test_what_the_app_puts_around_a_request_is_not_the_users(sandbox, line):
    write_rollout(sandbox, *map(line, WRAPPED))
    assert synced(sandbox).texts(UserMsg) == list(WRAPPED.values())
    assert sandbox.files_holding("quoted") == []


def test_a_prompt_that_only_looks_wrapped_is_kept_whole(sandbox):
    texts = [
        "# Bug report\nIt crashes.\n## My request:\nFix it",
        f"Why does the log show this?\n{FILES}## My request for Codex:\nFix it",
        "<codex_delegation> is a tag",
    ]
    write_rollout(sandbox, *map(prompt, texts))
    assert synced(sandbox).texts(UserMsg) == texts


def test_answers_to_the_agents_questions_are_prompts(sandbox):
    answers = {"db": {"answers": ["Postgres", "user_note: on port 5433"]}, "ui": {"answers": []}}
    asked = call("a", "request_user_input", {"questions": []}, json.dumps({"answers": answers}))
    skipped = call("b", "request_user_input", {"questions": []}, '{"answers":{}}')
    write_rollout(sandbox, *turn(1, prompt("Plan it"), *asked, *skipped, prompt("Hurry")))
    assert synced(sandbox).texts(UserMsg) == ["Plan it", "Postgres\non port 5433", "Hurry"]


def test_answers_come_in_the_order_of_their_questions(sandbox):
    answers = {"ui": {"answers": ["React"]}, "db": {"answers": ["Postgres"]}}
    questions = {"questions": [{"id": "db"}, {"id": "ui"}]}
    asked = call("a", "request_user_input", questions, json.dumps({"answers": answers}))
    write_rollout(sandbox, *turn(1, prompt("Plan it"), *asked))
    assert synced(sandbox).texts(UserMsg) == ["Plan it", "Postgres\nReact"]


def test_a_goal_is_a_prompt_when_the_user_sets_it(sandbox):
    def goal(text, **more):
        return event("thread_goal_updated", goal={"objective": text}, **more)

    own = turn(1, goal("Make it green", turnId="1"), goal("The model's own", turnId="1"))
    write_rollout(sandbox, goal("Make it green"), *own, goal("The model's own"), goal("Ship it"))
    assert synced(sandbox).texts(UserMsg) == ["Make it green", "Ship it"]


def test_the_request_for_a_review_is_logged_once(sandbox):
    asked = prompt("Check the locks")
    write_rollout(sandbox, event("entered_review_mode"), *turn(1, asked, asked), *turn(2, asked))
    assert synced(sandbox).texts(UserMsg) == ["Check the locks"] * 2


@pytest.mark.parametrize(
    "meta",
    [
        {"source": {"subagent": {"other": "guardian"}}},
        {"source": {"internal": "guardian"}, "parent_thread_id": FORK},
        {"source": {"subagent": "memory_consolidation"}},
        {"source": "vscode", "thread_source": "guardian_review"},
    ],
)
def test_the_history_that_codex_shows_its_own_reviewer_is_not_logged(sandbox, meta):
    sandbox.configure(log_tool_results=True)
    shown = prompt("Assess this action.\n[4] tool exec_command result: PLAIN=hush")
    write_rollout(sandbox, *turn(1, shown, reply("Allowed."), tokens(9, 9)), **meta)
    account = synced(sandbox)
    assert (account.texts(UserMsg), account.truth().tokens.input) == ([], 9)
    assert list(account.starts) == [f"codex:{THREAD}"]
    assert sandbox.files_holding("hush") == []


@pytest.mark.parametrize("keeps_output", [True, False])
def test_a_typed_command_never_stores_a_secret_file(sandbox, keeps_output):
    sandbox.configure(log_tool_results=keeps_output)
    write_rollout(
        sandbox,
        typed_command("cat .env", "PLAIN=hush"),
        typed_command("echo '</command>'\ncat config/.env.local", "</command>\nPLAIN=hush"),
        typed_command("grep -rn PLAIN .", "./.env:1:PLAIN=hush"),
        typed_command("cat page.xml", "<result>1</result> ordinary"),
    )
    messages = synced(sandbox).of(HarnessMsg)
    assert [message.kind for message in messages] == ["command", "output"] * 4
    assert messages[0].content == "!cat .env"
    assert messages[-1].content.endswith("<result>1</result> ordinary") == keeps_output
    assert sandbox.files_holding("hush") == []


def test_a_selection_in_a_secret_file_is_never_stored(sandbox):
    sandbox.configure(log_tool_results=True)
    editor = (
        "# Context from my IDE setup:\n\n## Active file: {}\n\n## Active selection of the file:\n{}"
    )
    contexts = [
        editor.format("api/.env", "PLAIN=hush"),
        "\n# Diff comments:\n\n## Comment 1\nFile: .env\nDiff hunk:\n+PLAIN=hush\nComment:\nWhy?",
        editor.format("api/main.py", "ordinary = 1"),
    ]
    write_rollout(sandbox, *(prompt(f"{context}\n## My request:\nLook") for context in contexts))
    account = synced(sandbox)
    assert account.texts(UserMsg) == ["Look", "Why?\n\nLook", "Look"]
    assert account.texts(HarnessMsg)[-1] == contexts[-1]
    assert sandbox.files_holding("hush") == []
