-- Florez and Nachman (2014), figure 3a: RMSE by the number of latent features. Needs documents and ratings.

WITH trials AS (
  SELECT options ->> 'algorithm' AS features, options ->> 'dimensions' AS dimensions, round(value, 4) AS rmse
  FROM recsys_evaluate('{
    "model": null, "split": "per_user",
    "signals": ["vectors"], "measures": ["rmse"], "max_vocabulary": 1500,
    "sweep": {"algorithm": ["rnn", "lda", "lda_pca", "lsa", "pca"], "dimensions": [2, 5, 20, 50, 100]}}')
  WHERE system = 'vectors'
)
SELECT dimensions,
       max(rmse) FILTER (WHERE features = 'rnn') AS rnn,
       max(rmse) FILTER (WHERE features = 'lda') AS lda,
       max(rmse) FILTER (WHERE features = 'lda_pca') AS lda_pca,
       max(rmse) FILTER (WHERE features = 'lsa') AS lsa,
       max(rmse) FILTER (WHERE features = 'pca') AS pca
FROM trials
GROUP BY dimensions
ORDER BY dimensions;
