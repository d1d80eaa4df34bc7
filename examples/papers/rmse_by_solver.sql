-- Florez and Nachman (2014), figure 3b: steps of gradient descent against the normal equation, and then
-- rounds of alternating between user weights and item vectors. Needs documents and ratings.
-- Each call trains the network once; one thread makes it the same network in both.

WITH common(options) AS (
  VALUES ('{"algorithm": "rnn", "dimensions": 20, "max_vocabulary": 1500, "threads": 1,
            "signals": ["vectors"], "measures": ["rmse"], "model": null, "split": "per_user"}')
), fits(options) AS (
  VALUES ('{"solver": "gradient", "sweep": {"iterations": [1, 2, 3, 5, 10, 20, 100]}}'),
         ('{"solver": "normal", "sweep": {"refine": [0, 1, 5]}}')
)
SELECT e.options ->> 'solver' AS solver,
       e.options ->> 'iterations' AS iterations,
       e.options ->> 'refine' AS refine,
       round(e.value, 4) AS rmse
FROM common, fits, recsys_evaluate(json_patch(common.options, fits.options)) e
WHERE e.system = 'vectors'
ORDER BY solver, iterations, refine;
