-- Florez and Nachman (2014): RMSE by the regularisation of user weights. Needs documents and ratings.
-- The network is trained once, and only the users are fitted again for each value.

SELECT options ->> 'lambda' AS lambda,
       round(max(value) FILTER (WHERE NOT options ->> 'biases'), 4) AS as_published,
       round(max(value) FILTER (WHERE options ->> 'biases'), 4) AS with_biases
FROM recsys_evaluate('{
  "model": null, "split": "per_user",
  "algorithm": "rnn", "dimensions": 20, "max_vocabulary": 1500, "signals": ["vectors"], "measures": ["rmse"],
  "sweep": {"lambda": [1e-6, 1e-3, 0.1, 1, 10, 100, 1000], "biases": [false, true]}}')
WHERE system = 'vectors'
GROUP BY lambda
ORDER BY lambda;
