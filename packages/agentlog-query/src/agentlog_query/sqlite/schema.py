"""What the warehouse's tables and columns mean, for `sql --help` and the docs.

The migrations alone say which columns a table has. A column is named here only to give it a note.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import chain

from agentlog_query.sqlite.database import read_steps

CONVENTIONS = (
    "Times are epoch milliseconds in UTC. NULL means that the source did not record it."
    " Booleans are 0 or 1."
)


class Description:
    """What a table or view holds, and notes on its columns."""

    def __init__(self, about: str, /, **notes: str) -> None:
        self.about, self.notes = about, notes


_FILE_CHANGE = Description(
    "A change to one file. A read is none, nor is an edit that failed.",
    tool_call_id="NULL if only the turn is known",
    record_id="the id of its record in the log",
    path="relative to the repository, with forward slashes; absolute if outside",
    op="created | modified | deleted",
    moved_from="the former path of a renamed file",
    via="tool | client (its report on a command) | snapshot",
    diff="the changed lines, as unified hunks with no context",
    fingerprints="hashes of the changed lines, where their text is not kept",
)

TABLES = {
    # What the session logs say.
    "session": Description(
        "One conversation. A subagent has its own.",
        id="<harness>:<source_id>",
        harness="the agent: claude, opencode, codex, gemini, copilot and so on",
        source_id="the agent's own id",
        short_id="the id that lists show",
        origin="interactive | scripted | subagent",
        is_scripted="1 if the log says that a program started it",
        project_dir="the folder it started in",
        repo_root="its repository's main checkout, else project_dir",
        worktree="the linked worktree it started in",
        remote="its repository's origin, as host/path",
        title_source="custom | generated | prompt",
        agent="the persona or subagent type",
        root_session_id="the top of its chain of subagents; its own id at the top",
        started_at="its first message",
        ended_at="the end of its last message or call",
        last_record_at="its last record of any kind",
        opening="its first record's id and time, which a fork shares",
        is_received="1 if its logs came from someone else, as through git",
        user="the address of the person who ran it, in lower case",
        user_name="that person's name",
        machine="the host name of the computer that it ran on",
        start_commit="the commit that was checked out when it started",
        project="its repository's origin, else its root commit, else its folder",
        root_commit="its repository's first commit",
        received_in="the project that it was pulled in; '' if it was imported without one",
    ),
    "project": Description(
        "A repository, wherever it is checked out.",
        id="as in session.project",
        name="the short name that lists show",
    ),
    "checkout": Description(
        "A folder on this machine that holds a project, or did when it was last seen.",
        root="the main checkout, not a linked worktree",
        state="its origin and age, by which a change is noticed",
    ),
    "message": Description(
        "A prompt, a model request with its response, a tool's output or text from the client.",
        id="<session id>/<source id>",
        seq="its place in the session, from 0; times can overlap",
        actor="user | assistant | tool | harness (the client itself)",
        source_role="the role that the client recorded",
        kind="for harness: notice | command | compaction | injected | title",
        parts="how many parts it has",
        requested_at="when its model request was sent",
        tokens_input="without cache reads and writes; no token column overlaps",
        tokens_output="without reasoning, where the agent reports that apart",
        tokens_cache_write="all tiers",
        tokens_cache_write_1h="the part of tokens_cache_write that was kept for an hour",
        reported_cost="US dollars as the client reported them; 0 is not a price",
        service_tier="fast | priority | flex | batch; NULL for the standard one",
        web_searches="those that the model's provider ran, and bills for",
        output_is_partial="1 if the client recorded only an early count of the output",
    ),
    "part": Description(
        "A view of all logged text, whole and in order.",
        idx="its place in its message",
        kind="text | reasoning | tool_call | tool_result | compaction",
        record_id="the id of its record in the log; NULL for a call",
        text="for a call, its name and the values of its input",
        spaced_text="the text with its CJK characters set apart; NULL if it has none",
    ),
    "part_fts": Description(
        "FTS5 over part.text; join on part_fts.rowid = part.rowid. It does not stem. Each CJK"
        " character is a word, so match CJK text as a phrase with spaces between the characters."
    ),
    "passage": Description(
        "A piece of a part's text, as `agentlog recall` ranks it.",
        id="passage_session.number * 2^24 + its place in the session, from 1",
        part="part.rowid",
        kind="prompt | reply | plan | reasoning | compaction | tool_call | tool_result",
        start="in characters, from 0",
    ),
    "passage_fts": Description(
        "FTS5 over passages, stemmed, with no text and no positions; join on passage_fts.rowid ="
        " passage.id. Place 0 in a session is its title."
    ),
    "passage_session": Description(
        "How much of a session is in passage_fts.",
        title="as it was indexed",
        last_part="the rowid of the last part that was cut into passages",
    ),
    "tool_call": Description(
        "One call of a tool.",
        id="<session id>/<source id>",
        name="as the model called it",
        bare_name="without a server's prefix",
        server="the MCP server; NULL for a built-in tool",
        family="shell, read, edit, search, web, subagent, mcp:<server> and so on",
        file="the file it read or wrote, relative to the repository",
        status="completed | error | pending",
        logged_cause="why it failed, as decided at capture; see the label `cause`",
        result_chars="the length of its output, logged or not",
        result_is_excerpt="1 if only an excerpt of its error was logged",
        waited_ms="the part of its time in which nothing ran, as while it waited for approval",
        reported_sessions="JSON array of the session ids in its output",
    ),
    "file_change": _FILE_CHANGE,
    "event": Description(
        "What happened in a session besides messages. The format's specification lists the data.",
        kind="commit, push, pull_request, compaction, error, interrupted, unknown and so on",
    ),
    "session_command": Description(
        "A slash command that the user ran.",
        command="without its slash",
        source="typed | template (recognised from its expansion)",
        has_file="1 for a user's or project's command file, 0 for a built-in",
    ),
    "copied_history": Description(
        "A fork whose log holds records copied from another session. They are counted once."
    ),
    # What is worked out from those tables, for each session that changes.
    "link": Description(
        "Which session started which.",
        kind="subagent | dispatch",
        confidence="exact | reconstructed | ambiguous",
        evidence="a sentence that says how the link is known",
    ),
    "turn": Description(
        "A prompt and the work that followed. Wall time is ended_at - started_at.",
        message_id="its first message",
        requests="its assistant messages",
        model_ms="waiting for the model, while no tool ran",
        tool_ms="while any tool ran",
        idle_ms="the rest of its wall time",
        human_wait_ms="the part of idle_ms spent waiting for the human to answer or approve",
        parent_turn_id="the message_id of the turn it nests in",
    ),
    "launch": Description(
        "A call that runs another agent: one row, and one more for each session id that it names.",
        until="the latest that the agent can have started",
        named_session_id="from its command or output; that session may not be logged",
    ),
    "stated_parent": Description(
        "What a subagent's own log says of its parent, where a call corrects that, or none proves"
        " it."
    ),
    "echoed_change": Description(
        "A change that a client reported of its command, though it repeats someone else's.",
        **_FILE_CHANGE.notes,
        other_session_id="a session whose records show that",
    ),
    "usage_slot": Description(
        "The sums of a session's requests to one model and service tier, on one branch, in one"
        " quarter of an hour. For dollars, see request_cost.",
        first_seq="the first of its messages",
        created_at="its earliest request",
        least_context="the fewest tokens that one of its requests read",
        reported_nanodollars="requests with a reported cost have slots of their own",
        partial_requests="those whose output count is only a lower bound",
    ),
    # Labels. Those that a model gave are copies of the ones in labels.db: see `label_file`.
    "label": Description(
        "One field of one record. Prefer the rules' value, then the newest model's.",
        record_type="tool_call | session | message | reaction",
        record_id="that record's id; a reaction's is <message id>#<n>",
        labeller="rules, or the id of the model that gave it",
        labelled_at="for rules, the time of the record itself",
    ),
    "labelled_call": Description(
        "A view of tool_call, with all its columns and these. Rules' labels come before a model's.",
        subject="the start of its file, command, pattern or other input",
        purpose="what a shell call was for",
        cause="why it failed",
        failure="for a shell call: real result | none | command mistake | environment ...",
        recovery="recovered | not recovered",
        is_problem="1 if it failed, unless it was refused, stopped, or gave a real result",
    ),
    "label_input": Description(
        "What a model was shown of a record, as a hash, so that no input is paid for twice.",
        digest="covers the task's version and the redacted text",
    ),
    "label_run": Description(
        "One run of model labelling.",
        outcome="ok | stopped | limit | unreachable | failed",
    ),
    "label_run_task": Description(
        "One task of a labelling run.",
        planned="records to label",
    ),
    # What has been imported, indexed and forgotten.
    "harness": Description(
        "An agent that sync looks for.",
        id="the prefix of its session ids",
        default_agent="the persona to show when a session names none",
        filter_alias="the word after harness: in a filter",
        location="where its data is, or was looked for",
        location_variables="JSON array of the variables that move it",
        version_seen="the newest client version imported",
        notice="set if that version is newer than those tested",
        problem="what the last sync could not read",
    ),
    "source_state": Description(
        "A conversation in an agent's own store, as sync last saw it.",
        fingerprint="sync reads it again when this or parser_version differs",
        sessions="how many it holds, subagents included",
    ),
    "sync_run": Description(
        "The newest 100 syncs.",
        outcome="ok | partial | failed | stopped",
    ),
    "log_file": Description(
        "A log in the home folder, or the private copy of a repository's, and how far it is read.",
        path="relative to the home folder",
        repo_root="the repository that it is a copy from",
        checksum="of the bytes just before indexed_bytes",
        unknown_records="of a later format",
        corrections="records that correct earlier ones",
        role="counted | cloned (a clone's copy) | ignored (a false claim to the id)",
    ),
    "file_folder": Description(
        "A folder in which a session used files.",
        logged="as its log has it",
        folder="as its rows have it: from the top of the checkout, once that is known",
    ),
    "index_state": Description(
        "What each folder looked like when it was last indexed, and work left to finish."
    ),
    "forgotten": Description("A session that the user asked agentlog to forget."),
    # Not defined in the file, since prices change with the config: see `usage.cost_view`.
    "request_cost": Description(
        "A view of each model request with its estimated cost, as `agentlog usage` works it out.",
        message_id="",
        session_id="",
        created_at="",
        model="",
        git_branch="",
        tokens_input="here a count that was not recorded is 0",
        tokens_output="",
        tokens_reasoning="",
        tokens_cache_read="",
        tokens_cache_write="",
        cost="US dollars; NULL if the request has no price",
        service_tier="NULL for the standard one",
        web_searches="",
        tokens_are_lower_bound="1 if the client recorded only an early count of the output",
        cost_is_lower_bound="1 if so, or if the cost leaves out a tier's premium or searches",
    ),
}


def described_tables() -> Iterator[tuple[str, str, dict[str, str]]]:
    """Yield each table's name, what it holds, and its columns in order with their notes.

    Of `labelled_call`, only the columns that `TABLES` names are given.
    """
    query = """
        SELECT c.name FROM sqlite_master t, pragma_table_info(t.name) c
        WHERE t.name = ? AND t.name != 'labelled_call' ORDER BY c.cid
    """
    with closing(sqlite3.connect(":memory:")) as db:
        for statement in chain(*read_steps()):
            db.execute(statement)
        for name, table in TABLES.items():
            columns = {column: "" for (column,) in db.execute(query, (name,))}
            yield name, table.about, columns | table.notes


def schema_text() -> str:
    """Return the schema for a terminal."""
    lines = [CONVENTIONS]
    for name, about, columns in described_tables():
        lines += ["", f"{name}: {about}"]
        lines += [f"  {column:<24} {note}".rstrip() for column, note in columns.items()]
    return "\n".join(lines)
