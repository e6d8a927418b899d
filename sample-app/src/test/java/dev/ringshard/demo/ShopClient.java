package dev.ringshard.demo;

import dev.ringshard.shop.customers.Customer;
import dev.ringshard.shop.orders.Order;
import dev.ringshard.shop.orders.OrderRequest;
import dev.ringshard.shop.products.Product;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.client.RestClient;

/** The shop's REST API. Every failure is thrown, and nothing is tried twice. */
record ShopClient(RestClient http) {

    List<Product> products() {
        return List.of(http.get().uri("/products").retrieve().body(Product[].class));
    }

    Customer register(String name) {
        return http.post()
                .uri("/customers")
                .body(Map.of("name", name))
                .retrieve()
                .body(Customer.class);
    }

    Order place(long customerId, OrderRequest request) {
        return http.post()
                .uri("/customers/{customer}/orders", customerId)
                .body(request)
                .retrieve()
                .body(Order.class);
    }

    void cancel(Order order) {
        http.post()
                .uri("/customers/{customer}/orders/{id}/cancel", order.customerId(), order.id())
                .retrieve()
                .toBodilessEntity();
    }

    Optional<Order> find(long customerId, long id) {
        try {
            return Optional.of(http.get()
                    .uri("/customers/{customer}/orders/{id}", customerId, id)
                    .retrieve()
                    .body(Order.class));
        } catch (HttpClientErrorException.NotFound e) {
            return Optional.empty();
        }
    }
}
