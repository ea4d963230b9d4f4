"""Recordings of the real clients fill every column that the warehouse promises."""

import sqlite3
from contextlib import closing
from pathlib import Path

from agentlog_query.warehouse import Warehouse
from agents.conformance import install, load_cases
from labels.labeller import answering
from support.models.chat import chat_server, refusal
from support.timed_log import TimedLog

OPENCODE_DB = ".local/share/opencode/opencode.db"
PROMISED = {
    "harness": """id name default_agent filter_alias is_found checked_at location
        location_variables version_seen notice problem""",
    "source_state": "harness locator fingerprint parser_version imported_at",
    "sync_run": "id started_at ended_at outcome error",
    "session": """id harness source_id origin is_scripted project_dir title agent
        spawned_by_session_id spawned_by_tool_call_id started_at ended_at""",
    "message": """id session_id seq actor source_role created_at completed_at requested_at model
        agent git_branch tokens_input tokens_output tokens_reasoning tokens_cache_read
        tokens_cache_write reported_cost""",
    "part": "rowid message_id session_id idx kind text tool_call_id",
    "part_fts": "text",
    "tool_call": """id session_id message_id name bare_name server family input_json status
        child_session_id started_at ended_at""",
    "event": "id session_id kind at data_json",
    "link": "parent_session_id parent_tool_call_id child_session_id kind confidence evidence",
    "session_command": "session_id message_id at command source has_file",
    "turn": """session_id message_id seq is_prompt requests tool_calls started_at ended_at model_ms
        tool_ms idle_ms human_wait_ms parent_turn_id parent_tool_call_id""",
    "label": "record_type record_id labeller version name value labelled_at",
    "label_run": "id pid started_at ended_at outcome error model",
    "label_run_task": "run_id task version planned done",
    "forgotten": "session_id forgotten_at",
}
VALUES = {
    "event.kind": """compaction model-switched agent-switched idle error tools-offered tools-loaded
        skill-loaded interrupted tool-rejected unknown""",
    "session.harness": "claude opencode codex gemini copilot",
    "session.origin": "interactive scripted subagent",
    "message.actor": "user assistant tool harness",
    "part.kind": "text reasoning tool_call tool_result compaction",
    "tool_call.status": "completed error",
    "link.kind": "subagent dispatch",
    "session_command.source": "typed template",
    "label.name": "initiator purpose cause failure recovery goal summary act reply",
    "label_run.outcome": "ok failed",
}


# A question that its user took two seconds to answer.
QUESTION = Path(__file__).with_name("claude-question.jsonl")
TEMPLATE = "Say hello to the whole team, and do it politely."


def sync_every_recording(sandbox):
    for case in load_cases().values():
        for fixture in case.TRUTHS:
            install(fixture, sandbox.folder / fixture)
            if fixture == "opencode-mcp-skill-command":
                lengthen_command(sandbox, sandbox.folder / fixture)
            sandbox.run("sync", "--from", sandbox.folder / fixture)


def lengthen_command(sandbox, home):
    """The recorded command is too short to be told from a typed prompt."""
    for folder in (home, sandbox.home):
        command = folder / ".config/opencode/commands/hello.md"
        command.parent.mkdir(parents=True)
        command.write_text(TEMPLATE)
    with closing(sqlite3.connect(home / OPENCODE_DB)) as db, db:
        db.execute("UPDATE part SET data = replace(data, 'Say hello to', ?)", [TEMPLATE])


def sync_a_troubled_home(sandbox):
    """A later client's recording, with a line of a new type, beside a damaged store."""
    transcript = sandbox.home / ".claude/projects/proj/87fdf2f7-9315-40b4-88d9-33199ca896fb.jsonl"
    store = sandbox.home / OPENCODE_DB
    for path in (transcript, store):
        path.parent.mkdir(parents=True)
    transcript.write_bytes(QUESTION.read_bytes().replace(b'"version":"2.', b'"version":"9.'))
    load_cases()["claude"].add_unknown(sandbox.home)
    store.write_text("not a database" * 100)
    sandbox.run("sync", code=None)


def label_after_a_refusal(sandbox):
    with chat_server(lambda request: refusal(404, "no such model")) as server:
        run = ("labels", "run", "--yes", "--endpoint", server.url, "--model", "tiny")
        sandbox.run(*run, code=1)
        server.answer = answering()
        assert "no valid answer" not in sandbox.run(*run).stdout


def test_every_column_and_every_kind_of_event_is_filled(sandbox):
    sandbox.configure(log_tool_results=True)
    sync_every_recording(sandbox)
    sync_a_troubled_home(sandbox)
    sandbox.run("forget", TimedLog(sandbox, "regretted").prompt(1).id, "--yes")
    label_after_a_refusal(sandbox)
    with Warehouse() as warehouse:
        empty = [
            f"{table}.{column}"
            for table, columns in PROMISED.items()
            for column in columns.split()
            if not warehouse.value(f"SELECT count(*) FROM {table} WHERE {column} NOT IN (0, '')")
        ]
        for place, values in VALUES.items():
            table, column = place.split(".")
            found = {row[0] for row in warehouse.db.execute(f"SELECT {column} FROM {table}")}
            empty += [f"{place} = {value}" for value in values.split() if value not in found]
    assert not empty, ", ".join(empty)
