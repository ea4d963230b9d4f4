CREATE TABLE session (
    id TEXT, harness TEXT, source_id TEXT, short_id TEXT, origin TEXT, is_scripted INTEGER,
    project_dir TEXT, repo_root TEXT, worktree TEXT, remote TEXT, title TEXT, title_source TEXT,
    agent TEXT, client_version TEXT, spawned_by_session_id TEXT, spawned_by_tool_call_id TEXT,
    root_session_id TEXT, started_at INTEGER, ended_at INTEGER, last_record_at INTEGER,
    opening TEXT, PRIMARY KEY (id)
);
CREATE INDEX session_1 ON session (started_at);
CREATE INDEX session_2 ON session (root_session_id);
CREATE INDEX session_3 ON session (spawned_by_session_id);
CREATE INDEX session_4 ON session (opening);

CREATE TABLE message (
    id TEXT, session_id TEXT, seq INTEGER, actor TEXT, source_role TEXT, kind TEXT,
    parts INTEGER, created_at INTEGER, completed_at INTEGER, requested_at INTEGER, model TEXT,
    agent TEXT, git_branch TEXT, tokens_input INTEGER, tokens_output INTEGER,
    tokens_reasoning INTEGER, tokens_cache_read INTEGER, tokens_cache_write INTEGER,
    tokens_cache_write_1h INTEGER, reported_cost REAL, PRIMARY KEY (id)
);
CREATE INDEX message_1 ON message (session_id, seq);

CREATE TABLE part (
    rowid INTEGER PRIMARY KEY, message_id TEXT, session_id TEXT, idx INTEGER, kind TEXT,
    at INTEGER, tool_call_id TEXT, record_id TEXT, text TEXT, spaced_text TEXT
);
CREATE INDEX part_1 ON part (session_id);

CREATE VIEW part_words AS SELECT rowid, coalesce(spaced_text, text) AS text FROM part;
CREATE VIRTUAL TABLE part_fts USING fts5(text, content='part_words', tokenize='unicode61 remove_diacritics 2');

CREATE TABLE tool_call (
    id TEXT, session_id TEXT, message_id TEXT, name TEXT, bare_name TEXT, server TEXT,
    family TEXT, file TEXT, status TEXT, exit_code INTEGER, logged_cause TEXT,
    result_chars INTEGER, reported_sessions TEXT, child_session_id TEXT, started_at INTEGER,
    ended_at INTEGER, input_json TEXT, PRIMARY KEY (id)
);
CREATE INDEX tool_call_1 ON tool_call (session_id);
CREATE INDEX tool_call_2 ON tool_call (child_session_id) WHERE child_session_id IS NOT NULL;

CREATE TABLE file_change (
    session_id TEXT, tool_call_id TEXT, record_id TEXT, at INTEGER, path TEXT, op TEXT,
    lines_added INTEGER, lines_removed INTEGER, lines_delta INTEGER, moved_from TEXT, via TEXT,
    diff TEXT
);
CREATE INDEX file_change_1 ON file_change (session_id);
CREATE INDEX file_change_2 ON file_change (path, at);
CREATE INDEX file_change_3 ON file_change (moved_from) WHERE moved_from IS NOT NULL;

CREATE TABLE event (
    id TEXT, session_id TEXT, kind TEXT, at INTEGER, data_json TEXT, PRIMARY KEY (id)
);
CREATE INDEX event_1 ON event (session_id);

CREATE TABLE session_command (
    session_id TEXT, message_id TEXT, at INTEGER, command TEXT, source TEXT, has_file INTEGER,
    PRIMARY KEY (session_id, message_id)
) WITHOUT ROWID;

CREATE TABLE copied_history (
    session_id TEXT, origin_id TEXT, PRIMARY KEY (session_id, origin_id)
) WITHOUT ROWID;

CREATE TABLE link (
    parent_session_id TEXT, parent_tool_call_id TEXT, child_session_id TEXT, kind TEXT,
    confidence TEXT, evidence TEXT
);
CREATE INDEX link_1 ON link (parent_session_id);
CREATE INDEX link_2 ON link (child_session_id);

CREATE TABLE turn (
    session_id TEXT, message_id TEXT, seq INTEGER, is_prompt INTEGER, requests INTEGER,
    tool_calls INTEGER, started_at INTEGER, ended_at INTEGER, model_ms INTEGER, tool_ms INTEGER,
    idle_ms INTEGER, human_wait_ms INTEGER, parent_turn_id TEXT, parent_tool_call_id TEXT,
    PRIMARY KEY (session_id, seq)
) WITHOUT ROWID;

CREATE TABLE launch (
    session_id TEXT, tool_call_id TEXT, started_at INTEGER, until INTEGER, named_session_id TEXT
);
CREATE INDEX launch_1 ON launch (session_id, tool_call_id);
CREATE INDEX launch_2 ON launch (named_session_id, started_at);

CREATE TABLE stated_parent (
    session_id TEXT, parent_session_id TEXT, parent_tool_call_id TEXT, PRIMARY KEY (session_id)
);

CREATE TABLE usage_slot (
    session_id TEXT, first_seq INTEGER, last_seq INTEGER, created_at INTEGER, model TEXT,
    git_branch TEXT, least_context INTEGER, most_context INTEGER, requests INTEGER,
    tokens_input INTEGER, tokens_output INTEGER, tokens_reasoning INTEGER,
    tokens_cache_read INTEGER, tokens_cache_write INTEGER, tokens_cache_write_1h INTEGER,
    reported_nanodollars INTEGER, PRIMARY KEY (session_id, first_seq)
) WITHOUT ROWID;

CREATE TABLE label (
    record_type TEXT, record_id TEXT, labeller TEXT, version INTEGER, name TEXT, value TEXT,
    labelled_at INTEGER, PRIMARY KEY (record_id, name, labeller, version, record_type)
) WITHOUT ROWID;

CREATE VIEW labelled_call AS
SELECT *, status = 'error' AND coalesce(cause, '') NOT IN ('rejected', 'aborted')
    AND coalesce(failure, '') NOT IN ('real result', 'none') AS is_problem
FROM (SELECT c.*,
    substr(coalesce(file, CASE WHEN json_valid(input_json) THEN coalesce(
        json_extract(input_json, '$.command'), json_extract(input_json, '$.pattern'),
        json_extract(input_json, '$.url'), json_extract(input_json, '$.description'), input_json
    ) END), 1, 200) AS subject,
    CASE WHEN family = 'shell' THEN (
        SELECT value FROM label WHERE record_id = c.id AND name = 'purpose'
        ORDER BY labeller = 'rules' DESC, labelled_at DESC LIMIT 1
    ) END AS purpose,
    CASE WHEN status = 'error' THEN (
        SELECT value FROM label WHERE record_id = c.id AND name = 'cause'
        ORDER BY labeller = 'rules' DESC, labelled_at DESC LIMIT 1
    ) END AS cause,
    CASE WHEN status = 'error' THEN (
        SELECT value FROM label WHERE record_id = c.id AND name = 'failure'
        ORDER BY labeller = 'rules' DESC, labelled_at DESC LIMIT 1
    ) END AS failure,
    CASE WHEN status = 'error' THEN (
        SELECT value FROM label WHERE record_id = c.id AND name = 'recovery'
        ORDER BY labeller = 'rules' DESC, labelled_at DESC LIMIT 1
    ) END AS recovery
FROM tool_call c);

CREATE TABLE label_input (
    record_id TEXT, task TEXT, labeller TEXT, session_id TEXT, digest TEXT,
    PRIMARY KEY (record_id, task, labeller)
) WITHOUT ROWID;
CREATE INDEX label_input_1 ON label_input (digest);

CREATE TABLE label_run (
    id INTEGER PRIMARY KEY, pid INTEGER, started_at INTEGER, ended_at INTEGER, outcome TEXT,
    error TEXT, model TEXT
);

CREATE TABLE label_run_task (
    run_id INTEGER, task TEXT, version INTEGER, planned INTEGER, done INTEGER,
    PRIMARY KEY (run_id, task)
) WITHOUT ROWID;

CREATE TABLE harness (
    id TEXT, name TEXT, default_agent TEXT, filter_alias TEXT, is_found INTEGER,
    checked_at INTEGER, location TEXT, location_variables TEXT, version_seen TEXT, notice TEXT,
    problem TEXT, PRIMARY KEY (id)
);

CREATE TABLE source_state (
    harness TEXT, locator TEXT, fingerprint TEXT, parser_version INTEGER, imported_at INTEGER,
    sessions INTEGER, damaged_lines INTEGER, PRIMARY KEY (harness, locator)
) WITHOUT ROWID;

CREATE TABLE sync_run (
    id INTEGER PRIMARY KEY, started_at INTEGER, ended_at INTEGER, outcome TEXT, error TEXT
);

CREATE TABLE log_file (
    path TEXT, session_id TEXT, repo_root TEXT, size INTEGER, modified_ns INTEGER,
    indexed_bytes INTEGER, checksum INTEGER, damaged_lines INTEGER, unknown_records INTEGER,
    PRIMARY KEY (path)
);
CREATE INDEX log_file_1 ON log_file (session_id);

CREATE TABLE index_state (
    name TEXT, value TEXT, PRIMARY KEY (name)
);

CREATE TABLE forgotten (
    session_id TEXT, forgotten_at INTEGER, PRIMARY KEY (session_id)
);
