DELETE FROM index_state WHERE name = 'salvaged';

INSERT INTO index_state SELECT 'labels', 'unsaved'
WHERE EXISTS (SELECT 1 FROM label WHERE labeller != 'rules') OR EXISTS (SELECT 1 FROM label_run);

ALTER TABLE session ADD COLUMN user TEXT;
ALTER TABLE session ADD COLUMN user_name TEXT;
ALTER TABLE session ADD COLUMN machine TEXT;
ALTER TABLE session ADD COLUMN start_commit TEXT;
