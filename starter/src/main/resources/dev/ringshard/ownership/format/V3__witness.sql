-- The newest revision of the catalog that this shard has been told of, by which an older catalog is noticed.
CREATE TABLE ringshard.witness (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    revision bigint NOT NULL DEFAULT 0,
    summary  jsonb  NOT NULL DEFAULT '{}'
);
INSERT INTO ringshard.witness DEFAULT VALUES;
