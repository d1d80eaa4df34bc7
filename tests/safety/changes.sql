-- A day on that site: enough to give every writer something to write.
INSERT INTO recsys_documents
SELECT 'new-' || id, title, text || ' ' || title || ' fresh' || id FROM recsys_documents WHERE rowid <= 12;
UPDATE recsys_documents SET text = 'moon over the rose' WHERE id = 'd4';
DELETE FROM recsys_documents WHERE id = 'd5';
INSERT INTO recsys_ratings SELECT 'new-' || user, item, 6 - rating, at + 1 FROM recsys_ratings;
INSERT INTO recsys_sessions VALUES ('late', 'd1', 2000, 'u1'), ('late', 'new-d1', 2001, 'u1');
INSERT INTO recsys_labels SELECT item, 'about ' || item FROM recsys_labels;
