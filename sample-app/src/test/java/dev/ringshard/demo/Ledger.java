package dev.ringshard.demo;

import dev.ringshard.shop.customers.Customer;
import dev.ringshard.shop.orders.Order;
import dev.ringshard.shop.orders.OrderItem;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The rows that the shards must hold, going by what the shop has acknowledged. */
final class Ledger {

    /** Names a row. The line is 0 outside {@code order_items}. */
    record RowId(String table, long id, int line) {}

    /** Lists a shard's rows in the ledger's form, each with the token that PostgreSQL itself computes. */
    static final String STORED_ROWS = """
            select 'customers' as "table", id, 0 as line, hashint8(id) as token, name as content from customers
            union all
            select 'orders', id, 0, hashint8(customer_id),
                   concat_ws(' ', customer_id, status, (extract(epoch from placed_at) * 1000000)::bigint)
            from orders
            union all
            select 'order_items', order_id, line, hashint8(customer_id),
                   concat_ws(' ', customer_id, sku, quantity, unit_price)
            from order_items""";

    private final Map<RowId, String> contents = new ConcurrentHashMap<>();

    void acknowledge(Customer customer) {
        contents.put(new RowId("customers", customer.id(), 0), customer.name());
    }

    void acknowledge(Order order) {
        long micros = Instant.EPOCH.until(order.placedAt(), ChronoUnit.MICROS);
        contents.put(new RowId("orders", order.id(), 0), order.customerId() + " " + order.status() + " " + micros);
        for (int line = 0; line < order.items().size(); line++) {
            OrderItem item = order.items().get(line);
            contents.put(
                    new RowId("order_items", order.id(), line),
                    item.customerId() + " " + item.sku() + " " + item.quantity() + " " + item.unitPrice());
        }
    }

    Map<RowId, String> contents() {
        return Collections.unmodifiableMap(contents);
    }
}
