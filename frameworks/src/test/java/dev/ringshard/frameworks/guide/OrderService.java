package dev.ringshard.frameworks.guide;

import dev.ringshard.ShardKey;
import java.util.List;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.support.TransactionTemplate;

@Service
class OrderService {
    private final OrderRepository orders;
    private final TransactionTemplate transaction;
    private final JdbcClient jdbc;

    OrderService(OrderRepository orders, TransactionTemplate transaction, JdbcClient jdbc) {
        this.orders = orders;
        this.transaction = transaction;
        this.jdbc = jdbc;
    }

    void cancelOrdersOf(List<Long> customerIds) {
        transaction.executeWithoutResult(status -> {
            for (long customerId : customerIds) {
                orders.findByCustomerId(customerId).forEach(order -> order.status = "cancelled");
            }
        });
    }

    long itemsBoughtBy(@ShardKey long customerId) {
        // Ringshard cannot see which rows the function reads.
        return jdbc.sql("SELECT items_bought_by(?)")
                .param(customerId)
                .query(Long.class)
                .single();
    }
}
