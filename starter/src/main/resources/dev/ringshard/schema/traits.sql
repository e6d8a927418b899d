-- What it takes to call each function. 
SELECT DISTINCT proname, trait
FROM pg_proc, LATERAL (VALUES ('AGGREGATE', prokind = 'a'), ('VOLATILE', provolatile = 'v'), ('RETURNS_SET', proretset),
                              ('REDEFINED', prokind = 'a' AND pronamespace <> 'pg_catalog'::regnamespace)) traits(trait, holds)
WHERE holds
