CREATE TABLE products (id bigint PRIMARY KEY, name text NOT NULL);
CREATE TABLE customers (id bigserial PRIMARY KEY, name text NOT NULL);

CREATE SEQUENCE orders_seq INCREMENT 50;
CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint NOT NULL REFERENCES customers, status text NOT NULL);
CREATE TABLE order_items (id bigserial PRIMARY KEY, order_id bigint NOT NULL REFERENCES orders, product_id bigint NOT NULL);

CREATE FUNCTION items_bought_by(customer bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT count(*) FROM order_items i JOIN orders o ON o.id = i.order_id WHERE o.customer_id = customer);
END $$;
