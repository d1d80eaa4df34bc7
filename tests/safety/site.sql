-- A tiny generated site: 24 documents on three topics, 9 users who each prefer one, and 18 visits.
CREATE TEMP TABLE numbers AS
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 23) SELECT i FROM n;

CREATE TEMP TABLE topics (topic INTEGER PRIMARY KEY, name, words);
INSERT INTO topics VALUES
    (0, 'baking', '["bread", "flour", "yeast", "dough", "oven", "crust", "rye", "café"]'),
    (1, 'sky', '["star", "moon", "planet", "orbit", "comet", "lens", "night", "mars"]'),
    (2, 'garden', '["seed", "soil", "root", "leaf", "rose", "spade", "rain", "bean"]');

INSERT INTO recsys_documents
SELECT 'd' || d.i, json_extract(words, '$[' || (d.i / 3) || ']'),
       group_concat(json_extract(words, '$[' || ((d.i * w.i * w.i + w.i / 2 + d.i) % 8) || ']'), ' ') || ' today'
FROM numbers d JOIN topics ON topic = d.i % 3 JOIN numbers w ON w.i < 6 + d.i % 5
GROUP BY d.i;

INSERT INTO recsys_labels SELECT 'd' || i, name FROM numbers JOIN topics ON topic = i % 3 ORDER BY i;

INSERT INTO recsys_ratings
SELECT 'u' || u.i, 'd' || d.i, iif(u.i % 3 = d.i % 3, 4, 1) + (u.i + d.i / 3) % 2, 100 * u.i + d.i
FROM numbers u, numbers d WHERE u.i < 9 AND d.i < 22 AND (5 * u.i + 7 * d.i + d.i / 3) % 5 < 2 ORDER BY u.i, d.i;

INSERT INTO recsys_sessions
SELECT 's' || s.i, 'd' || ((s.i + 3 * c.i * (1 + s.i % 2)) % 21), 1000 + 10 * s.i + c.i, iif(s.i < 9, 'u' || s.i, NULL)
FROM numbers s, numbers c WHERE s.i < 18 AND c.i < 4 ORDER BY s.i, c.i;

DROP TABLE numbers;
DROP TABLE topics;
