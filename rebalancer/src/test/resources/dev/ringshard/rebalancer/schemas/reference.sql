CREATE TABLE countries (
    code    text PRIMARY KEY,
    name    text NOT NULL UNIQUE,
    id      bigint GENERATED ALWAYS AS IDENTITY,
    token   uuid NOT NULL DEFAULT gen_random_uuid(),
    shout   text GENERATED ALWAYS AS (upper(name)) STORED,
    changed timestamptz NOT NULL DEFAULT clock_timestamp(),
    visits  int NOT NULL DEFAULT 0
);
CREATE TABLE cities (
    country text REFERENCES countries ON UPDATE CASCADE ON DELETE CASCADE,
    name    text,
    changed timestamptz,
    PRIMARY KEY (country, name)
);
CREATE TABLE categories (
    id     int PRIMARY KEY,
    parent int REFERENCES categories ON UPDATE CASCADE ON DELETE CASCADE,
    place  int UNIQUE DEFERRABLE,
    rank   int UNIQUE,
    path   text
);
CREATE TABLE tags (label text, weight float8);
CREATE TYPE mood AS ENUM ('calm', 'wild');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN sure AS int NOT NULL DEFAULT 1;
CREATE TABLE "Odd Things" (
    "the key" int[] PRIMARY KEY, f float8, i interval, t timestamptz, d date, m money, b bytea, j json, x xml, c char(4),
    n numeric, e mood, p pair, s sure, r tstzrange, v tsvector, net inet, "it's %s" bit(3)
);
CREATE VIEW country_names AS SELECT code, name FROM countries;

CREATE TABLE audit (id bigserial PRIMARY KEY, what text);
CREATE TABLE offices (country text REFERENCES countries);
CREATE TABLE wishes (label text);
CREATE TABLE customers (id bigint PRIMARY KEY, country text REFERENCES countries);
CREATE TABLE orders (
    customer_id bigint,
    id          bigint,
    category    int REFERENCES categories ON UPDATE CASCADE ON DELETE CASCADE,
    PRIMARY KEY (customer_id, id)
);

CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN NEW.changed := clock_timestamp(); RETURN NEW; END $$;
CREATE TRIGGER stamp BEFORE UPDATE ON countries FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE TRIGGER stamp BEFORE UPDATE ON cities FOR EACH ROW EXECUTE FUNCTION stamp();

CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO audit (what) VALUES (NEW.code); RETURN NULL; END $$;
CREATE TRIGGER note AFTER INSERT ON countries FOR EACH ROW EXECUTE FUNCTION note();

CREATE FUNCTION set_paths() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN UPDATE categories SET path = concat(parent, '/', id, '/', random()) WHERE path IS NULL; RETURN NULL; END $$;
CREATE TRIGGER "A_paths" AFTER INSERT ON categories FOR EACH ROW EXECUTE FUNCTION set_paths();

CREATE FUNCTION grant_wish() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO tags VALUES (NEW.label, random()); RETURN NULL; END $$;
CREATE TRIGGER grant_wish AFTER INSERT ON wishes FOR EACH ROW EXECUTE FUNCTION grant_wish();

CREATE FUNCTION add_tag(text) RETURNS text LANGUAGE sql AS $$ INSERT INTO tags VALUES ($1, random()) RETURNING label $$;
CREATE FUNCTION swap_names(a text, b text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    first  text := (SELECT name FROM countries WHERE code = a);
    second text := (SELECT name FROM countries WHERE code = b);
BEGIN
    UPDATE countries SET name = '-' WHERE code = a;
    UPDATE countries SET name = first WHERE code = b;
    UPDATE countries SET name = second WHERE code = a;
END $$;
