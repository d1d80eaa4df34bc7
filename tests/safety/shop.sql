-- A generated shop on top of site.sql, with events, attributes and embeddings. Its log is long enough for the rankers
-- to learn from, and is a view so that it takes no room.
INSERT INTO recsys_attributes
SELECT id, 'shelf', 'no' || (rowid % 4) FROM recsys_documents
UNION ALL SELECT id, 'price', 5 + rowid * rowid % 31 FROM recsys_documents
UNION ALL SELECT id, 'published', 10 * rowid FROM recsys_documents;

WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 17)
INSERT INTO recsys_user_attributes SELECT 'c' || i, 'age', 20 + 10 * (i % 3) FROM n;

CREATE TABLE embedded AS
SELECT id AS item, json_array(rowid % 3, 1 - rowid % 2, rowid % 5 - 2, 1) AS vector FROM recsys_documents;

INSERT INTO recsys_events VALUES
    ('u1', 'd1', 'view', 30, 2400, 'one'), ('u1', 'd4', 'purchase', 2, 2401, 'one'), ('u2', 'd2', 'return', 1, 2402, NULL),
    (NULL, 'd7', 'view', 5, 2403, 'two'), ('u2', 'd8', 'view', 8, 2404.5, 'two');
INSERT INTO recsys_events
SELECT user, 'd' || ((rowid + 7) % 24), 'cart', 1, at + 1000, 'again ' || session FROM recsys_sessions WHERE user NOTNULL;

-- Each customer has six items of their own. In a visit they view three, mostly of those, and then buy two. Before
-- all that, they are shown one of those two and another item.
CREATE VIEW orders (user, item, kind, amount, at, session) AS
WITH RECURSIVE n(i, visit, step) AS (SELECT 0, 0, 0 UNION ALL SELECT i + 1, (i + 1) / 5, (i + 1) % 5 FROM n WHERE i < 2499),
steps AS (
    SELECT 'c' || (visit % 60) AS user, i, visit, step,
           CASE WHEN i % 37 = 0 THEN 'x' || (i % 32)
                WHEN i * i % 1009 < 400 THEN 'd' || (i * i * i % 997 % 22)
                ELSE 'd' || ((visit % 60 * 5 + (visit / 60 + step * step) % 6 * (1 + visit % 3)) % 22) END AS item
    FROM n
)
SELECT user, item, iif(step < 3, 'view', 'purchase'), 1 + i % 3, 240 + 4 * visit + step / 3, 'v' || visit FROM steps
UNION ALL SELECT user, iif(step = 3, item, 'd' || (i % 23)), 'impression', NULL, 239 + 4 * visit, 'v' || visit FROM steps WHERE step > 2
UNION ALL SELECT * FROM recsys_events;
