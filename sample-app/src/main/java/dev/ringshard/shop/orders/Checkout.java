package dev.ringshard.shop.orders;

import dev.ringshard.ShardKey;
import dev.ringshard.shop.NotFoundException;
import dev.ringshard.shop.customers.CustomerRepository;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
class Checkout {

    private final CustomerRepository customers;
    private final OrderRepository orders;

    Checkout(CustomerRepository customers, OrderRepository orders) {
        this.customers = customers;
        this.orders = orders;
    }

    @Transactional
    @ShardKey("#cart.customerId")
    public Order checkOut(Cart cart) {
        if (!customers.existsById(cart.customerId())) {
            throw new NotFoundException("customer", cart.customerId());
        }
        // PostgreSQL keeps microseconds, and the answer should match what a later read returns.
        Instant now = Instant.now().truncatedTo(ChronoUnit.MICROS);
        return orders.save(new Order(null, cart.customerId(), Order.Status.PLACED, now, cart.items()));
    }
}
