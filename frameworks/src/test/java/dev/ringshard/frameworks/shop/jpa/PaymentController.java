package dev.ringshard.frameworks.shop.jpa;

import java.util.ArrayList;
import java.util.List;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

/** Open-in-view gives a request one session, and so one connection, for all its transactions and lazy loads. */
@RestController
class PaymentController {
    record Paid(long orderId) {}

    private final Payments payments;
    private final ApplicationEventPublisher events;

    PaymentController(Payments payments, ApplicationEventPublisher events) {
        this.payments = payments;
        this.events = events;
    }

    @PostMapping("/payments")
    List<String> pay(@RequestBody List<Long> orderIds) {
        List<Order> paid = new ArrayList<>();
        for (long id : orderIds) {
            paid.add(payments.pay(id));
            events.publishEvent(new Paid(id));
        }
        return paid.stream()
                .flatMap(order -> order.getItems().stream())
                .map(item -> "%d %s for %s"
                        .formatted(
                                item.getQuantity(),
                                item.getProduct().getName(),
                                item.getOrder().getCustomer().getEmail()))
                .toList();
    }
}
