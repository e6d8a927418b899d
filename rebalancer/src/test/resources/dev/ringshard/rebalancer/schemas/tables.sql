-- Every table is sharded by k, and the one with quoted names by "Key".

-- Cascading, self-referencing and circular foreign keys.
CREATE TABLE owners (k bigint PRIMARY KEY, favourite int);
CREATE TABLE pets (
    k bigint REFERENCES owners ON DELETE CASCADE, id int, mother int, PRIMARY KEY (k, id),
    FOREIGN KEY (k, mother) REFERENCES pets ON UPDATE CASCADE ON DELETE CASCADE
);
ALTER TABLE owners ADD FOREIGN KEY (k, favourite) REFERENCES pets ON UPDATE CASCADE ON DELETE SET NULL (favourite);

CREATE TABLE computed (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, k integer NOT NULL, n int, twice int GENERATED ALWAYS AS (n * 2) STORED
);

-- The test gives the second shard another column order.
CREATE TABLE shuffled (junk int, k bigint PRIMARY KEY, a int, b int);
ALTER TABLE shuffled DROP junk;

CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE pair AS (mood mood, amount positive, note text);
CREATE TABLE typed (
    k bigint PRIMARY KEY, mood mood, moods mood[], amount positive, amounts positive[], pair pair, pairs pair[],
    ratio float8, price money, span interval, at timestamptz, period daterange, words tsvector, place point
);
-- A regclass is an OID in binary, so this table travels as text.
CREATE TABLE textual (k bigint PRIMARY KEY, relation regclass, ratio float8, span interval, raw bytea, note text, pairs pair[]);

CREATE TABLE documents (k bigint PRIMARY KEY, version int, tree jsonb, spaced json, raw bytea, large text);
ALTER TABLE documents ALTER large SET STORAGE EXTERNAL;

CREATE TABLE events (k bigint, day int, id int, PRIMARY KEY (k, day, id)) PARTITION BY RANGE (day);
CREATE TABLE early_events PARTITION OF events FOR VALUES FROM (0) TO (10) PARTITION BY HASH (id);
CREATE TABLE early_events_0 PARTITION OF early_events FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE early_events_1 PARTITION OF early_events FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE late_events (id int NOT NULL, day int NOT NULL, k bigint NOT NULL);
ALTER TABLE events ATTACH PARTITION late_events DEFAULT;

CREATE TABLE keyless (k smallint, n int);

CREATE TABLE seats (k bigint, id int, place int, PRIMARY KEY (k, id), UNIQUE (k, place));
CREATE TABLE ranks (k bigint, place int, name text, PRIMARY KEY (k, place) DEFERRABLE);

-- Primary keys whose text depends on the session, or that JSON cannot tell apart.
CREATE TABLE odd_keys (
    k bigint, at timestamptz, ratio float8, span interval, raw bytea, amount numeric, code char(3), mood mood, pair pair, n int,
    PRIMARY KEY (k, at, ratio, span, raw, amount, code, mood, pair)
);
CREATE TABLE json_keys (k bigint, id jsonb, n int, PRIMARY KEY (k, id));
CREATE TABLE array_keys (k bigint, id int[], n int, PRIMARY KEY (k, id));

-- If either trigger fired for a moved row, its count or its history would differ from the unsharded database's.
CREATE TABLE watched (k bigint, id int, writes int NOT NULL DEFAULT 0, PRIMARY KEY (k, id));
CREATE TABLE history (k bigint, operation text);
CREATE FUNCTION count_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.writes := NEW.writes + 1; RETURN NEW; END $$;
CREATE FUNCTION keep_history() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO history VALUES (coalesce(NEW.k, OLD.k), TG_OP); RETURN NULL; END $$;
CREATE TRIGGER counted BEFORE INSERT OR UPDATE ON watched FOR EACH ROW EXECUTE FUNCTION count_write();
CREATE TRIGGER kept AFTER INSERT OR UPDATE OR DELETE ON watched FOR EACH ROW EXECUTE FUNCTION keep_history();

CREATE SCHEMA "Back Office";
CREATE TABLE "Back Office"."Order ""Lines"" 100%s?" (
    "Key" bigint, "select" int, t text, f1 int, "it's; $1 ?" text, PRIMARY KEY ("Key", "select")
);
