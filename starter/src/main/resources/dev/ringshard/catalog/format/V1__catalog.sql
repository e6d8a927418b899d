-- The catalog, on home alone. It never holds a password.

CREATE TABLE ringshard.cluster (
    only_row        boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    id              uuid    NOT NULL,
    key_family      text    NOT NULL,
    founded         boolean NOT NULL DEFAULT false, -- false until the first start has finished
    ring_version    bigint  NOT NULL DEFAULT 1,
    announcement    bigint  NOT NULL DEFAULT 0,     -- the number of the newest announcement
    revision        bigint  NOT NULL DEFAULT 0      -- rises with every change that routers must see
);

-- Whether the catalog may be believed. A row that a dump has brought back has another xmin than the one that it names.
CREATE TABLE ringshard.trust (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    written_by text,
    doubt      text -- why the catalog must be rebuilt
);
INSERT INTO ringshard.trust DEFAULT VALUES;

-- Returns why the catalog must not be acted on, or null.
CREATE FUNCTION ringshard.doubt() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce(doubt, CASE WHEN (t.xmin::text = written_by) IS NOT TRUE THEN 'it has been restored from a dump' END)
    FROM (SELECT) one LEFT JOIN ringshard.trust t ON true
$$;

CREATE FUNCTION ringshard.require_trust() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF ringshard.doubt() IS NOT NULL THEN
        RAISE EXCEPTION 'Ringshard: the catalog on home is not used, because %', ringshard.doubt()
            USING ERRCODE = '40RS2', HINT = 'Rebuild it from the shards: POST /actuator/catalog on the rebalancer.';
    END IF;
END $$;

-- An operator's word that a restored catalog is as new as the shards. The first update gives the row this xmin.
CREATE FUNCTION ringshard.confirm_restore() RETURNS void LANGUAGE sql AS $$
    UPDATE ringshard.trust SET written_by = NULL;
    UPDATE ringshard.trust SET written_by = xmin::text;
    SELECT ringshard.require_trust();
$$;
REVOKE ALL ON FUNCTION ringshard.confirm_restore FROM PUBLIC;

CREATE TABLE ringshard.shard (
    name    text PRIMARY KEY,
    url     text    NOT NULL,
    weight  float8  NOT NULL CHECK (weight >= 0),
    ready   boolean NOT NULL DEFAULT false, -- it has the schema, the guards and its sequence blocks
    leaving boolean NOT NULL DEFAULT false,
    copy_id uuid,                           -- names the database that was given the reference rows
    prepares boolean NOT NULL DEFAULT true, -- its server allows prepared transactions
    standbys text[] NOT NULL DEFAULT '{}',  -- their URLs
    configured_standbys text[],             -- the list that an application's configuration gave last
    problem text                            -- why it is not ready
);

CREATE TABLE ringshard.ring (
    version bigint,
    shard   text,
    ranges  int4multirange NOT NULL,
    PRIMARY KEY (version, shard)
);

CREATE TABLE ringshard.sharded_table (
    id          integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    schema_name text NOT NULL,
    table_name  text NOT NULL,
    key_column  text NOT NULL,
    UNIQUE (schema_name, table_name)
);

-- A block outlives its shard, because its values live on in rows that moved.
CREATE TABLE ringshard.sequence_block (
    sequence_name text,
    shard         text REFERENCES ringshard.shard ON DELETE SET NULL,
    first_value   bigint,
    last_value    bigint NOT NULL,
    declared_max  bigint, -- the sequence's own MAXVALUE, if it had one
    PRIMARY KEY (sequence_name, first_value)
);

CREATE TABLE ringshard.lease (
    router       uuid PRIMARY KEY,
    name         text        NOT NULL,
    honours      bigint      NOT NULL,
    ring_version bigint      NOT NULL,
    expires_at   timestamptz NOT NULL
);

CREATE TABLE ringshard.leader (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    epoch      bigint      NOT NULL DEFAULT 0,
    holder     uuid,
    expires_at timestamptz NOT NULL DEFAULT '-infinity'
);
INSERT INTO ringshard.leader DEFAULT VALUES;

CREATE TABLE ringshard.job (
    id                       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    outcome                  text CHECK (outcome IN ('DONE', 'CANCELLED', 'FAILED')), -- null while it runs
    placement                text        NOT NULL,
    vnodes                   integer,              -- the placement's settings
    epsilon                  float8,
    measure                  text,
    memory                   text[],               -- what it must know of its earlier runs
    paused                   boolean     NOT NULL DEFAULT false,
    cancelling               boolean     NOT NULL DEFAULT false,
    max_megabytes_per_second float8,
    percent                  float8      NOT NULL DEFAULT 0,
    rows_copied              bigint      NOT NULL DEFAULT 0,
    bytes_copied             bigint      NOT NULL DEFAULT 0,
    longest_pause_millis     float8      NOT NULL DEFAULT 0,
    waiting_for              text,
    seconds_left             bigint,               -- the leader's estimate
    error                    text,
    started_at               timestamptz NOT NULL DEFAULT now(),
    ended_at                 timestamptz
);
CREATE UNIQUE INDEX one_job_at_a_time ON ringshard.job ((true)) WHERE outcome IS NULL;

CREATE TABLE ringshard.move (
    id           uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    job          bigint         NOT NULL REFERENCES ringshard.job,
    source       text           NOT NULL,
    target       text           NOT NULL,
    ranges       int4multirange NOT NULL,
    planned_on   bigint         NOT NULL, -- a ring version in which the source owns the ranges
    state        text           NOT NULL DEFAULT 'PLANNED',
    announced    boolean        NOT NULL DEFAULT false,
    pause_millis float8,
    error        text
);
CREATE INDEX ON ringshard.move (job);

-- A router that has yet to hear of a shard's removal may still leave a transaction in doubt there.
CREATE TABLE ringshard.former_shard (
    name          text        NOT NULL,
    url           text        NOT NULL,
    watched_until timestamptz NOT NULL DEFAULT now() + interval '2 minutes'
);

-- Whose turn it is to look for transactions in doubt.
CREATE TABLE ringshard.resolver (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    holder     uuid,
    claimed_at timestamptz
);
INSERT INTO ringshard.resolver DEFAULT VALUES;

-- The outcomes of two-phase commits. Whoever inserts a transaction's row first has decided it.
CREATE TABLE ringshard.decision (
    id      uuid PRIMARY KEY,
    began   bigint  NOT NULL, -- in milliseconds, on the committer's clock
    commits boolean NOT NULL,
    shards  text[]  NOT NULL DEFAULT '{}', -- where it was prepared, if it commits
    made_by xid8    NOT NULL DEFAULT pg_current_xact_id()
);

-- The latest "began" of any rollback that was pruned. It is a sequence so that an old snapshot cannot hide its value.
CREATE SEQUENCE ringshard.forgotten;

-- Decides to commit, if the caller's transaction does.
CREATE FUNCTION ringshard.decide(the_id uuid, the_began bigint, the_shards text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- A decision that a crash could take back would leave some shards committed and the others rolled back.
    IF pg_catalog.current_setting('synchronous_commit') IN ('off', 'local') THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    INSERT INTO ringshard.decision (id, began, commits, shards) VALUES (the_id, the_began, true, the_shards)
    ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'Ringshard: the commit took so long that the transaction was rolled back on every shard'
            USING ERRCODE = 'serialization_failure', HINT = 'Run the transaction again.';
    END IF;
    -- After the insert: if that found no row because the row was pruned, this has risen already.
    IF the_began <= (SELECT last_value FROM ringshard.forgotten) THEN
        RAISE EXCEPTION 'Ringshard: the commit began over a day ago, so the transaction was rolled back on every shard'
            USING ERRCODE = 'serialization_failure', HINT = 'Check the application''s clock, and run the transaction again.';
    END IF;
END $$;

-- Forgets a commit once no shard can need it, and a rollback after a day, when "forgotten" takes over from it.
CREATE FUNCTION ringshard.prune_decisions(mark pg_snapshot, still_prepared uuid[], silent_shards text[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    horizon bigint;
BEGIN
    IF NOT pg_try_advisory_xact_lock(1380537172, 5) THEN
        RETURN;
    END IF;
    DELETE FROM ringshard.decision
    WHERE commits AND pg_visible_in_snapshot(made_by, mark) AND id <> ALL (still_prepared) AND NOT shards && silent_shards;
    SELECT max(began) INTO horizon FROM ringshard.decision
    WHERE NOT commits AND began < extract(epoch FROM now() - interval '1 day') * 1000;
    IF horizon IS NOT NULL THEN
        PERFORM setval('ringshard.forgotten', greatest(horizon, last_value)) FROM ringshard.forgotten;
        DELETE FROM ringshard.decision WHERE NOT commits AND began <= horizon;
    END IF;
    DELETE FROM ringshard.former_shard WHERE watched_until < now();
END $$;
REVOKE ALL ON FUNCTION ringshard.decide, ringshard.prune_decisions FROM PUBLIC;

-- The removed shards that own nothing and have no part in a move. Nothing reads them, so writes need not reach them.
CREATE VIEW ringshard.retired_shard AS
SELECT name FROM ringshard.shard
WHERE leaving
  AND NOT EXISTS (SELECT FROM ringshard.ring JOIN ringshard.cluster ON version = ring_version WHERE shard = name AND ranges <> '{}')
  AND NOT EXISTS (SELECT FROM ringshard.move WHERE name IN (source, target) AND state NOT IN ('DONE', 'CANCELLED', 'FAILED'));

-- Home's reference tables at a point of a migration, kept until every shard has run it.
CREATE TABLE ringshard.reference_snapshot (
    migration  text,
    point      text,
    repeatable boolean NOT NULL,
    tables     text    NOT NULL,
    PRIMARY KEY (migration, point)
);

-- Takes the reference lock, and returns the other shards that a write must reach. A shard joins under that same lock.
CREATE FUNCTION ringshard.begin_reference_write() RETURNS TABLE (shard text, home_version bigint, expected_copy uuid)
LANGUAGE plpgsql SET role = 'none' AS $$
BEGIN
    PERFORM ringshard.require_trust();
    home_version := (ringshard.lock_references()).version;
    PERFORM ringshard.start_logging();
    RETURN QUERY SELECT name, home_version, copy_id FROM ringshard.shard
                 WHERE ready AND name <> 'home' AND name NOT IN (TABLE ringshard.retired_shard) ORDER BY name;
END $$;

-- The keys that stay on their shards. A key has a second row while a job takes it to another.
CREATE TABLE ringshard.pin (
    token integer,
    shard text,
    key   text NOT NULL,
    PRIMARY KEY (token, shard)
);

-- The routers' samples of their statements, hottest token first. Only the hottest have their keys.
CREATE UNLOGGED TABLE ringshard.traffic (
    taken_at   timestamptz NOT NULL,
    total      bigint      NOT NULL,
    weight     integer     NOT NULL, -- one statement in so many was sampled
    tokens     integer[]   NOT NULL,
    statements bigint[]    NOT NULL,
    keys       text[]      NOT NULL
);

-- Opens every catalog transaction of a leader. The lock keeps a successor out until the transaction ends.
CREATE FUNCTION ringshard.lead(claimed bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM ringshard.require_trust();
    PERFORM FROM ringshard.leader WHERE epoch = claimed FOR SHARE;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'another process has taken over the lead' USING ERRCODE = '40RS1';
    END IF;
END $$;
REVOKE ALL ON FUNCTION ringshard.lead FROM PUBLIC;
