-- Djuric et al. (2015): words and documents share one space, so either can be asked for with the other.
-- Needs documents. It stores a model named 'hdv_paper' and drops it again.

SELECT recsys_train('hdv_paper', '{"algorithm": "hdv", "signals": ["vectors"]}') ->> 'items' AS items;

-- The examples are the first document and its best keyword. Put your own here.
WITH document(id) AS (SELECT id FROM recsys_documents ORDER BY rowid LIMIT 1),
     keyword(word) AS (SELECT k.word FROM document d, recsys_keywords(d.id, 1, 'hdv_paper') k)
SELECT 'word to words' AS query, k.word AS given, r.rank, r.word AS answer, round(r.score, 3) AS score
FROM keyword k, recsys_related_words(k.word, 5, 'hdv_paper') r
UNION ALL
SELECT 'word to documents', k.word, r.rank, r.item, round(r.score, 3)
FROM keyword k, recsys_search(k.word, 5, 'hdv_paper') r
UNION ALL
SELECT 'document to words', d.id, r.rank, r.word, round(r.score, 3)
FROM document d, recsys_keywords(d.id, 5, 'hdv_paper') r
UNION ALL
SELECT 'document to documents', d.id, r.rank, r.item, round(r.score, 3)
FROM document d, recsys_similar(d.id, 5, 'hdv_paper') r;

SELECT recsys_drop('hdv_paper') IS NOT NULL AS dropped;
