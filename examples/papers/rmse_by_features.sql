-- Florez and Nachman (2014): which features of the text predict ratings best, at their 20 dimensions?
-- "biases": false fits the raw ratings, as they did. Needs documents and ratings.

SELECT options ->> 'algorithm' AS features,
       round(max(value) FILTER (WHERE system = 'vectors' AND NOT options ->> 'biases'), 4) AS as_published,
       round(max(value) FILTER (WHERE system = 'vectors' AND options ->> 'biases'), 4) AS with_biases,
       round(max(value) FILTER (WHERE system = 'biases'), 4) AS biases_alone
FROM recsys_evaluate('{
  "model": null, "split": "per_user",
  "signals": ["vectors"], "measures": ["rmse"], "dimensions": 20, "max_vocabulary": 1500,
  "sweep": {"algorithm": ["rnn", "lda", "lda_pca", "lsa", "pca"], "biases": [false, true]}}')
GROUP BY features
ORDER BY with_biases;
