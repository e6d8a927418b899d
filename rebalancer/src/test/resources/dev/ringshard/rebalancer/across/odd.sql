-- Follows shop.sql and more.sql: a sharded table of awkward types and values, and an unsharded one to join.
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE TYPE spot AS (x int, label text);
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
CREATE TABLE odds(customer_id bigint NOT NULL, n int NOT NULL, m mood, s spot, p positive, c char(4), v varchar(8), t text COLLATE "C", d date, ts timestamp,
  span interval, r real, f float8, x numeric, b bytea, ip inet, grid int[], j json, twice int GENERATED ALWAYS AS (n * 2) STORED, PRIMARY KEY (customer_id, n));
CREATE FUNCTION unless_unlucky() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN CASE WHEN NEW.n <> -13 THEN NEW END; END';
CREATE TRIGGER unless_unlucky BEFORE INSERT ON odds FOR EACH ROW EXECUTE FUNCTION unless_unlucky();
CREATE TABLE products(qty int PRIMARY KEY, title text NOT NULL, price numeric(6,2));
CREATE FUNCTION title_of(int) RETURNS text LANGUAGE sql STABLE AS 'SELECT title FROM products WHERE qty = $1';
CREATE VIEW gifts AS SELECT id, customer_id, status::varchar AS status FROM orders WHERE attrs ? 'gift';

INSERT INTO products SELECT g, 'product ' || g, g * 1.25 FROM generate_series(1, 7) g;
INSERT INTO odds SELECT 1 + g % 37, g, (enum_range(NULL::mood))[g % 4], CASE WHEN g % 5 > 0 THEN ROW(nullif(g % 3, 0), nullif(repeat('a"b,', g % 2), ''))::spot END, g,
  (ARRAY['a', 'a b', '', NULL, 'NULL'])[1 + g % 5], (ARRAY['é', 'E', 'e', 'Z', NULL, '{x}'])[1 + g % 6], (ARRAY['é', 'E', 'e\', ' Z', NULL, '"', ''])[1 + g % 7],
  (ARRAY['infinity', '-infinity', '0044-03-15 BC', '2024-02-29', NULL, '1582-10-10'])[1 + g % 6]::date, timestamp '2024-03-31 01:00' + g % 50 * interval '7 minutes 0.000001 seconds',
  g % 9 * interval '1 day 1 hour', g % 16 / 4.0, (ARRAY['NaN', 'Infinity', '-Infinity', '0', '1e-300', NULL, '-2.5'])[1 + g % 7]::float8,
  (ARRAY['NaN', 'Infinity', '-Infinity', '1.5', '1e30', NULL, '-0.001', '2'])[1 + g % 8]::numeric, decode(md5(g::text), 'hex'), '10.0.0.0'::inet + g % 20,
  CASE WHEN g % 3 > 0 THEN ARRAY[[g, NULL], [1, 2]] END, json_build_object('n', g % 4)
FROM generate_series(1, 200) g;
