-- A router creates every large object on home, with an OID from the reserved range that starts at 3221225472 (3 * 2^30).
-- Any other object is local: its OID comes from one server's counter, so another shard may use it for another object.

-- Returns an unused OID of the reserved range if "requested" is 0. It is random, because a counter would issue the OIDs
-- of lost objects again after a failover or a restore of home, while rows on other shards still refer to them.
CREATE FUNCTION ringshard.allocate_large_object_oid(requested oid) RETURNS oid
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    candidate oid;
BEGIN
    IF requested >= 3221225472 THEN
        RETURN requested;
    ELSIF requested <> 0 THEN
        RAISE EXCEPTION 'Ringshard: a new large object cannot have an OID below 3221225472, which another shard may use too'
            USING ERRCODE = 'RS000', HINT = 'Pass 0 as the OID, and use the one that is returned.';
    END IF;
    LOOP
        candidate := 3221225472 + (uuid_hash(gen_random_uuid()) & 1073741823);
        EXIT WHEN NOT EXISTS (SELECT FROM pg_largeobject_metadata WHERE oid = candidate);
    END LOOP;
    RETURN candidate;
END $$;

-- For each move that took rows away, the highest local OID at that time. Those rows cannot refer to a higher one here.
CREATE TABLE ringshard.large_object_departure (
    move    uuid   PRIMARY KEY,
    max_oid bigint NOT NULL
);

-- The moves that brought rows here before sources were checked for local objects.
CREATE TABLE ringshard.unchecked_arrival (
    move uuid PRIMARY KEY,
    peer text NOT NULL
);

-- The highest OID on this shard when a job last converted the references to local objects.
CREATE TABLE ringshard.large_object_conversion (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    max_oid  bigint  NOT NULL DEFAULT 0
);
INSERT INTO ringshard.large_object_conversion DEFAULT VALUES;

-- On home, an operator's declaration of whether a column of a sharded table holds the OIDs of large objects.
CREATE TABLE ringshard.large_object_column (
    table_name  text,
    column_name text,
    holds_oids  boolean NOT NULL,
    PRIMARY KEY (table_name, column_name)
);

-- The completed moves of this shard. max_oid is null for an arrival.
CREATE VIEW ringshard.large_object_move AS
SELECT move, t.peer, d.max_oid, u.move IS NOT NULL AS unchecked
FROM ringshard.transfer t LEFT JOIN ringshard.large_object_departure d USING (move) LEFT JOIN ringshard.unchecked_arrival u USING (move)
WHERE (state = 'open' AND t.peer <> '') OR (state = 'gone' AND d.move IS NOT NULL);
GRANT SELECT ON ringshard.large_object_move TO PUBLIC;

-- Runs while the gate is closed, whichever release leads the job.
CREATE FUNCTION ringshard.record_departure() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    shard_name text := (SELECT name FROM ringshard.identity);
BEGIN
    IF shard_name <> 'home' AND (SELECT max(oid)::bigint FROM pg_largeobject_metadata)
            > (SELECT max_oid FROM ringshard.large_object_conversion) THEN
        RAISE EXCEPTION 'Ringshard: shard % has large objects that this job has not checked, and moving rows may refer to them', shard_name
            USING ERRCODE = 'RS004', HINT = 'Upgrade every instance and rebalancer, and start another job.';
    END IF;
    INSERT INTO ringshard.large_object_departure
    SELECT NEW.move, coalesce(max(oid)::bigint, 0) FROM pg_largeobject_metadata WHERE oid < 3221225472
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER record_departure AFTER UPDATE OF state ON ringshard.transfer
FOR EACH ROW WHEN (NEW.state = 'gone') EXECUTE FUNCTION ringshard.record_departure();

INSERT INTO ringshard.unchecked_arrival SELECT move, peer FROM ringshard.transfer WHERE state = 'open' AND peer <> '';

-- An earlier move counts as having exported every local object, unless transaction ids show that all of them are newer.
-- Those ids are evidence only before the first wraparound, and only if they are the original ones. A dump or pg_upgrade
-- recreates the functions together, so test_of, which is never replaced, must be older than the move, and passed, which
-- each hand-over replaces, must not be.
INSERT INTO ringshard.large_object_departure
SELECT move,
       CASE WHEN pg_snapshot_xmax(pg_current_snapshot())::text::bigint < 4294967296
                 AND move_xid > (SELECT xmin::text::bigint FROM pg_proc WHERE oid = 'ringshard.test_of'::regproc)
                 AND move_xid <= (SELECT xmin::text::bigint FROM pg_proc WHERE oid = 'ringshard.passed'::regproc)
                 AND move_xid < min_object_xid
            THEN 0 ELSE max_oid END
FROM (SELECT move, xmin::text::bigint AS move_xid FROM ringshard.transfer WHERE state = 'gone') moves,
     (SELECT coalesce(max(oid)::bigint, 0) AS max_oid, min(xmin::text::bigint) AS min_object_xid
      FROM pg_largeobject_metadata WHERE oid < 3221225472) objects;
