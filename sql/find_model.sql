-- Always one row. ?1 is the model's name, or NULL for the default one.
SELECT (SELECT CAST(value AS INTEGER) FROM {schema}.recsys_config WHERE key = 'format'),
       m.id, m.token, m.checksum, m.name
FROM (SELECT 1)
LEFT JOIN {schema}.recsys_catalog m
  ON m.name = coalesce(?1, (SELECT value FROM {schema}.recsys_config WHERE key = 'default_model'))
