ALTER TABLE message ADD COLUMN service_tier TEXT;
ALTER TABLE message ADD COLUMN web_searches INTEGER;
ALTER TABLE message ADD COLUMN output_is_partial INTEGER;
ALTER TABLE file_change ADD COLUMN fingerprints TEXT;
ALTER TABLE usage_slot ADD COLUMN service_tier TEXT;
ALTER TABLE usage_slot ADD COLUMN web_searches INTEGER;
ALTER TABLE usage_slot ADD COLUMN partial_requests INTEGER;
ALTER TABLE session ADD COLUMN is_received INTEGER DEFAULT 0;
ALTER TABLE log_file ADD COLUMN corrections INTEGER DEFAULT 0;
ALTER TABLE log_file ADD COLUMN role TEXT DEFAULT 'counted';
CREATE TABLE echoed_change (
    session_id TEXT, tool_call_id TEXT, record_id TEXT, at INTEGER, path TEXT, op TEXT,
    lines_added INTEGER, lines_removed INTEGER, lines_delta INTEGER, moved_from TEXT, via TEXT,
    diff TEXT, fingerprints TEXT, other_session_id TEXT
);
CREATE INDEX echoed_change_1 ON echoed_change (session_id);
CREATE INDEX echoed_change_2 ON echoed_change (path, at);
CREATE INDEX echoed_change_3 ON echoed_change (other_session_id);
