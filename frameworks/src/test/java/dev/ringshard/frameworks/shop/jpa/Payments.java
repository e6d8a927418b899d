package dev.ringshard.frameworks.shop.jpa;

import dev.ringshard.ShardKey;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
class Payments {
    private final OrderRepository orders;

    Payments(OrderRepository orders) {
        this.orders = orders;
    }

    @Transactional
    Order pay(long orderId) {
        Order order = orders.findById(orderId).orElseThrow();
        order.setStatus("paid");
        return order;
    }

    /** The change is flushed at commit, after the method has returned. */
    @Transactional
    void cancelAll(@ShardKey long customerId) {
        orders.findByCustomerIdOrderById(customerId).forEach(order -> order.setStatus("cancelled"));
    }
}
