DELETE FROM index_state WHERE name = 'salvaged';

INSERT INTO index_state SELECT 'labels', 'unsaved'
WHERE EXISTS (SELECT 1 FROM label WHERE labeller != 'rules') OR EXISTS (SELECT 1 FROM label_run);

ALTER TABLE session ADD COLUMN user TEXT;
ALTER TABLE session ADD COLUMN user_name TEXT;
ALTER TABLE session ADD COLUMN machine TEXT;
ALTER TABLE session ADD COLUMN start_commit TEXT;
CREATE TABLE passage_session (
    number INTEGER PRIMARY KEY, session_id TEXT UNIQUE, title TEXT DEFAULT '',
    last_part INTEGER DEFAULT 0, passages INTEGER DEFAULT 0
);
CREATE TABLE passage (id INTEGER PRIMARY KEY, part INTEGER, kind TEXT, start INTEGER, end INTEGER);
CREATE VIRTUAL TABLE passage_fts USING fts5(text, content='', columnsize=0, detail=none, tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* M*'");

INSERT INTO index_state SELECT 'old archives', 'waiting' FROM pragma_user_version WHERE user_version;
DELETE FROM index_state WHERE name LIKE 'folder %';

ALTER TABLE tool_call ADD COLUMN result_is_excerpt INTEGER DEFAULT 0;
ALTER TABLE tool_call ADD COLUMN waited_ms INTEGER DEFAULT 0;
CREATE INDEX tool_call_failed ON tool_call (started_at) WHERE status = 'error';
ALTER TABLE session ADD COLUMN project TEXT;
ALTER TABLE session ADD COLUMN root_commit TEXT;
ALTER TABLE session ADD COLUMN received_in TEXT;
CREATE INDEX session_project ON session (project, repo_root);
CREATE TABLE project (id TEXT, name TEXT, PRIMARY KEY (id)) WITHOUT ROWID;
CREATE TABLE checkout (root TEXT, project TEXT, state TEXT, PRIMARY KEY (root)) WITHOUT ROWID;
CREATE TABLE file_folder (
    session_id TEXT, logged TEXT, folder TEXT, PRIMARY KEY (session_id, logged)
) WITHOUT ROWID;
INSERT INTO index_state VALUES ('projects', 'unassigned');

-- `part` becomes a view, so that neither a session's id nor a call's input is stored again in it.
CREATE TABLE part_session (number INTEGER PRIMARY KEY, session_id TEXT UNIQUE);
CREATE TABLE part_stored (
    rowid INTEGER PRIMARY KEY, session INTEGER, message_key TEXT, idx INTEGER, kind TEXT,
    at INTEGER, call_key TEXT, record_id TEXT, text TEXT, spaced_text TEXT
);
CREATE INDEX part_stored_1 ON part_stored (session);
CREATE VIEW part_call_text AS
SELECT id, CASE WHEN json_valid(input_json) THEN name || char(10) || (
    SELECT group_concat(atom, char(10)) FROM json_tree(input_json) WHERE type = 'text'
) END AS text FROM tool_call;

DROP VIEW part_words;
ALTER TABLE part RENAME TO old_part;
CREATE VIEW part AS
SELECT p.rowid AS rowid, CAST(session_id || message_key AS TEXT) AS message_id, session_id, idx,
    kind, at, CAST(session_id || call_key AS TEXT) AS tool_call_id, record_id,
    CAST(ifnull(text, (SELECT text FROM part_call_text WHERE id = session_id || call_key)) AS TEXT)
        AS text,
    spaced_text
FROM part_stored p JOIN part_session s ON s.number = p.session;
CREATE VIEW part_words AS SELECT rowid, coalesce(spaced_text, text) AS text FROM part;

-- A call's text is left out only if the view gives the very same text. Ids are cut as bytes,
-- because SQLite's text functions stop at a NUL.
CREATE TRIGGER part_insert INSTEAD OF INSERT ON part BEGIN
    INSERT INTO part_session (session_id) SELECT NEW.session_id
    WHERE NOT EXISTS (SELECT 1 FROM part_session WHERE session_id = NEW.session_id);
    INSERT INTO part_stored VALUES (
        NEW.rowid, (SELECT number FROM part_session WHERE session_id = NEW.session_id),
        CAST(substr(CAST(NEW.message_id AS BLOB), length(CAST(NEW.session_id AS BLOB)) + 1) AS TEXT),
        NEW.idx, NEW.kind, NEW.at,
        CAST(substr(CAST(NEW.tool_call_id AS BLOB), length(CAST(NEW.session_id AS BLOB)) + 1) AS TEXT),
        NEW.record_id,
        CASE NEW.kind WHEN 'tool_call'
            THEN nullif(NEW.text, (SELECT text FROM part_call_text WHERE id = NEW.tool_call_id))
            ELSE NEW.text END,
        NEW.spaced_text
    );
END;
CREATE TRIGGER part_update INSTEAD OF UPDATE OF text, spaced_text ON part BEGIN
    UPDATE part_stored SET text = NEW.text, spaced_text = NEW.spaced_text WHERE rowid = OLD.rowid;
END;
CREATE TRIGGER part_session_delete AFTER DELETE ON part_session BEGIN
    DELETE FROM part_stored WHERE session = OLD.number;
END;
INSERT INTO part SELECT * FROM old_part;
DROP TABLE old_part;
