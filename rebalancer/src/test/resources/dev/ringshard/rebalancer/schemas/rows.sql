INSERT INTO owners SELECT generate_series(1, 40);
INSERT INTO pets SELECT k, id, nullif(id - 1, 0) FROM owners, generate_series(1, 3) id;
UPDATE owners SET favourite = 2;
INSERT INTO computed (k, n) SELECT k, k FROM generate_series(1, 40) k;
INSERT INTO shuffled SELECT k, k, -k FROM owners;
INSERT INTO typed SELECT k, 'sad', '{fine,NULL,glad}', k, '{{1,2},{3,4}}', ('glad', 1, 'a "b", c')::pair,
    ARRAY[('sad', 2, '')::pair, (NULL, NULL, NULL)::pair, NULL], k / 7.0, 12.34, '1 month -2 days 3 seconds',
    '2020-03-29 01:30:00.123456+00', '[2020-01-01,)', 'fat:1 cat:2', '(0.1,-0)' FROM owners;
INSERT INTO textual SELECT k, 'pets', k / 7.0, '-1 day 2 hours', '\x005c0a', E'tab\t line\n \\. \\N größe', ARRAY[('sad', 2, NULL)::pair] FROM owners;
INSERT INTO documents SELECT k, 0, '{"a": [1.10, null, "ü"]}', '{ "a" : 1,  "a" : 2 }', '\x00ff00', repeat(md5(k::text), 2000) FROM owners;
INSERT INTO events SELECT k, day, day FROM owners, unnest('{1,2,50}'::int[]) day;
INSERT INTO keyless SELECT k, n FROM owners, unnest('{0,0,NULL}'::int[]) n;
INSERT INTO seats SELECT k, id, id FROM owners, generate_series(1, 2) id;
INSERT INTO ranks SELECT k, place, 'name ' || place FROM owners, generate_series(1, 2) place;
INSERT INTO odd_keys SELECT k, at, ratio, '-1 day -2 hours', '\x005c', 1.10, 'a', 'fine', ('sad', NULL, 'x')::pair, 0
    FROM owners, unnest('{"2020-03-29 01:30:00.123456+00",infinity,"0044-03-15 12:00:00+00 BC"}'::timestamptz[], '{0.30000000000000004,NaN,1e-300}'::float8[]) v(at, ratio);
INSERT INTO json_keys SELECT k, id::jsonb, 0 FROM owners, unnest(ARRAY['null', '"text"', '{"a": 1}']) id;
INSERT INTO array_keys SELECT k, id::int[], 0 FROM owners, unnest(ARRAY['{1,2}', '[0:1]={1,3}', '{}']) id;
INSERT INTO watched SELECT k, 0 FROM owners;
INSERT INTO "Back Office"."Order ""Lines"" 100%s?" SELECT k, 0, 't', 1, '?' FROM owners;
