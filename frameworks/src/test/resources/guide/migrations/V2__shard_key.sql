ALTER TABLE order_items ADD COLUMN customer_id bigint;
UPDATE order_items i SET customer_id = o.customer_id FROM orders o WHERE o.id = i.order_id;
ALTER TABLE order_items ALTER COLUMN customer_id SET NOT NULL;
