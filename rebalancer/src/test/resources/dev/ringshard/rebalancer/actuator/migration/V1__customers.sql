CREATE TABLE customers (id bigint PRIMARY KEY, name text);
INSERT INTO customers SELECT id, 'seed' FROM generate_series(1, 100) id;
