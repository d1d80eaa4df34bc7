-- Runs after tests/safety/site.sql in every host. A check that fails breaks the constraint, and so the run.
CREATE TEMP TABLE checks (name TEXT, holds CHECK (holds IS 1));

SELECT recsys_train('{"dimensions": 8, "epochs": 3, "threads": 2, "progress": false}');
SELECT recsys_fit_labels();
INSERT INTO checks VALUES
    ('similar', (SELECT label = 'sky' FROM recsys_similar('d1', 1) JOIN recsys_labels USING (item))),
    ('search', (SELECT label = 'garden' FROM recsys_search('seed soil root', 1) JOIN recsys_labels USING (item))),
    ('keywords', (SELECT count(*) = 3 FROM recsys_keywords('d1', 3))),
    ('related words', (SELECT count(*) = 3 FROM recsys_related_words('moon - bread', 3))),
    ('recommend', (SELECT count(*) = 3 FROM recsys_recommend('u1', 3))),
    ('next', (SELECT count(*) = 22 FROM recsys_next('["d0", "d3"]'))),
    ('similar users', (SELECT count(*) = 8 FROM recsys_similar_users('u1'))),
    ('classify', (SELECT count(*) = 3 FROM recsys_classify('d1'))),
    ('predict', (SELECT rating = recsys_predict('u1', item) FROM recsys_predict('u1') LIMIT 1)),
    ('explain', (SELECT abs(score - (SELECT sum(contribution) FROM recsys_explain('u1', r.item))) < 1e-4
                 FROM recsys_recommend('u1', 1) r)),
    ('infer', length(recsys_infer('rye bread')) = 32),
    ('evaluate', (SELECT count(*) > 0 FROM recsys_evaluate('{"model": "default"}'))),
    ('join', (SELECT count(*) = 48 FROM recsys_documents d LEFT JOIN recsys_similar(d.id, 2) s)),
    ('or', (SELECT count(*) = 5 FROM recsys_similar
            WHERE (for_item = 'd1' AND rank <= 2) OR (for_item = 'd2' AND rank <= 3)));

CREATE TEMP TABLE remembered AS SELECT recsys_predict('u1', 'd2') AS rating;
BEGIN;
SELECT recsys_forget('u1');
INSERT INTO checks SELECT 'forget', recsys_predict('u1', 'd2') <> rating FROM remembered;
ROLLBACK;
INSERT INTO checks SELECT 'rollback', recsys_predict('u1', 'd2') = rating FROM remembered;

INSERT INTO recsys_documents VALUES ('late', 'Mars', 'A planet at night.');
INSERT INTO checks SELECT 'update under an insert', json_extract(recsys_update(), '$.documents.added') = 1;
SELECT recsys_fit_users();
VACUUM;
INSERT INTO checks SELECT 'sound', recsys_check() = 'ok' AND integrity_check = 'ok' FROM pragma_integrity_check;

-- The scalar functions of one statement share one model, even if the statement itself replaces it.
INSERT INTO checks SELECT 'one model for a statement', count(DISTINCT recsys_predict(user, item)) = 1
FROM (SELECT 'u1' AS user, 'd2' AS item, 0 AS retrain UNION ALL SELECT 'u1', 'd2', 1)
WHERE CASE WHEN retrain THEN recsys_train('{"dimensions": 3, "seed": 5, "progress": false}') IS NOT NULL ELSE 1 END;

-- Numbers and text compare alike, whichever of the two a model's ids are.
CREATE TABLE numbered AS SELECT rowid AS id, title, text FROM recsys_documents;
SELECT recsys_train('{"documents": "numbered", "ratings": null, "sessions": null, "dimensions": 4, "progress": false}');
INSERT INTO checks VALUES
    ('integers', (SELECT count(*) = 2 AND typeof(item) = 'integer' FROM recsys_trending() WHERE item IN ('2', '3'))),
    ('integers as text', (SELECT count(*) = 20 FROM recsys_similar(1) WHERE item NOT IN (2, 3, 4, 5))),
    ('integers in a view', (SELECT count(*) = 1 FROM recsys_item_vectors WHERE item = '2'));

-- Some versions of SQLite give a view's rowid as NULL, where others give an error.
SELECT recsys_drop('default');
CREATE VIEW clicks AS SELECT user, item, at FROM recsys_ratings;
SELECT recsys_train('{"events": "clicks", "ratings": null, "sessions": null, "dimensions": 4, "progress": false}');
INSERT INTO checks
SELECT 'no row of a view twice', json_extract(recsys_update('{"appended": true}'), '$.since_training.events') = 0;

-- The hosts go on with a model of the standard tables.
SELECT recsys_drop('default');
SELECT recsys_train('{"dimensions": 3, "seed": 5, "progress": false}');
