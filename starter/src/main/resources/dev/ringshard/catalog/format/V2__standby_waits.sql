-- The standbys that an operator has told a job not to wait for.
CREATE TABLE ringshard.skipped_standby (
    job  bigint,
    name text,
    PRIMARY KEY (job, name)
);

-- The replication connections without a slot that the running job has seen. Such a standby leaves no trace on its
-- primary when it disconnects.
CREATE TABLE ringshard.standby_connection (
    shard            text,
    timeline         text,
    name             text,
    connection_count integer NOT NULL,
    PRIMARY KEY (shard, timeline, name)
);

-- A release without this format neither waits for standbys nor completes a target's copy, so it must not lead a job.
CREATE FUNCTION ringshard.refuse_old_leader() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'Ringshard: the catalog has been upgraded, and this release is too old to lead a job. Upgrade Ringshard'
        USING ERRCODE = 'RS004';
END $$;
CREATE TRIGGER refuse_old_leader BEFORE UPDATE OF holder ON ringshard.leader FOR EACH ROW
WHEN (NEW.holder IS NOT NULL AND coalesce(nullif(current_setting('ringshard.leader_format', true), '')::int, 1) < 2)
EXECUTE FUNCTION ringshard.refuse_old_leader();
