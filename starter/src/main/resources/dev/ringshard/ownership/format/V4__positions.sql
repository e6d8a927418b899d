-- Positions, by which a copy or a restore of a shard is detected. A position is a run and a time on the server's clock.
-- Each shard's position advances about once a second, and is then recorded on other shards. A database whose history
-- lacks a position that was recorded for it has lost the writes that came before that position.

-- Names this database in this run of its server. A restart, a promotion, a copy and a restore each begin a new run, so
-- a restored database never reaches the positions that it lost, however long it runs.
CREATE FUNCTION ringshard.current_run() RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat_ws('/', extract(epoch FROM pg_postmaster_start_time()), oid, 'ringshard.identity'::regclass::oid)
    FROM pg_database WHERE datname = current_database()
$$;

-- The last position of each run. The row of the empty run accepts the loss of every position up to its time.
CREATE TABLE ringshard.position_history (
    run    text PRIMARY KEY,
    millis bigint NOT NULL
);

-- The positions of other shards. A row that a dump has brought back has another xmin than written_by, and is ignored:
-- the dumps of one backup are taken at different times.
CREATE TABLE ringshard.peer_position (
    peer       text PRIMARY KEY,
    run        text   NOT NULL,
    millis     bigint NOT NULL,
    local_run  text   NOT NULL, -- this database's run when the row was written
    written_by xid    NOT NULL
) WITH (fillfactor = 50);

CREATE FUNCTION ringshard.advance_position() RETURNS ringshard.position_history
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO ringshard.position_history AS old
    SELECT ringshard.current_run(), greatest(extract(epoch FROM clock_timestamp()) * 1000, max(millis) + 1)
    FROM ringshard.position_history
    ON CONFLICT (run) DO UPDATE SET millis = greatest(excluded.millis, old.millis + 1)
    RETURNING *
$$;

-- An operator's consent to use this shard without the writes that a restore or a failover has lost.
CREATE FUNCTION ringshard.accept_data_loss(through timestamptz DEFAULT clock_timestamp()) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO ringshard.position_history AS old VALUES ('', extract(epoch FROM through) * 1000)
    ON CONFLICT (run) DO UPDATE SET millis = greatest(excluded.millis, old.millis)
$$;
REVOKE ALL ON FUNCTION ringshard.advance_position, ringshard.accept_data_loss FROM PUBLIC;
