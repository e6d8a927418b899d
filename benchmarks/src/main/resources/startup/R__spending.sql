CREATE OR REPLACE VIEW spending AS SELECT customer_id, sum(total) AS total FROM orders GROUP BY customer_id;
