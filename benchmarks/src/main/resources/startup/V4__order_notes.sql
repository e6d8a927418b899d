ALTER TABLE orders ADD note text;
CREATE INDEX ON orders (created_at);
