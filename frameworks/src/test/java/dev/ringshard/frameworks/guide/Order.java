package dev.ringshard.frameworks.guide;

import jakarta.persistence.CascadeType;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.OneToMany;
import jakarta.persistence.Table;
import java.util.ArrayList;
import java.util.List;

@Entity
@Table(name = "orders")
class Order {
    @Id
    @GeneratedValue
    Long id;

    long customerId;
    String status = "new";

    @OneToMany(mappedBy = "order", cascade = CascadeType.ALL)
    List<OrderItem> items = new ArrayList<>();

    void add(Product product) {
        OrderItem item = new OrderItem();
        item.order = this;
        item.customerId = customerId;
        item.product = product;
        items.add(item);
    }
}
