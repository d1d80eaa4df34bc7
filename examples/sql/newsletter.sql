-- A personal newsletter: three unread articles for each subscriber, each with its reason.

CREATE TABLE subscribers (user TEXT PRIMARY KEY);
INSERT INTO subscribers VALUES ('reader-01'), ('reader-02'), ('joined-today');

-- A subscriber with no history gets the popular articles, and `basis` says so.
SELECT s.user, d.title, r.basis,
       (SELECT past.title
        FROM recsys_explain(s.user, r.item) e JOIN recsys_documents past ON past.id = e.because
        ORDER BY e.contribution DESC LIMIT 1) AS because_you_read
FROM subscribers s, recsys_recommend(s.user, 3) r JOIN recsys_documents d ON d.id = r.item
ORDER BY s.user, r.rank;
