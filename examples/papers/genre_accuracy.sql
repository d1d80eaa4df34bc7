-- Djuric et al. (2015): how well does a linear SVM tell genres or topics from each method's item vectors?
-- Their "word2vec" reads the streams alone, which is item2vec here. Needs documents, labels and events.

SELECT options ->> 'algorithm' AS method,
       round(max(value) FILTER (WHERE system = 'vectors'), 4) AS accuracy,
       round(max(value) FILTER (WHERE system = 'majority'), 4) AS commonest_answer
FROM recsys_evaluate('{
  "model": null, "split": "per_user",
  "signals": ["vectors"], "measures": ["labels"], "dimensions": 100, "window": 5, "stream_window": 5,
  "sweep": {"algorithm": ["lda", "paragraph2vec", "item2vec", "hdv"]}}')
GROUP BY method
ORDER BY accuracy DESC;
