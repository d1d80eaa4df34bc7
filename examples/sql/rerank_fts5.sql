-- Personal search: FTS5 finds the matches, and each user's predicted rating puts them in order.

CREATE VIRTUAL TABLE pages USING fts5(id UNINDEXED, title, text);
INSERT INTO pages SELECT id, title, text FROM recsys_documents;

-- reader-02 loves astronomy and reader-07 loves hiking. Both search for "night".
WITH hits AS (SELECT id, title FROM pages WHERE pages MATCH 'night' ORDER BY rank LIMIT 50),
     users (user) AS (VALUES ('reader-02'), ('reader-07')),
     ranked AS (
         SELECT user, id, title, row_number() OVER (PARTITION BY user ORDER BY recsys_predict(user, id) DESC) AS place
         FROM users, hits)
SELECT user, place, id, title FROM ranked WHERE place <= 3 ORDER BY user, place;
