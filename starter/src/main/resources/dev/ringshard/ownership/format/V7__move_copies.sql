-- What a shard must know of a move to stay correct after a failover to a standby that lacks part of the hand-over.

-- Changes with every promotion, and not with a restart. It has no SET clause, so that the gate's query inlines it.
CREATE FUNCTION ringshard.current_timeline() RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN NOT pg_catalog.pg_is_in_recovery()
                THEN pg_catalog.left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()), 8) END
$$;

-- This shard's rows of a move. The record is deleted before any of the rows are.
CREATE TABLE ringshard.move_copy (
    move               uuid PRIMARY KEY,
    first_timeline     text    NOT NULL DEFAULT ringshard.current_timeline(),
    incomplete         boolean NOT NULL, -- on the target, until the last drain
    hand_over_timeline text              -- on the source, from before the gate may close
);

-- Takes a move from one state to the next, and returns the state that it is then in. It never opens an incomplete copy.
CREATE OR REPLACE FUNCTION ringshard.shift(the_move uuid, old_state text, new_state text) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    moved int4multirange;
BEGIN
    PERFORM ringshard.lock_ownership();
    UPDATE ringshard.transfer SET state = new_state
    WHERE move = the_move AND state = old_state
      AND (new_state <> 'open' OR NOT EXISTS (SELECT FROM ringshard.move_copy WHERE move = the_move AND incomplete))
    RETURNING ranges INTO moved;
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

-- Enters the gate. A source that was promoted during a hand-over refuses the moving tokens: the target may own them.
CREATE OR REPLACE FUNCTION ringshard.enter(token integer, since bigint) RETURNS text[]
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    fate    text[];
    leaving uuid;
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
    leaving := ringshard.departure(token);
    IF fate[1] = 'open' AND leaving IS NOT NULL THEN
        IF EXISTS (SELECT FROM ringshard.move_copy WHERE move = leaving AND hand_over_timeline <> ringshard.current_timeline()) THEN
            RAISE EXCEPTION 'Ringshard: shard % failed over while it was handing this key over to another shard',
                    (SELECT name FROM ringshard.identity)
                USING ERRCODE = 'serialization_failure',
                      HINT = 'Run the transaction again. A running rebalancer determines the owner within seconds.';
        END IF;
    END IF;
    RETURN fate;
END $$;
