DELETE FROM main.recsys_config
WHERE key = 'default_model' AND value NOT IN (SELECT name FROM main.recsys_catalog);

INSERT OR IGNORE INTO main.recsys_config
SELECT 'default_model', name FROM main.recsys_catalog ORDER BY id LIMIT 1;
