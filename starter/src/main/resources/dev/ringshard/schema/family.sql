-- The listed tables, each with its partitions at every level.
WITH RECURSIVE family(listed, listed_oid, oid) AS (
    SELECT name, to_regclass(name)::oid, to_regclass(name)::oid FROM unnest(?::text[]) name
    UNION SELECT listed, listed_oid, inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid
)
