-- Migrations create every unsharded table on every shard, but its rows are on home. The router sends the statements that
-- it can read there. These functions stop the SQL that it cannot read from using another shard's unused copy.

-- "stack" is the caller's PG_CONTEXT. A statement from a client has no frame but the caller's own, and is allowed.
CREATE FUNCTION ringshard.check_unused_copy_access(table_name text, stack text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF strpos(stack, E'\n') = 0
            OR current_setting('ringshard.unused_copies', true) = 'on'  -- a migration
            OR current_setting('ringshard.reference', true) <> ''       -- the replay of a write to a reference table
            OR current_setting('check_function_bodies') = 'off'         -- the restore of a dump
            -- PostgreSQL's own queries for a foreign key
            OR split_part(stack, E'\n', 2) ~ '(SELECT 1 FROM |SELECT fk\.|DELETE FROM |UPDATE )(ONLY )?".* OPERATOR\(' THEN
        RETURN;
    END IF;
    -- EXCEPTION WHEN OTHERS does not catch assert_failure. The router reports it as RS000.
    RAISE EXCEPTION 'Ringshard: table % is not sharded, so its rows are on home, and this SQL runs on another shard', table_name
        USING ERRCODE = 'assert_failure', SCHEMA = 'ringshard',
              HINT = 'Name the table in static SQL, in a statement of its own, so that it is routed to home. '
                     'To change this shard''s unused copy on purpose: SET ringshard.unused_copies = on.';
END $$;

-- The expression of a statistics object on each copy. The planner evaluates it for every query that scans the table,
-- even an empty one, because it is declared immutable. COPY, and so pg_dump, makes no plan.
CREATE FUNCTION ringshard.guard_unused_copy_read(table_name text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    stack text;
BEGIN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    PERFORM ringshard.check_unused_copy_access(table_name, stack);
    RETURN true;
END $$;

CREATE FUNCTION ringshard.guard_unused_copy_write() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    stack text;
BEGIN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    PERFORM ringshard.check_unused_copy_access(TG_TABLE_NAME, stack);
    RETURN NULL;
END $$;

GRANT EXECUTE ON FUNCTION ringshard.check_unused_copy_access, ringshard.guard_unused_copy_read TO PUBLIC;
