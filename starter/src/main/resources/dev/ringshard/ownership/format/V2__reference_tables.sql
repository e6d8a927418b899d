-- What keeps a reference table the same on every shard. A statement runs on home, where a trigger logs the rows that it
-- changes. The other shards replay those in the same transaction, log what that did there, and compare.
--
-- Rows travel as images: JSON objects of each column's text, which do not depend on the order of the columns.

-- Its row is the lock that lets one transaction at a time change reference tables. Home's is always taken first.
CREATE TABLE ringshard.reference_state (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    version  bigint  NOT NULL DEFAULT 0,    -- counts the writes, so a shard that missed one is noticed
    copy_id  uuid,                          -- as in the catalog; set once Ringshard may replace the rows here
    differs  boolean NOT NULL DEFAULT false -- a migration has been at the rows, and the shards are yet to be made equal
);
INSERT INTO ringshard.reference_state DEFAULT VALUES;

-- The running statement's changes, which are taken out before it ends. An entry with neither row is a TRUNCATE.
CREATE SEQUENCE ringshard.reference_order;
CREATE UNLOGGED TABLE ringshard.reference_change (
    n         bigint NOT NULL DEFAULT nextval('ringshard.reference_order'),
    statement text,
    relation  oid    NOT NULL,
    old_row   text,
    new_row   text
);

---------------------------------------------------------------------------------------------------------- the triggers

-- The setting ringshard.reference says who writes. It counts only for a login that could drop this trigger anyway.
--   logged     a router, which will replay the changes on every other shard
--   migration  a migration, after which the shards are made equal to home
--   copy       that very work
CREATE FUNCTION ringshard.guard_reference() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    writer text := (SELECT current_setting('ringshard.reference', true) FROM pg_class
                    WHERE oid = TG_RELID AND pg_has_role(session_user, relowner, 'MEMBER'));
BEGIN
    IF writer = 'logged' THEN
        -- By depth, so that a statement in a trigger does not take over the rest of the outer statement's rows.
        PERFORM set_config('ringshard.statement_' || pg_trigger_depth(), nextval('ringshard.reference_order')::text, true);
        IF TG_OP = 'TRUNCATE' THEN
            INSERT INTO ringshard.reference_change (statement, relation) VALUES (gen_random_uuid(), TG_RELID);
        END IF;
    ELSIF writer = 'migration' THEN
        UPDATE ringshard.reference_state SET differs = true WHERE NOT differs;
    ELSIF writer IS DISTINCT FROM 'copy' AND NOT (SELECT seeding FROM ringshard.identity) THEN
        RAISE EXCEPTION 'Ringshard: % is a reference table, and this write would reach only shard %',
                TG_TABLE_NAME, (SELECT name FROM ringshard.identity)
            USING ERRCODE = 'RS007',
                  HINT = 'Write it in a migration, or through the application in a statement that uses no sharded table.';
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION ringshard.log_reference() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO ringshard.reference_change (statement, relation, old_row, new_row)
    VALUES (current_setting('ringshard.statement_' || pg_trigger_depth(), true), TG_RELID,
            CASE WHEN TG_OP <> 'INSERT' THEN format('%s', OLD) END, CASE WHEN TG_OP <> 'DELETE' THEN format('%s', NEW) END);
    RETURN NULL;
END $$;

CREATE FUNCTION ringshard.has_trigger(rel regclass, trigger_name name) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = rel AND tgname = trigger_name);

-- The application's own triggers fire on home alone. Elsewhere they are parked as REPLICA, except during migrations.
CREATE FUNCTION ringshard.trigger_switches(rel regclass, firing boolean) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT format('ALTER TABLE %s ENABLE %s TRIGGER %I', rel, CASE WHEN NOT firing THEN 'REPLICA' END, tgname)
    FROM pg_catalog.pg_trigger
    WHERE tgrelid = rel AND NOT tgisinternal AND tgname NOT LIKE '%ringshard\_%'
      AND CASE WHEN firing THEN tgenabled = 'R' ELSE tgenabled IN ('O', 'A') END
$$;

CREATE FUNCTION ringshard.switch_triggers(tables text[], firing boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    step text;
BEGIN
    FOR step IN SELECT ringshard.trigger_switches(to_regclass(name), firing) FROM unnest(tables) name LOOP
        EXECUTE step;
    END LOOP;
END $$;

-- Readies a shard other than home for SQL that writes its own copy. Replayed rows have left its sequences behind.
CREATE FUNCTION ringshard.wake_references(tables text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    step text;
BEGIN
    PERFORM ringshard.switch_triggers(tables, true);
    FOR step IN
        SELECT format('SELECT setval(%1$s, max(%2$I)) FROM %3$s HAVING max(%2$I) BETWEEN coalesce(pg_sequence_last_value(%1$s), %4$s) AND %5$s',
                      seqrelid, attname, attrelid::regclass, seqmin, seqmax)
        FROM pg_catalog.pg_depend JOIN pg_catalog.pg_sequence ON (classid, objid) = ('pg_class'::regclass, seqrelid)
        JOIN pg_catalog.pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
        WHERE deptype IN ('a', 'i') AND attrelid IN (SELECT to_regclass(name) FROM unnest(tables) name)
          AND atttypid = ANY ('{int2, int4, int8}'::regtype[])
    LOOP
        EXECUTE step;
    END LOOP;
END $$;

-- The DDL that this shard lacks for these to be its reference tables. The logging trigger's name sorts before any other,
-- so that a change is logged before those that it sets off.
CREATE FUNCTION ringshard.reference_setup(tables text[]) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    WITH listed AS (SELECT rel FROM unnest(tables) name, to_regclass(name) rel WHERE rel IS NOT NULL),
         unlisted AS (SELECT tgrelid::regclass AS rel FROM pg_catalog.pg_trigger
                      WHERE tgname = '!ringshard_reference' AND tgrelid NOT IN (TABLE listed))
    SELECT format($ddl$
               CREATE OR REPLACE TRIGGER ringshard_reference BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %1$s
                   EXECUTE FUNCTION ringshard.guard_reference();
               CREATE OR REPLACE TRIGGER "!ringshard_reference" AFTER INSERT OR UPDATE OR DELETE ON %1$s FOR EACH ROW
                   WHEN (pg_catalog.current_setting('ringshard.reference', true) = 'logged')
                   EXECUTE FUNCTION ringshard.log_reference();
               ALTER TABLE %1$s ENABLE ALWAYS TRIGGER ringshard_reference, ENABLE ALWAYS TRIGGER "!ringshard_reference"
           $ddl$, rel)
    FROM listed
    WHERE 2 > (SELECT count(*) FROM pg_catalog.pg_trigger
               WHERE tgrelid = rel AND tgname LIKE '%ringshard\_reference' AND tgenabled = 'A')
    UNION ALL
    SELECT format('DROP TRIGGER IF EXISTS ringshard_reference ON %1$s; DROP TRIGGER "!ringshard_reference" ON %1$s', rel)
    FROM unlisted
    UNION ALL
    SELECT ringshard.trigger_switches(rel, firing)
    FROM (SELECT rel, false FROM listed UNION ALL SELECT rel, true FROM unlisted) t(rel, firing)
    WHERE (SELECT name <> 'home' FROM ringshard.identity)
$$;

------------------------------------------------------------------------------------------------------- rows as images

CREATE FUNCTION ringshard.columns_of(rel regclass)
RETURNS TABLE (name text, type text, generated boolean, always_identity boolean, in_key boolean) LANGUAGE sql STABLE AS $$
    SELECT attname::text, format_type(atttypid, atttypmod), attgenerated <> '', attidentity = 'a',
           EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = rel AND contype = 'p' AND attnum = ANY (conkey))
    FROM pg_catalog.pg_attribute WHERE attrelid = rel AND attnum > 0 AND NOT attisdropped AND attgenerated <> 'v'
$$;

-- The SQL for the image of a row. format() gives a type's own text, which a cast to text does not always.
CREATE FUNCTION ringshard.image_sql(rel regclass, row_sql text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('jsonb_object(%L::text[], ARRAY[%s]::text[])', array_agg(name), string_agg(
               format('CASE WHEN num_nulls(%1$s.%2$I) = 0 THEN format(''%%s'', %1$s.%2$I) END', row_sql, name), ', '))
    FROM ringshard.columns_of(rel)
$$;

-- The table's rows, or with "near" at least those that have the primary key of one of those images.
CREATE FUNCTION ringshard.rows_of(rel regclass, near jsonb DEFAULT NULL) RETURNS TABLE (place tid, image jsonb)
LANGUAGE plpgsql SET row_security = off AS $$
BEGIN
    RETURN QUERY EXECUTE format('SELECT t.ctid, %s FROM %s t ', ringshard.image_sql(rel, 't'), rel) || coalesce((
        SELECT 'WHERE (' || string_agg(format('t.%I', name), ', ') || ') IN (SELECT '
               || string_agg(format('(i.image ->> %L)::%s', name, type), ', ') || ' FROM jsonb_array_elements($1) i(image))'
        FROM ringshard.columns_of(rel) WHERE in_key AND near IS NOT NULL), '')
    USING near;
END $$;

CREATE FUNCTION ringshard.images_of(rel regclass) RETURNS jsonb LANGUAGE sql AS $$
    SELECT coalesce(jsonb_agg(image), '[]') FROM ringshard.rows_of(rel)
$$;

-- The changes [{old, new}] that turn one array of images into another: deletes, then updates, then inserts. With
-- "by_key", two images of one primary key make an update.
CREATE FUNCTION ringshard.changes_between(rel regclass, have jsonb, want jsonb, by_key boolean) RETURNS jsonb
LANGUAGE sql STABLE AS $$
    WITH others AS (SELECT coalesce(array_agg(name) FILTER (WHERE NOT in_key), '{}') AS names, by_key AND bool_or(in_key) AS keyed
                    FROM ringshard.columns_of(rel)),
         surplus(image) AS (SELECT jsonb_array_elements(have) EXCEPT ALL SELECT jsonb_array_elements(want)),
         lacking(image) AS (SELECT jsonb_array_elements(want) EXCEPT ALL SELECT jsonb_array_elements(have))
    SELECT coalesce(jsonb_agg(jsonb_build_object('old', s.image, 'new', l.image) ORDER BY s.image IS NULL, l.image IS NOT NULL), '[]')
    FROM (SELECT image, CASE WHEN keyed THEN image - names END AS key FROM surplus, others) s
    FULL JOIN (SELECT image, CASE WHEN keyed THEN image - names END AS key FROM lacking, others) l USING (key)
$$;

-- Makes the changes in one statement, as foreign keys and deferrable constraints need, and in their order, as other
-- unique constraints do: a nested loop keeps it. A change whose old row is not there is left out.
CREATE FUNCTION ringshard.merge_changes(rel regclass, changes jsonb) RETURNS void
LANGUAGE plpgsql SET lc_monetary = 'C' SET xmloption = 'content' SET array_nulls = on SET jit = off AS $$
DECLARE
    olds        jsonb := jsonb_path_query_array(changes, '$[*].old ? (@.type() == "object")');
    located     jsonb := changes;
    assignments text;
    step        text;
    joins       text[] := ARRAY[current_setting('enable_hashjoin'), current_setting('enable_mergejoin')];
BEGIN
    IF olds <> '[]' THEN
        -- Without a primary key there may be identical rows, and each change takes one of them.
        SELECT coalesce(jsonb_agg(c.change || jsonb_build_object('place', r.place) ORDER BY c.n), '[]') INTO located
        FROM (SELECT change, n, change -> 'old' AS image, row_number() OVER (PARTITION BY change -> 'old' ORDER BY n) AS twin
              FROM jsonb_array_elements(changes) WITH ORDINALITY e(change, n)) c
        FULL JOIN (SELECT *, row_number() OVER (PARTITION BY image) AS twin FROM ringshard.rows_of(rel, olds)) r USING (image, twin)
        WHERE CASE WHEN r.place IS NULL THEN c.image = 'null' ELSE c.n IS NOT NULL END;

        -- Only the columns that change: naming a key column would lock out the rows that refer to this one.
        SELECT string_agg(format('%I = (ringshard_change -> ''new'' ->> %L)::%s', name, name, type), ', '),
               string_agg(format('ALTER TABLE %s ALTER %I SET GENERATED BY DEFAULT', rel, name), '; ') FILTER (WHERE always_identity)
        INTO assignments, step
        FROM ringshard.columns_of(rel)
        WHERE NOT generated AND EXISTS (SELECT FROM jsonb_array_elements(located) c WHERE c -> 'old' -> name <> c -> 'new' -> name);
        IF step IS NOT NULL THEN
            EXECUTE step;
        END IF;
    END IF;

    PERFORM set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true);
    EXECUTE (SELECT format($merge$
                 MERGE INTO %s t USING jsonb_array_elements($1) ringshard_changes(ringshard_change)
                 ON t.ctid = (ringshard_change ->> 'place')::tid
                 WHEN MATCHED AND ringshard_change -> 'new' = 'null' THEN DELETE
                 WHEN MATCHED THEN %s
                 WHEN NOT MATCHED THEN INSERT (%s) OVERRIDING SYSTEM VALUE VALUES (%s)
             $merge$, rel, coalesce('UPDATE SET ' || assignments, 'DO NOTHING'), string_agg(quote_ident(name), ', '),
             string_agg(format('(ringshard_change -> ''new'' ->> %L)::%s', name, type), ', '))
             FROM ringshard.columns_of(rel) WHERE NOT generated)
    USING located;
    PERFORM set_config('enable_hashjoin', joins[1], true), set_config('enable_mergejoin', joins[2], true);
END $$;

------------------------------------------------------------------------------------------------------ a router's write
-- The functions that a router calls run as its login, whatever role the application has set.

-- Takes this shard's lock. Updating the row makes a transaction whose snapshot has missed a write, or a new shard, fail.
CREATE FUNCTION ringshard.lock_references() RETURNS ringshard.reference_state
LANGUAGE plpgsql SET role = 'none' AS $$
DECLARE
    deadline  timestamptz := clock_timestamp() + interval '10 seconds';
    deploying boolean := true;
    state     ringshard.reference_state;
BEGIN
    LOOP
        BEGIN
            UPDATE ringshard.reference_state SET version = version RETURNING * INTO state;
            IF NOT state.differs THEN
                RETURN state;
            END IF;
            RAISE SQLSTATE 'RS006'; -- Lets go of the row, which the deployment needs.
        EXCEPTION WHEN SQLSTATE 'RS006' THEN
            EXIT WHEN NOT deploying OR clock_timestamp() > deadline;
            deploying := EXISTS (SELECT FROM pg_locks JOIN pg_database d ON d.oid = database -- the schema lock
                                 WHERE (datname, locktype, classid, objid) = (current_database(), 'advisory', 1380537172, 2));
            PERFORM pg_sleep(0.05);
        END;
    END LOOP;
    RAISE EXCEPTION 'Ringshard: a deployment is changing the reference tables, so they cannot be written yet'
        USING ERRCODE = 'lock_not_available',
              HINT = 'Try again when it has finished. If it failed, start the application again: that finishes it.';
END $$;

-- Holding every shard's gate keeps a referring row from slipping between two shards' foreign key checks.
CREATE FUNCTION ringshard.start_logging() RETURNS void LANGUAGE plpgsql SET role = 'none' AS $$
BEGIN
    LOCK TABLE ringshard.gate IN ROW SHARE MODE;
    PERFORM set_config('ringshard.reference', 'logged', true);
END $$;

CREATE FUNCTION ringshard.differs_from_home(what text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'Ringshard: % on shard % and on home', what, (SELECT name FROM ringshard.identity)
        USING ERRCODE = 'RS006',
              HINT = 'Nothing was written. Starting an instance of the application gives every shard the rows that home has.';
END $$;

-- On a shard other than home, before the statement runs there.
CREATE FUNCTION ringshard.expect_references(home_version bigint, expected_copy uuid) RETURNS void
LANGUAGE plpgsql SET role = 'none' AS $$
DECLARE
    state ringshard.reference_state := ringshard.lock_references();
BEGIN
    IF (state.version, state.copy_id) IS DISTINCT FROM (home_version, expected_copy) THEN
        PERFORM ringshard.differs_from_home('the reference tables have had different writes');
    END IF;
    LOCK TABLE ringshard.gate IN ROW SHARE MODE;
END $$;

-- Empties the log, and returns it as steps [{table, changes}], each one statement's changes to one table. A TRUNCATE has
-- no changes. Inserts that follow each other are one step.
CREATE FUNCTION ringshard.take_steps() RETURNS jsonb LANGUAGE plpgsql SET xmloption = 'content' SET array_nulls = on AS $$
DECLARE
    entries text;
    steps   jsonb;
BEGIN
    SELECT string_agg(format($entries$
               SELECT n, statement, %1$L AS rel, old_row IS NULL AND new_row IS NOT NULL AS inserts,
                      CASE WHEN coalesce(old_row, new_row) IS NOT NULL THEN jsonb_build_object(
                          'old', CASE WHEN old_row IS NOT NULL THEN %3$s END, 'new', CASE WHEN new_row IS NOT NULL THEN %4$s END) END AS change
               FROM (SELECT *, old_row::%1$s AS o, new_row::%1$s AS w FROM taken WHERE relation = %2$s OFFSET 0) parsed
           $entries$, format('%I.%I', nspname, relname), c.oid, ringshard.image_sql(c.oid, '(o)'), ringshard.image_sql(c.oid, '(w)')),
           ' UNION ALL ') INTO entries
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    WHERE c.oid IN (SELECT relation FROM ringshard.reference_change);
    IF entries IS NULL THEN
        RETURN '[]';
    END IF;
    EXECUTE format($steps$
        WITH taken AS (DELETE FROM ringshard.reference_change RETURNING *),
        placed AS (SELECT *, min(n) OVER same AS began, bool_and(inserts) OVER same AS only_inserts
                   FROM (%s) entries WINDOW same AS (PARTITION BY statement, rel)),
        marked AS (SELECT *, (began = lag(began) OVER w OR rel = lag(rel) OVER w AND only_inserts AND lag(only_inserts) OVER w)
                             IS NOT TRUE AS starts
                   FROM placed WINDOW w AS (ORDER BY began, n)),
        numbered AS (SELECT *, count(*) FILTER (WHERE starts) OVER (ORDER BY began, n) AS step FROM marked)
        SELECT jsonb_agg(jsonb_build_object('table', rel, 'changes', changes) ORDER BY step)
        FROM (SELECT step, rel, jsonb_agg(change ORDER BY began, n) FILTER (WHERE change IS NOT NULL) AS changes
              FROM numbered GROUP BY step, rel) steps
    $steps$, entries) INTO steps;
    RETURN steps;
END $$;

-- Returns the steps since start_logging, or null if nothing changed.
CREATE FUNCTION ringshard.stop_logging() RETURNS jsonb LANGUAGE plpgsql SET role = 'none' AS $$
DECLARE
    steps jsonb := nullif(ringshard.take_steps(), '[]');
BEGIN
    PERFORM set_config('ringshard.reference', '', true);
    UPDATE ringshard.reference_state SET version = version + 1 WHERE steps IS NOT NULL;
    RETURN steps;
END $$;

-- Empties a table's copy on a shard other than home, and those that refer to it, if all are unsharded and it has rows.
-- Those can only be a migration's seeds, which nothing reads, and which must not forbid what home has allowed.
CREATE FUNCTION ringshard.drop_seeds(rel regclass) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    copies text;
    seeded boolean;
BEGIN
    WITH RECURSIVE referring(oid) AS (
        SELECT coalesce(pg_partition_root(rel), rel)::oid
        UNION SELECT conrelid FROM pg_catalog.pg_constraint JOIN referring ON confrelid = referring.oid)
    SELECT string_agg(oid::regclass::text, ', ') INTO copies FROM referring
    HAVING NOT bool_or(ringshard.has_trigger(oid, 'ringshard_guard') OR ringshard.has_trigger(oid, 'ringshard_reference'));
    IF copies IS NULL THEN
        RETURN false;
    END IF;
    EXECUTE format('SELECT EXISTS (SELECT FROM %s)', rel) INTO seeded;
    IF seeded THEN
        EXECUTE 'TRUNCATE ' || copies;
    END IF;
    RETURN seeded;
END $$;

-- Returns false if the step has to wait for a later one: one statement can write a child table before its parent.
CREATE FUNCTION ringshard.replay_step(step jsonb, may_wait boolean) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    rel         regclass := step ->> 'table';
    schema_name text;
    table_name  text;
    child       regclass;
BEGIN
    IF step -> 'changes' = 'null' THEN
        EXECUTE format('TRUNCATE %s CASCADE', rel); -- Home has the same foreign keys, so it cascaded as far.
    ELSE
        PERFORM ringshard.merge_changes(rel, step -> 'changes');
    END IF;
    RETURN true;
EXCEPTION WHEN foreign_key_violation THEN
    GET STACKED DIAGNOSTICS schema_name = SCHEMA_NAME, table_name = TABLE_NAME;
    child := CASE WHEN table_name <> '' THEN format('%I.%I', schema_name, table_name) END;
    IF may_wait AND ringshard.has_trigger(child, 'ringshard_reference') THEN
        RETURN false;
    ELSIF ringshard.drop_seeds(child) THEN
        RETURN ringshard.replay_step(step, may_wait);
    END IF;
    RAISE;
END $$;

-- One table's old or new images in some steps, since it was last truncated.
CREATE FUNCTION ringshard.images_in(steps jsonb, rel text, side text) RETURNS jsonb LANGUAGE sql IMMUTABLE AS $$
    WITH own AS (SELECT n, step -> 'changes' AS changes FROM jsonb_array_elements(steps) WITH ORDINALITY s(step, n)
                 WHERE step ->> 'table' = rel)
    SELECT coalesce(jsonb_agg(change -> side), '[]')
    FROM (SELECT changes FROM own WHERE n > (SELECT coalesce(max(n), 0) FROM own WHERE changes = 'null')) since,
         jsonb_array_elements(changes) change
    WHERE change -> side <> 'null'
$$;

-- What is left to do here, table by table, for the steps that were done to come to the same as those that were wanted.
CREATE FUNCTION ringshard.shortfall(wanted jsonb, done jsonb) RETURNS TABLE (rel regclass, changes jsonb)
LANGUAGE sql STABLE AS $$
    SELECT name::regclass, changes
    FROM (SELECT DISTINCT step ->> 'table' AS name FROM jsonb_array_elements(wanted || done) step) tables,
         ringshard.changes_between(name::regclass,
             ringshard.images_in(wanted, name, 'old') || ringshard.images_in(done, name, 'new'),
             ringshard.images_in(wanted, name, 'new') || ringshard.images_in(done, name, 'old'), true) changes
    WHERE changes <> '[]'
$$;

-- Repeats home's steps with this shard's foreign keys in force, and fails unless the rows end up the same.
CREATE FUNCTION ringshard.replay(steps jsonb) RETURNS void LANGUAGE plpgsql SET role = 'none' SET jit = off AS $$
DECLARE
    step    jsonb;
    waiting jsonb[] := '{}';
    done    jsonb;
    rest    record;
BEGIN
    PERFORM ringshard.start_logging();
    FOR step IN SELECT jsonb_array_elements(steps) LOOP
        waiting := ARRAY(SELECT s FROM unnest(step || waiting) s WHERE NOT ringshard.replay_step(s, true));
    END LOOP;
    PERFORM ringshard.replay_step(s, false) FROM unnest(waiting) s;
    done := ringshard.take_steps();

    -- A foreign key's cascade has run here too, but not the triggers that went on to change its rows on home.
    IF done <> steps THEN
        FOR rest IN SELECT * FROM ringshard.shortfall(steps, done) LOOP
            -- A delete would cascade, which it has not done on home.
            CONTINUE WHEN rest.changes @? '$[*] ? (@.new == null)' AND EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE confrelid = rest.rel);
            PERFORM ringshard.merge_changes(rest.rel, rest.changes);
        END LOOP;
        PERFORM ringshard.differs_from_home(format('reference table %s would have different rows', rel))
        FROM ringshard.shortfall(steps, done || ringshard.take_steps());
    END IF;
    PERFORM set_config('ringshard.reference', '', true);
    UPDATE ringshard.reference_state SET version = version + 1;
END $$;

-------------------------------------------------------------------------------------------- copying the tables in whole
-- These may run inside a migration, under Flyway's role, which has no rights to Ringshard's tables.

-- Keeps routers from writing reference tables until a deployment has made the shards equal again.
CREATE FUNCTION ringshard.unsettle_references(rel regclass) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_class WHERE oid = rel AND pg_has_role(session_user, relowner, 'MEMBER')
                                          AND pg_has_role(current_user, relowner, 'MEMBER')) THEN
        RAISE EXCEPTION 'Ringshard: reference table % must be owned by both role % and role %', rel, session_user, current_user
            USING ERRCODE = 'insufficient_privilege';
    END IF;
    UPDATE ringshard.reference_state SET differs = true WHERE NOT differs;
END $$;

CREATE FUNCTION ringshard.column_list(rel regclass) RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(format('%I %s', name, type), ', ' ORDER BY name COLLATE "C") FROM ringshard.columns_of(rel)
$$;

-- A text that is the same on two shards if the tables' columns and rows are.
CREATE FUNCTION ringshard.reference_digest(tables text[]) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(ringshard.column_list(rel)
               || (SELECT coalesce(sum(hashtextextended(image::text, 0)), 0) FROM ringshard.rows_of(rel)), ' ' ORDER BY n), '')
    FROM unnest(tables) WITH ORDINALITY t(name, n), to_regclass(name) rel WHERE rel IS NOT NULL
$$;

-- The tables in whole, oldest first, with the positions of their serial and identity sequences.
CREATE FUNCTION ringshard.read_references(tables text[]) RETURNS jsonb LANGUAGE sql AS $$
    SELECT coalesce(jsonb_agg(jsonb_build_object(
               'table', name, 'columns', ringshard.column_list(rel), 'rows', ringshard.images_of(rel),
               'sequences', (SELECT jsonb_object_agg(c.name, pg_sequence_last_value(s::regclass))
                             FROM ringshard.columns_of(rel) c, pg_get_serial_sequence(rel::text, c.name) s WHERE s IS NOT NULL))
               ORDER BY rel::oid), '[]')
    FROM unnest(tables) name, to_regclass(name) rel WHERE rel IS NOT NULL
$$;

-- Gives the tables the wanted rows, or fails. It never lets a foreign key cascade, since that would change sharded rows
-- in a way that home's were not. The higher the level, the more it locks:
--   0  leaves every foreign key in place
--   1  lifts those from tables that are not sharded, and puts them back
--   2  lifts all, and replaces a row in place of updating it
CREATE FUNCTION ringshard.copy_rows(wanted jsonb, sharded text[], level integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    rels    oid[] := ARRAY(SELECT (t ->> 'table')::regclass FROM jsonb_array_elements(wanted) t);
    lifted  jsonb;
    k       record;
    t       record;
    changes jsonb;
BEGIN
    SELECT jsonb_agg(jsonb_build_object('child', conrelid::regclass::text, 'name', conname, 'definition', pg_get_constraintdef(oid),
                                        'holds_seeds', NOT is_sharded AND conrelid <> ALL (rels))) INTO lifted
    FROM pg_catalog.pg_constraint, LATERAL (
        SELECT ringshard.has_trigger(conrelid, 'ringshard_guard') OR EXISTS (
            SELECT FROM unnest(sharded) name WHERE to_regclass(name) = coalesce(pg_partition_root(conrelid), conrelid))) s(is_sharded)
    WHERE confrelid = ANY (rels) AND conparentid = 0 AND level > is_sharded::int;
    FOR k IN SELECT * FROM jsonb_to_recordset(lifted) x(child text, name text) LOOP
        EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', k.child, k.name);
    END LOOP;

    FOR t IN SELECT "table"::regclass AS rel, rows FROM jsonb_to_recordset(wanted) x("table" text, rows jsonb) LOOP
        changes := ringshard.changes_between(t.rel, ringshard.images_of(t.rel), t.rows, level < 2);
        IF EXISTS (SELECT FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_index ON indexrelid = conindid WHERE confrelid = t.rel
                   AND (confdeltype NOT IN ('a', 'r') AND changes @? '$[*] ? (@.new == null)'
                        OR confupdtype NOT IN ('a', 'r') AND NOT indisprimary AND changes @? '$[*] ? (@.old.type() == "object")')) THEN
            RAISE foreign_key_violation;
        END IF;
        PERFORM ringshard.merge_changes(t.rel, changes);
        IF ringshard.changes_between(t.rel, ringshard.images_of(t.rel), t.rows, false) <> '[]' THEN
            RAISE EXCEPTION 'Ringshard: reference table % does not take the rows that home has as they are', t.rel
                USING ERRCODE = 'integrity_constraint_violation';
        END IF;
    END LOOP;

    FOR k IN SELECT * FROM jsonb_to_recordset(lifted) x(child text, name text, definition text, holds_seeds boolean) LOOP
        BEGIN
            EXECUTE format('ALTER TABLE %s ADD CONSTRAINT %I %s', k.child, k.name, k.definition);
        EXCEPTION WHEN foreign_key_violation THEN
            IF NOT k.holds_seeds THEN
                RAISE;
            END IF;
            EXECUTE format('ALTER TABLE %s ADD CONSTRAINT %I %s NOT VALID', k.child, k.name, k.definition);
        END;
    END LOOP;
END $$;

-- Makes this shard's tables what read_references gave on home. "sharded" names tables that may not have their guard yet.
CREATE FUNCTION ringshard.copy_references(wanted jsonb, sharded text[]) RETURNS void LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    writer  text := coalesce(current_setting('ringshard.reference', true), '');
    t       record;
    differs boolean := false;
BEGIN
    FOR t IN SELECT *, to_regclass("table") AS rel
             FROM jsonb_to_recordset(wanted) x("table" text, columns text, rows jsonb, sequences jsonb) LOOP
        IF t.rel IS NULL THEN
            RAISE EXCEPTION 'Ringshard: reference table % is missing', t.table USING ERRCODE = 'RS006';
        ELSIF ringshard.column_list(t.rel) <> t.columns THEN
            RAISE EXCEPTION 'Ringshard: reference table % has the columns (%), and on home it has (%)',
                t.rel, ringshard.column_list(t.rel), t.columns USING ERRCODE = 'RS006';
        END IF;
        differs := differs OR ringshard.changes_between(t.rel, ringshard.images_of(t.rel), t.rows, false) <> '[]';
        -- So that a migration draws the values that it drew on home. A sequence that is split into blocks is out of bounds.
        PERFORM setval(seqrelid, value::bigint)
        FROM jsonb_each_text(t.sequences) JOIN pg_catalog.pg_sequence ON seqrelid = pg_get_serial_sequence(t.table, key)::regclass
        WHERE value::bigint BETWEEN seqmin AND seqmax;
    END LOOP;
    IF NOT differs THEN
        RETURN;
    END IF;

    SET CONSTRAINTS ALL IMMEDIATE;
    PERFORM ringshard.switch_triggers(ARRAY(SELECT w ->> 'table' FROM jsonb_array_elements(wanted) w), false);
    PERFORM set_config('ringshard.reference', 'copy', true);
    FOR level IN 0..2 LOOP
        BEGIN
            PERFORM ringshard.copy_rows(wanted, sharded, level);
            EXIT;
        EXCEPTION WHEN integrity_constraint_violation THEN
            IF level = 2 THEN
                RAISE;
            END IF;
        END;
    END LOOP;
    PERFORM set_config('ringshard.reference', writer, true);
END $$;

-- Returns a table with a row that copy_references would delete.
CREATE FUNCTION ringshard.table_with_other_rows(wanted jsonb) RETURNS text LANGUAGE sql AS $$
    SELECT min(rel::text) FROM jsonb_to_recordset(wanted) x("table" text, rows jsonb), to_regclass("table") rel
    WHERE CASE WHEN rel IS NOT NULL THEN ringshard.changes_between(rel, ringshard.images_of(rel), rows, true) @? '$[*] ? (@.new == null)' END
$$;

-- A value has one text, whatever the session's settings.
DO $$
DECLARE
    f regproc;
BEGIN
    FOREACH f IN ARRAY '{ringshard.log_reference, ringshard.rows_of, ringshard.take_steps}'::regproc[] LOOP
        EXECUTE format($ddl$ ALTER FUNCTION %s SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'iso_8601'
                             SET extra_float_digits = 3 SET bytea_output = 'hex' SET lc_monetary = 'C' $ddl$, f);
    END LOOP;
END $$;
