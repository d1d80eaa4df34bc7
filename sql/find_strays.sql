SELECT CASE
    WHEN EXISTS (SELECT 1 FROM main.recsys_sections WHERE model NOT IN (SELECT id FROM main.recsys_catalog))
        THEN 'recsys_sections has rows of no model'
    WHEN EXISTS (SELECT 1 FROM main.recsys_pages WHERE id >> 32 NOT IN (SELECT id FROM main.recsys_sections))
        THEN 'recsys_pages has rows of no section'
    WHEN EXISTS (SELECT 1 FROM main.recsys_catalog) AND NOT EXISTS (SELECT 1 FROM main.recsys_models WHERE is_default)
        THEN 'no model is the default one'
END
