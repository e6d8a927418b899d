package dev.ringshard.shop.orders;

import dev.ringshard.shop.NotFoundException;
import jakarta.validation.Valid;
import java.net.URI;
import java.util.List;
import org.springframework.data.domain.Limit;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

/** Every path holds the customer, so every request has its shard key. */
@RestController
@RequestMapping("/customers/{customerId}/orders")
class OrderController {

    private static final Limit NEWEST = Limit.of(20);

    private final Pricing pricing;
    private final Checkout checkout;
    private final OrderRepository orders;

    OrderController(Pricing pricing, Checkout checkout, OrderRepository orders) {
        this.pricing = pricing;
        this.checkout = checkout;
        this.orders = orders;
    }

    @PostMapping
    ResponseEntity<Order> place(@PathVariable long customerId, @Valid @RequestBody OrderRequest request) {
        Order order = checkout.checkOut(pricing.price(customerId, request));
        return ResponseEntity.created(URI.create("/customers/" + customerId + "/orders/" + order.id()))
                .body(order);
    }

    @GetMapping
    List<Order> newest(@PathVariable long customerId) {
        return orders.findByCustomerIdOrderByPlacedAtDesc(customerId, NEWEST);
    }

    @GetMapping("/{id}")
    Order get(@PathVariable long customerId, @PathVariable long id) {
        return orders.findByCustomerIdAndId(customerId, id).orElseThrow(() -> new NotFoundException("order", id));
    }

    @PostMapping("/{id}/cancel")
    ResponseEntity<Void> cancel(@PathVariable long customerId, @PathVariable long id) {
        if (!orders.cancel(customerId, id)) {
            throw new NotFoundException("order", id);
        }
        return ResponseEntity.noContent().build();
    }
}
