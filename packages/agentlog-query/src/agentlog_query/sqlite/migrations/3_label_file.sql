DELETE FROM index_state WHERE name = 'salvaged';

INSERT INTO index_state SELECT 'labels', 'unsaved'
WHERE EXISTS (SELECT 1 FROM label WHERE labeller != 'rules') OR EXISTS (SELECT 1 FROM label_run);
