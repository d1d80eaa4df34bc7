-- A "related articles" box is a join.
SELECT d.title, s.score
FROM recsys_similar('first-sourdough-loaf', 4) s JOIN recsys_documents d ON d.id = s.item;

-- Search goes by meaning, so it also finds articles that lack the word.
SELECT d.title, iif(d.text LIKE '%saturn%', 'yes', 'no') AS says_saturn
FROM recsys_search('Saturn', 5) s JOIN recsys_documents d ON d.id = s.item;

-- Tags that nobody had to type.
SELECT d.title, group_concat(k.word, ', ') AS keywords
FROM recsys_documents d, recsys_keywords(d.id, 3) k
WHERE d.id IN ('flaky-pastry', 'crackling-crust', 'write-ahead-log') GROUP BY d.id;

-- What one reader has loved so far...
SELECT d.title, r.rating
FROM recsys_ratings r JOIN recsys_documents d ON d.id = r.item
WHERE r.user = 'reader-04' AND r.rating = 5 ORDER BY r.at;

-- ...and what to offer that reader next, with the rating to expect.
SELECT d.title, recsys_predict('reader-04', r.item) AS predicted_rating
FROM recsys_recommend('reader-04', 4) r JOIN recsys_documents d ON d.id = r.item;

-- A visitor with no account has opened two pages.
SELECT d.title
FROM recsys_next('["fix-a-puncture", "clean-your-chain"]', 3) n JOIN recsys_documents d ON d.id = n.item;
