-- One round of writes to the keys in :keys. :n is the round's number, and :new is a number that no other round uses.
DELETE FROM owners WHERE k = ANY (:keys) AND (k + :n) % 4 = 0;
INSERT INTO owners SELECT unnest(:keys) ON CONFLICT DO NOTHING;
INSERT INTO pets SELECT k, :new, favourite FROM owners WHERE k = ANY (:keys);
UPDATE owners SET favourite = :new WHERE k = ANY (:keys);
UPDATE pets SET id = -id WHERE k = ANY (:keys) AND id = :new;

UPDATE computed SET n = n + 1 WHERE k = ANY (:keys);
INSERT INTO computed (id, k, n) OVERRIDING SYSTEM VALUE SELECT -(:new * 100 + k), k, :n FROM unnest(:keys) k;
UPDATE shuffled SET a = b + :n, b = a WHERE k = ANY (:keys);
UPDATE typed SET mood = 'glad', moods = moods || mood, amount = amount + 1, pair.amount = :new, pairs = pairs || pair, ratio = ratio / 3
    WHERE k = ANY (:keys);
UPDATE textual SET relation = 'seats', ratio = ratio / 3, span = span * 1.1 WHERE k = ANY (:keys);
UPDATE documents SET version = :n, tree = tree || jsonb_build_object('n', :n), raw = raw || '\x00'::bytea WHERE k = ANY (:keys);

UPDATE events SET day = 51 - day WHERE k = ANY (:keys) AND id IN (1, 50);
INSERT INTO late_events SELECT :new, 60, unnest(:keys);
DELETE FROM early_events_0 WHERE k = ANY (:keys) AND id = 2;

INSERT INTO keyless SELECT k, :n FROM unnest(:keys) k, generate_series(1, 2);
DELETE FROM keyless WHERE k = ANY (:keys) AND n = :n - 3;
UPDATE keyless SET n = 0 WHERE k = ANY (:keys) AND n IS NULL;

UPDATE seats SET place = -place WHERE k = ANY (:keys);
UPDATE seats SET place = 3 + place WHERE k = ANY (:keys);
UPDATE ranks SET place = 3 - place WHERE k = ANY (:keys);

UPDATE odd_keys SET n = :n WHERE k = ANY (:keys);
UPDATE json_keys SET n = :n WHERE k = ANY (:keys);
UPDATE array_keys SET n = :n WHERE k = ANY (:keys);

INSERT INTO watched SELECT unnest(:keys), :new;
UPDATE watched SET id = id WHERE k = ANY (:keys) AND id = 0;
DELETE FROM watched WHERE k = ANY (:keys) AND id = :new - 3;

UPDATE "Back Office"."Order ""Lines"" 100%s?" SET "select" = :new, f1 = f1 + 1 WHERE "Key" = ANY (:keys);
