SELECT CASE
    WHEN EXISTS (SELECT 1 FROM main.recsys_sections WHERE model >= 0 AND model NOT IN (SELECT id FROM main.recsys_catalog))
        THEN 'recsys_sections has rows of no model'
    WHEN EXISTS (SELECT 1 FROM main.recsys_pages WHERE id >> 32 NOT IN (SELECT id FROM main.recsys_sections))
        THEN 'recsys_pages has rows of no section'
    WHEN EXISTS (SELECT 1 FROM main.recsys_writes)
        THEN 'recsys_writes is not empty'
    WHEN EXISTS (SELECT 1 FROM main.recsys_config WHERE key NOT IN ('format', 'default_model', 'salt'))
        THEN 'recsys_config has an unknown key'
    WHEN EXISTS (SELECT 1 FROM main.recsys_config WHERE key = 'salt' AND length(value) <> 16)
        THEN 'recsys_config has a malformed salt'
    WHEN EXISTS (SELECT 1 FROM main.recsys_catalog) AND NOT EXISTS (SELECT 1 FROM main.recsys_models WHERE is_default)
        THEN 'recsys_config names no model as the default one'
    WHEN (SELECT value FROM main.recsys_config WHERE key = 'format') < 3
         AND EXISTS (SELECT 1 FROM main.sqlite_schema WHERE name = 'recsys_forgotten_by_hash')
        THEN 'recsys_config holds an older format than the tables have'
END
