-- Adds up parts, which are (token, key, load). The heaviest tokens and the pinned ones get a row each. The others share
-- one for each stretch, so the answer's size does not depend on the number of keys.
SELECT CASE WHEN apart THEN token END AS token, width_bucket(token, ?::integer[]) - 1 AS stretch,
       min(key) FILTER (WHERE apart) AS key, sum(load) AS load
FROM (SELECT *, row_number() OVER (ORDER BY load DESC, token) <= ? OR token = ANY (?::integer[]) AS apart
      FROM (SELECT token, min(key) AS key, sum(load) AS load FROM parts GROUP BY token) tokens) ranked
GROUP BY 1, 2
ORDER BY 4 DESC, 1
