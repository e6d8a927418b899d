CREATE TABLE customers (id text PRIMARY KEY, name text);
INSERT INTO customers SELECT 'customer ' || n, repeat('x', 200) FROM generate_series(1, 20000) n;
