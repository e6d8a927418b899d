-- What every shard, home included, knows of itself.

CREATE TABLE ringshard.identity (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    cluster_id uuid    NOT NULL,
    name       text    NOT NULL,
    epoch      bigint  NOT NULL DEFAULT 0,    -- the stamp of the newest leader that has been here
    seeding    boolean NOT NULL DEFAULT false -- it was empty and is being migrated, so any row is a migration's
);

-- Only ever locked: ROW SHARE enters the gate and EXCLUSIVE closes it. pg_dump's ACCESS SHARE conflicts with neither.
CREATE TABLE ringshard.gate ();

-- This shard's side of each move: leaving, then gone or aborted; or incoming, then open or dropped.
CREATE TABLE ringshard.transfer (
    move        uuid PRIMARY KEY,
    peer        text           NOT NULL,
    ranges      int4multirange NOT NULL,
    planned_on  bigint         NOT NULL,
    state       text           NOT NULL CHECK (state IN ('leaving', 'gone', 'aborted', 'incoming', 'open', 'dropped')),
    last_word   int4multirange NOT NULL DEFAULT '{}', -- the ranges that no later move took here or away
    fingerprint text
);

-- Thousands of ranges take long to compress, and these are written behind the closed gate.
ALTER TABLE ringshard.transfer ALTER ranges SET STORAGE EXTERNAL, ALTER last_word SET STORAGE EXTERNAL;

-- The rows of leaving ranges that were written since the last drain.
CREATE TABLE ringshard.change (
    move     uuid    NOT NULL,
    table_id integer NOT NULL,
    row_key  jsonb   NOT NULL
);

CREATE TABLE ringshard.copied_table (
    move     uuid,
    table_id integer,
    PRIMARY KEY (move, table_id)
);

CREATE TABLE ringshard.suspended_index (
    name       text PRIMARY KEY,
    definition text NOT NULL
);

-- The last beat, by which a standby's lag is measured. A sequence leaves no dead rows, and no two beats wait for each other.
CREATE SEQUENCE ringshard.heartbeat;

-- Puts a mark in the WAL: the time in milliseconds, which never runs back, and 20 bits that stand for this run of this server.
CREATE FUNCTION ringshard.beat() RETURNS bigint LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT setval('ringshard.heartbeat',
                  (greatest((extract(epoch FROM clock_timestamp()) * 1000)::bigint, (last_value >> 20) + 1) << 20)
                  | ((extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint & 1048575))
    FROM ringshard.heartbeat
$$;
SELECT ringshard.beat();

-- Returns the SQL for "$1 lies in these ranges". Every session parses it again after a change, and an array of bounds
-- parses several times as fast as a multirange.
CREATE FUNCTION ringshard.test_of(ranges int4multirange) RETURNS text
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('(pg_catalog.width_bucket($1, %L::pg_catalog.int4[]) OPERATOR(pg_catalog.&) 1)::pg_catalog.bool',
                  ARRAY(SELECT bound FROM unnest(ranges) r, unnest(ARRAY[lower(r), upper(r)]) bound
                        WHERE bound IS NOT NULL ORDER BY 1))
$$;

CREATE FUNCTION ringshard.define(the_name text, head text, body text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_proc
                   WHERE proname = the_name AND pronamespace = 'ringshard'::regnamespace AND prosrc = body) THEN
        EXECUTE format('CREATE OR REPLACE FUNCTION ringshard.%I%s AS %L', the_name, head, body);
    END IF;
END $$;

-- Writes passed(move): the move has taken its ranges here or away. It is all that a hand-over rewrites, so the pause does
-- not grow with the number of ranges. It forgets no move, since a session may be inside an earlier fate().
CREATE FUNCTION ringshard.write_passed() RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ringshard.define('passed', '(uuid) RETURNS boolean LANGUAGE plpgsql', format(
           'BEGIN RETURN $1 = ANY (%L::uuid[]); END',
           ARRAY(SELECT move FROM ringshard.transfer WHERE state IN ('open', 'gone') ORDER BY move)))
$$;

-- Writes the ranges into three functions as constants. A transaction that waited at the gate would read a table
-- through its old snapshot, but it sees a function's new definition as soon as its lock is granted.
--   settled(token)    this shard owns the token, and it is not leaving. Between a hand-over and the next call, it is
--                     still false for the ranges that arrived, which is only slower
--   fate(token)       {open or gone, move, peer} of the last move that took the token here or away
--   departure(token)  the move in which the token is leaving, if its fate is open
CREATE FUNCTION ringshard.write_constants() RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ringshard.write_passed();

    SELECT ringshard.define('settled', '(integer) RETURNS boolean LANGUAGE sql IMMUTABLE', 'SELECT ' || ringshard.test_of(
           coalesce(range_agg(last_word) FILTER (WHERE state = 'open'), '{}')
           - coalesce(range_agg(ranges) FILTER (WHERE state = 'leaving'), '{}')))
    FROM ringshard.transfer;

    SELECT ringshard.define('fate', '(integer) RETURNS text[] LANGUAGE plpgsql', format('BEGIN %s %s RETURN NULL; END',
           (SELECT string_agg(format('IF %s THEN IF ringshard.passed(%L) THEN RETURN %L::text[]; END IF; END IF;',
                   ringshard.test_of(ranges), move,
                   ARRAY[CASE state WHEN 'leaving' THEN 'gone' ELSE 'open' END, move::text, peer]), ' ' ORDER BY move)
            FROM ringshard.transfer WHERE state IN ('leaving', 'incoming')),
           (SELECT string_agg(format('IF %s THEN RETURN %L::text[]; END IF;',
                   ringshard.test_of(last_word), ARRAY[state, move::text, peer]), ' ' ORDER BY move)
            FROM ringshard.transfer WHERE last_word <> '{}')));

    SELECT ringshard.define('departure', '(integer) RETURNS uuid LANGUAGE plpgsql', format('BEGIN %s RETURN NULL; END',
           string_agg(format('IF %s THEN RETURN %L::uuid; END IF;', ringshard.test_of(ranges), move), ' ' ORDER BY move)))
    FROM ringshard.transfer WHERE state = 'leaving';
$$;
SELECT ringshard.write_constants();

-- Lets one transaction at a time change what the shard owns, each seeing what the last one did.
CREATE FUNCTION ringshard.lock_ownership() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE EXCEPTION 'ownership changes only at READ COMMITTED';
    END IF;
    PERFORM pg_advisory_xact_lock(1380537172, 1);
END $$;

-- Takes a move from one state to the next, and otherwise does nothing. Returns the state that it is then in.
CREATE FUNCTION ringshard.shift(the_move uuid, old_state text, new_state text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    moved int4multirange;
BEGIN
    PERFORM ringshard.lock_ownership();
    UPDATE ringshard.transfer SET state = new_state WHERE move = the_move AND state = old_state RETURNING ranges INTO moved;
    IF FOUND THEN
        IF new_state IN ('open', 'gone') THEN
            UPDATE ringshard.transfer SET last_word = CASE WHEN move = the_move THEN moved ELSE last_word - moved END
            WHERE move = the_move OR last_word && moved;
            PERFORM ringshard.write_passed();
        ELSE
            PERFORM ringshard.write_constants();
        END IF;
    END IF;
    RETURN (SELECT state FROM ringshard.transfer WHERE move = the_move);
END $$;

-- Opens every transaction of a leader on this shard. The lock keeps a successor out until the transaction ends.
CREATE FUNCTION ringshard.fence(claimed bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM ringshard.identity WHERE epoch = claimed FOR SHARE;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'another process has taken over the lead' USING ERRCODE = '40RS1';
    END IF;
END $$;

-- Enters the gate. Returns {verdict, move, peer}, where the verdict is one of:
--   open     the shard owns the token, and cannot lose it before this transaction ends
--   gone     the move took the token to the peer
--   foreign  the token has never been here
--   late     it arrived after this transaction's snapshot, or after the ring version "since"
CREATE FUNCTION ringshard.enter(token integer, since bigint) RETURNS text[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fate text[];
BEGIN
    LOCK TABLE ringshard.gate IN ROW SHARE MODE;
    fate := ringshard.fate(token);
    IF fate[1] IS DISTINCT FROM 'open' THEN
        -- Only a lock that is new to the transaction refreshes definitions, and it may have held the gate already.
        LOCK TABLE ringshard.copied_table IN ACCESS SHARE MODE;
        fate := coalesce(ringshard.fate(token), '{foreign}');
    END IF;
    -- Read through the caller's snapshot on purpose: one that misses the opening misses the moved rows too.
    IF fate[1] = 'open' AND NOT EXISTS (SELECT FROM ringshard.transfer
            WHERE move = fate[2]::uuid AND state = 'open' AND (since IS NULL OR planned_on < since)) THEN
        RETURN '{late}';
    END IF;
    RETURN fate;
END $$;

-- The guard's path for a row whose token is not settled. The settings make a key's text the same for every session.
CREATE FUNCTION ringshard.admit(token integer, table_id integer, table_name name, row_key record) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET extra_float_digits = 3 SET IntervalStyle = 'iso_8601' SET DateStyle = 'ISO' AS $$
DECLARE
    fate    text[] := ringshard.enter(token, NULL);
    leaving uuid   := ringshard.departure(token);
BEGIN
    IF fate[1] = 'late' THEN
        RAISE EXCEPTION 'Ringshard: this row of % arrived on the shard after the transaction began', table_name
            USING ERRCODE = 'serialization_failure', HINT = 'Run the transaction again.';
    ELSIF fate[1] <> 'open' AND current_setting('ringshard.reference', true) = 'logged' THEN
        RAISE EXCEPTION 'Ringshard: this change to a reference table cascades to rows of % that a rebalance is moving', table_name
            USING ERRCODE = 'RS004', HINT = 'Run it again when the job has ended.';
    ELSIF fate[1] <> 'open' THEN
        RAISE EXCEPTION 'Ringshard: shard % does not own the key of this row of %',
                (SELECT name FROM ringshard.identity), table_name
            USING ERRCODE = 'RS001',
                  DETAIL = coalesce('Move ' || fate[2] || ' took it to shard ' || fate[3] || '.', 'It has never been here.'),
                  HINT = 'Write the row through the application, under its own shard key. A migration runs on every '
                         'shard, so it cannot insert fixed rows into a sharded table.';
    ELSIF leaving IS NOT NULL THEN
        INSERT INTO ringshard.change VALUES (leaving, table_id, to_jsonb(row_key));
    END IF;
END $$;

CREATE FUNCTION ringshard.guard_truncate() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- An old snapshot would miss a move that has just begun.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE EXCEPTION 'Ringshard: sharded table % can be truncated only at READ COMMITTED', TG_TABLE_NAME
            USING ERRCODE = 'RS004';
    ELSIF EXISTS (SELECT FROM ringshard.transfer WHERE state IN ('leaving', 'incoming')) THEN
        RAISE EXCEPTION 'Ringshard: % cannot be truncated while a rebalance moves its rows', TG_TABLE_NAME
            USING ERRCODE = 'RS004', HINT = 'Use DELETE, or wait for the job to end.';
    END IF;
    RETURN NULL;
END $$;

-- Any role that may write a sharded table runs its guard.
GRANT USAGE ON SCHEMA ringshard TO PUBLIC;
REVOKE ALL ON FUNCTION ringshard.define, ringshard.write_passed, ringshard.write_constants FROM PUBLIC;
REVOKE ALL ON FUNCTION ringshard.lock_ownership, ringshard.shift, ringshard.fence, ringshard.beat FROM PUBLIC;
GRANT EXECUTE ON FUNCTION ringshard.settled, ringshard.admit TO PUBLIC;
