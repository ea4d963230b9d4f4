"""Only what the user wrote is the user's."""

import pytest

from agentlog_format import HarnessMsg, UserMsg
from agents.account import Account
from agents.claude_transcript import Transcript
from agents.conformance import capture_all, install

REMINDER = "<system-reminder>injected</system-reminder>"


def test_the_prompts_of_a_terminal_session_are_those_typed(sandbox):
    install("claude-interactive", sandbox.home)
    capture_all("claude")
    account = Account(sandbox.agentlog_home)
    assert account.texts(UserMsg) == [
        *("hello there", "talk slowly", "run slowly", "write denied", "write allowed"),
        *("busy work", "queued words", "break the api", "after compact", "after clear"),
    ]
    assert [m.content for m in account.of(HarnessMsg) if m.kind == "command"] == [
        *("/ship v1", "/greet", "!echo typed-shell", "/rename my name", "/compact"),
        *("/clear", "/model sonnet"),
    ]
    assert [len(account.events(kind)) for kind in ("interrupted", "tool-rejected")] == [3, 1]
    assert {title.content for title in account.titles.values()} == {"my name"}


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("injected", {"isMeta": True}),
        ("injected", {"origin": {"kind": "task-notification"}}),
        ("<task-notification>injected</task-notification>", {}),
        ("<local-command-stdout>injected</local-command-stdout>", {}),
        ("<bash-stdout>injected</bash-stdout>", {}),
        ("Stop hook feedback:\ninjected", {}),
        (REMINDER, {}),
    ],
)
def test_injected_text_is_no_prompt_and_is_not_stored(sandbox, text, fields):
    transcript = Transcript(sandbox.home)
    transcript.user(text, **fields)
    account = transcript.capture()
    assert account.texts(UserMsg) == []
    assert [(m.content, m.chars) for m in account.of(HarnessMsg)] == [("", len(text))]


@pytest.mark.parametrize(
    ("blocks", "typed"),
    [
        (["<ide_selection>injected</ide_selection>", "fix it"], "fix it"),
        ([REMINDER, "fix it", REMINDER], "fix it"),
        (["fix it", REMINDER, "and this"], "fix it\nand this"),
        ([f"what does {REMINDER} mean?"], f"what does {REMINDER} mean?"),
        (["  <b>as typed</b>\n"], "  <b>as typed</b>\n"),
    ],
)
def test_context_is_taken_off_a_prompt(scratch_home, blocks, typed):
    transcript = Transcript(scratch_home)
    transcript.user([{"type": "text", "text": text} for text in blocks])
    assert transcript.capture().texts(UserMsg) == [typed]


def test_an_image_is_a_placeholder(scratch_home):
    transcript = Transcript(scratch_home)
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    transcript.user([{"type": "text", "text": "see"}, image])
    assert transcript.capture().texts(UserMsg) == ["see\n(image)"]


def test_words_typed_on_refusing_a_call_are_a_prompt(scratch_home):
    transcript = Transcript(scratch_home)
    transcript.call("c1", "Bash", command="rm x")
    refusal = "The user doesn't want to proceed. To tell you how, the user said:\nkeep x"
    transcript.result("c1", refusal, is_error=True)
    assert transcript.capture().texts(UserMsg) == ["keep x"]


def test_a_queued_notification_is_no_prompt(scratch_home):
    transcript = Transcript(scratch_home)
    queued = {"type": "queued_command", "prompt": "done", "commandMode": "task-notification"}
    transcript.spoken("attachment", attachment=queued)
    assert transcript.capture().texts(UserMsg) == []
