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
