-- Pages ?1 to ?2, but only while model ?3 still has the token ?4.
SELECT id, key, bias, checksum, data
FROM {schema}.recsys_pages
WHERE id BETWEEN ?1 AND ?2 AND (SELECT token FROM {schema}.recsys_catalog WHERE id = ?3) = ?4
ORDER BY id
