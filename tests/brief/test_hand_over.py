"""A brief of one session tells someone else how to carry on."""

import json

import pytest

from support.timed_log import TimedLog
from support.transcripts import Transcript, days_ago

COMMIT = """git add -A && git commit -m "$(cat <<'EOF'
Drop the retry queue

It sent mail twice.
EOF
)\""""


def section(text, title):
    return text.partition(f"\n## {title}")[2].partition("\n")[2].partition("\n\n")[0]


def test_a_brief_has_every_part_of_the_work(sandbox):
    session = Transcript(sandbox, at=days_ago(1)).prompt("hi").reply("Hello!")
    session.prompt("Mail is sent twice. Find out why, and fix it.")
    question = {"questions": [{"question": "Keep the queue?"}]}
    session.call("AskUserQuestion", question, detail={"answers": {"Keep the queue?": "Drop it"}})
    session.call("ExitPlanMode", {"plan": "# Plan\n1. Send directly"})
    todos = [("Send directly", "completed"), ("Update the runbook", "pending")]
    session.call("TodoWrite", {"todos": [{"content": c, "status": s} for c, s in todos]})
    session.prompt("[Request interrupted by user]").prompt("No, leave the template alone.")
    session.subagent("a1").prompt("write it").write_file("mail.py", "send()\n")
    session.at = days_ago(0.5)
    session.call("Bash", {"command": "pytest -q"})
    session.call("Bash", {"command": COMMIT}, "[main 1a2b3c4] Drop the retry queue")
    address = "https://example.com/acme/app/pull/7"
    session.call("Bash", {"command": "gh pr create --title 'Send once' --body ''"}, address)
    session.reply("Mail now goes out once.")
    sandbox.run("sync")
    text = sandbox.run("brief").stdout
    assert text == sandbox.run("brief", session.short).stdout
    assert text.startswith("# Mail is sent twice.") and "4 turns, estimated cost $0.00+." in text
    assert section(text, "Asked") == "> Mail is sent twice. Find out why, and fix it."
    assert section(text, "Plan") == "> **Plan**\n> 1. Send directly"
    assert section(text, "Decisions and follow-ups").split("\n") == [
        "- **User** (turn 2), answering “Keep the queue?”: Drop it",
        "- **User, stopping the agent** (turn 3): No, leave the template alone.",
    ]
    assert section(text, "Changed") == "`mail.py` (new)"
    assert section(text, "Commits") == "- `1a2b3c4` Drop the retry queue"
    assert section(text, "Pull requests") == f"- `{address}` Send once"
    assert section(text, "Tests and checks").startswith("- Passed: `pytest -q`")
    assert section(text, "Open to-dos") == "- [ ] Update the runbook"
    assert section(text, "Last word") == "> Mail now goes out once."
    assert "Left out" not in text
    (row,) = sandbox.rows("brief", session.short)
    assert row["session"] == session.id and row["work"]["commits"][0]["name"] == "1a2b3c4"


def test_its_turns_are_those_of_show(sandbox):
    log = TimedLog(sandbox, "0000aaaa").add("harness_msg", 0, kind="command", content="/model")
    log.prompt(1, "Rename the mail module").reply(2).prompt(3, "Keep the old name too").reply(4)
    text = sandbox.run("brief", "0000aaaa").stdout
    assert "**User** (turn 2): Keep the old name too" in text
    assert "Keep the old name" in sandbox.run("show", "0000aaaa", "--turns", 2).stdout
    suggested = text.partition("Read more: `agentlog ")[2].partition("`")[0]
    assert "Rename the mail module" in sandbox.run(*suggested.split()).stdout


def test_unfinished_work_says_where_it_stopped(sandbox):
    log = TimedLog(sandbox, "0000aaaa").prompt(0, "Speed up the import")
    log.reply(1, text="The cause is one query for each row.").reply(2, text="Now the index:")
    log.shell(3, None, "make migrate", None)
    text = sandbox.run("brief", "0000aaaa").stdout
    assert "The last turn has no closing reply." in text
    assert "one query for each row" in section(text, "Last word")
    assert section(text, "Last call") == "`Bash make migrate`"


def test_a_long_session_keeps_its_decisions_and_says_what_it_left_out(sandbox):
    log = TimedLog(sandbox, "0000aaaa").prompt(0, "Tidy the billing module")
    special = {7: "Never round before the tax is added.", 11: "What became of the walrus report?"}
    for turn in range(1, 60):
        log.reply(10 * turn - 5, text="I looked at it. " * 60)
        log.prompt(10 * turn, special.get(turn, f"And what about part number {turn} of it?"))
    log.reply(900, text="All tidy.")
    text = sandbox.run("brief", "0000aaaa", "--max-chars", 2000).stdout
    assert 1700 < len(text) <= 2000 and special[7] in text and special[11] not in text
    shown = text.count("**User** (turn")
    assert f" {59 - shown} prompts" in text.partition("Left out:")[2]
    assert special[11] in sandbox.run("brief", "0000aaaa", "walrus", "--max-chars", 2000).stdout


def test_a_plan_in_a_file_is_quoted_as_it_was_last_edited(sandbox):
    log = TimedLog(sandbox, "0000aaaa").prompt(0, "Plan the move").reply(1)
    for at, op, diff in (
        (2, "created", "@@ -0,0 +1,3 @@\n+Copy\n+Check\n+Delete"),
        (3, "modified", "@@ -2,1 +2,2 @@\n-Check\n+Compare\n+Wait"),
    ):
        log.call(at, at, "Edit", file="/plans/move.md", op=op, diff=diff)
    log.call(4, 5, "Propose", "error", family="plan", cause="rejected", input={})
    text = sandbox.run("brief", "0000aaaa").stdout
    assert "(turn 0, not approved in this session)\n> Copy\n> Compare\n> Wait\n> Delete" in text
    log.call(6, 6, "Edit", file="/plans/move.md", op="modified", diff="@@ -1,1 +1,1 @@\n-Who\n+Go")
    log.call(7, 8, "Propose", family="plan", input={})
    assert section(sandbox.run("brief", "0000aaaa").stdout, "Plan") == "In `/plans/move.md`."


def test_commits_in_a_scratch_repository_are_not_the_sessions_work(sandbox):
    session = Transcript(sandbox).prompt("Try the hook")
    session.call("Bash", {"command": "cd /tmp/try && git commit -m Test"}, "[main 1a2b3c4] Test")
    session.call("Bash", {"command": "git commit -qm 'Add the hook'"}, "")
    session.call("Bash", {"command": "git commit -qm Refused; true"}, "")
    sandbox.run("sync")
    assert section(sandbox.run("brief").stdout, "Commits") == "- (no id logged) Add the hook"


def test_share_masks_home_folders_and_addresses(sandbox):
    Transcript(sandbox).prompt("Mail teammate@example.com about /home/teammate/notes.txt")
    sandbox.run("sync")
    text = sandbox.run("brief", "--share").stdout
    assert "~/notes.txt" in text and "teammate" not in text


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["0123abcd"], 1, "no session '0123abcd'"),
        (["--max-chars", "10"], 2, "--max-chars"),
        (["since:someday"], 2, "someday"),
        (["--commit", "nowhere"], 1, "git knows no commit"),
        (["walrus"], 0, "No sessions match"),
    ],
)
def test_what_selects_nothing_gets_one_line(sandbox, arguments, code, message):
    TimedLog(sandbox, "0000aaaa").prompt(0)
    done = sandbox.run("brief", *arguments, code=code)
    assert done.stdout == "" and message in done.stderr and done.stderr.count("\n") == 1


def test_json_also_fits(sandbox):
    TimedLog(sandbox, "0000aaaa").prompt(0, "long " * 2000).reply(1, text="longer " * 2000)
    for limit in (500, 2000):
        printed = sandbox.run("brief", "0000aaaa", "--json", "--max-chars", limit).stdout
        assert len(printed) <= limit and json.loads(printed)
