-- What the shards are told of the catalog: enough to notice an older one, and to check and complete a rebuilt one.
WITH owner AS (SELECT shard, ranges FROM ringshard.ring JOIN ringshard.cluster ON version = ring_version)
SELECT revision, jsonb_build_object(
    'ring_version', ring_version,
    -- The ring has every move that was planned before this version.
    'since', coalesce((SELECT min(planned_on) FROM ringshard.move JOIN ringshard.job j ON j.id = job WHERE outcome IS NULL),
                      ring_version),
    'home', coalesce((SELECT ranges FROM owner WHERE shard = 'home'), '{}'),
    'shards', (SELECT jsonb_agg(s) FROM (
        SELECT name, url, weight, leaving, name IN (SELECT shard FROM owner) AS owns FROM ringshard.shard) s),
    -- One range for each order of magnitude and integer type, so that the room below a column's limit stays known.
    'sequences', (SELECT coalesce(jsonb_agg(s ORDER BY name, highest), '[]') FROM (
        SELECT sequence_name AS name, min(first_value) AS lowest, max(last_value) AS highest, max(declared_max) AS declared_max
        FROM ringshard.sequence_block
        GROUP BY 1, length(first_value::text), first_value > 32767, first_value > 2147483647) s))
FROM ringshard.cluster
