-- A "related articles" box, from a table that the site already has.

CREATE TABLE posts (slug TEXT PRIMARY KEY, headline TEXT, body TEXT, is_public INTEGER);
INSERT INTO posts SELECT id, title, text, id <> 'rye-bread' FROM recsys_documents;

-- The options name the table and its columns. This model reads text alone.
SELECT recsys_train('posts', '{
  "documents": {"table": "posts", "id": "slug", "title": "headline", "text": "body"},
  "ratings": null, "sessions": null}') ->> 'items' AS items;

-- With k left NULL every item is a candidate, so the filter cannot leave the box short.
SELECT p.slug, p.headline
FROM recsys_similar('first-sourdough-loaf', NULL, 'posts') s JOIN posts p ON p.slug = s.item
WHERE p.is_public
ORDER BY s.rank LIMIT 3;
