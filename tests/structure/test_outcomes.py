"""What is decided from a call's output at capture, and so survives with tool results off."""

from datetime import datetime

import pytest

from agentlog_format import ToolCall
from agentlog_query.model.label_values import CAUSES
from agentlog_writer.privacy.outcomes import failure_cause, summarise_result
from support.timed_log import TimedLog
from support.transcripts import Transcript

UUID = "0199aaaa-bbbb-7ccc-8ddd-eeeeeeee0001"
OTHER = "11111111-2222-4333-8444-555555555555"

TOOL_WORDINGS = {
    "rejected": [
        "The user doesn't want to proceed with this tool use. The tool use was rejected",
        "Claude requested permissions to write to /p/n.txt, but you haven't granted it yet.",
        "The user rejected permission to use this specific tool call.",
        "The user declined this tool call",
        "The user has specified a rule which prevents you from using this specific tool call.",
        "patch rejected by user",
        "Tool execution denied by policy.",
    ],
    "aborted": ["[Tool call interrupted: the session ended before this call's result"],
    "edit mismatch": [
        "<tool_use_error>String to replace not found in file.\nString: user rejected",
        "Could not find oldString in the file. It must match exactly",
        "apply_patch verification failed: Failed to find expected lines in /p/a.txt:\naborted",
        "Failed to apply patch: Error: Failed to find expected lines in /p/a.txt:\nno such line",
        "File has been unexpectedly modified. Read it again before attempting to write it.",
        "Failed to edit, expected 1 occurrence but found 2.",
    ],
    "invalid call": [
        "<tool_use_error>Error: No such tool available: NoSuchTool</tool_use_error>",
        "Model tried to call unavailable tool 'no_such_tool'. Available tools: bash, edit",
        "params must have required property 'file_path'",
        "unsupported call: update_plan",
        "<tool_use_error>Unknown skill: deploy</tool_use_error>",
        "Search failed:\nrg: regex parse error:",
        'No tool named "nope" is currently available.',
    ],
    "missing target": [
        "File not found: /p/src/authentication/invalid_429.py",
        "<tool_use_error>File does not exist.</tool_use_error>",
        "Request failed with status code 404",
    ],
    "rate limited": ["HTTP 429 Too Many Requests"],
    "auth": ["Request failed with status code 403"],
    "service unreachable": ["MCP error -32000: Connection closed"],
    "timeout": ["Ripgrep search timed out after 20 seconds."],
    "output too large": ["File content (40000 tokens) exceeds maximum allowed tokens (25000)."],
    "environment": ["EACCES: permission denied, open '/etc/shadow'"],
    "tool fault": ["Internal error: list index out of range"],
    None: ["no luck"],
}
SHELL_WORDINGS = {
    "real result": [
        "E  PermissionError: Permission denied\n" + "." * 5000 + "\n=== 1 failed, 9 passed ===",
        "--- FAIL: TestDial (0.00s)\n  connection refused",
        "error[E0425]: cannot find value",
        "Tests run: 4, Failures: 1, Errors: 0",
    ],
    "timeout": [
        "Command timed out after 2m 0s",
        "shell tool terminated command after exceeding timeout 120000 ms",
        "Command was automatically cancelled because it exceeded the timeout of 5.0 minutes",
    ],
    "environment": ["bash: pytest: command not found", "/usr/bin/python: No module named pytest"],
    "invalid call": ["bash: -c: line 1: syntax error near unexpected token", "usage: git log"],
    "missing target": ["cat: a.txt: No such file or directory"],
    "auth": ["git@example.com: Permission denied (publickey)."],
    "service unreachable": ["curl: (7) Failed to connect to localhost port 80"],
    None: ["oops", "This pull request requires approval"],
}


def cases(wordings):
    return [(text, cause) for cause, texts in wordings.items() for text in texts]


@pytest.mark.parametrize(("text", "cause"), cases(TOOL_WORDINGS))
def test_a_tools_wording_gives_the_cause(text, cause):
    assert failure_cause(text, "other") == cause
    assert cause in (*CAUSES, None)


@pytest.mark.parametrize(("text", "cause"), cases(SHELL_WORDINGS), ids=lambda text: str(text)[:30])
def test_a_commands_output_gives_the_cause(text, cause):
    assert failure_cause(text, "shell", 1) == cause


@pytest.mark.parametrize(
    ("command", "output", "sessions"),
    [
        ("claude -p hi", f'{{"uuid":"{OTHER}","session_id":"{UUID}"}}', [UUID]),
        ("codex exec hi", f"model: x\nsession id: {UUID}\nkey {OTHER}", [UUID]),
        ("claude -p hi | jq -r .session_id", f"{UUID}\n", [UUID]),
        ("claude -p hi", f'{{"result":"{{\\"session_id\\":\\"{OTHER}\\"}}"}}\n{OTHER}', None),
        ("cat claude.json", f'{{"session_id":"{OTHER}"}}', None),
    ],
)
def test_only_the_ids_that_a_launched_agent_reports_are_kept(command, output, sessions):
    given = {"command": command}
    call = ToolCall(t=datetime.now(), tool="Bash", family="shell", input=given, result=output)
    summarise_result(call)
    assert call.sessions == sessions


@pytest.mark.parametrize("keeps_results", [False, True])
def test_failing_tests_and_refusals_are_not_problems(sandbox, keeps_results):
    sandbox.configure(log_tool_results=keeps_results)
    session = Transcript(sandbox).prompt("go")
    for command, output in [
        ("pytest", "Exit code 127\npytest: command not found"),
        ("cargo test", "Exit code 101\nunheard-of words"),
        ("./check.sh", "Exit code 1\n2 failed, 3 passed"),
        ("grep -q x a.py", "Exit code 1"),
        ("rm -r build", "The user doesn't want to proceed with this tool use."),
        ("./deploy.sh", "Exit code 2\noops"),
    ]:
        session.call("Bash", {"command": command}, output, failed=True)
    session.call("Edit", {"file_path": "a.py"}, "String to replace not found", failed=True)
    session.call("Bash", {"command": "go test"}).prompt("again").call("Edit", {"file_path": "a.py"})
    sandbox.run("sync")
    assert sandbox.sql(
        "SELECT cause, failure, is_problem, recovery FROM labelled_call WHERE status = 'error'"
        " ORDER BY started_at"
    ) == [
        ("environment", "environment", 1, "recovered"),
        (None, "real result", 0, "recovered"),
        (None, "real result", 0, "not recovered"),
        (None, "none", 0, "not recovered"),
        ("rejected", "none", 0, "not recovered"),
        (None, None, 1, "not recovered"),
        ("edit mismatch", None, 1, "not recovered"),
    ]
    assert bool(sandbox.files_holding("unheard-of")) == keeps_results


def test_another_tools_log_gets_causes_from_its_output(sandbox):
    TimedLog(sandbox, "one").prompt(0).reply(1).call(1, 2, status="error", result="No such file")
    assert sandbox.sql("SELECT cause FROM labelled_call") == [("missing target",)]
