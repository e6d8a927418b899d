package dev.ringshard.frameworks.guide;

import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.Table;
import org.hibernate.annotations.PartitionKey;

@Entity
@Table(name = "order_items")
class OrderItem {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    Long id;

    @ManyToOne
    Order order;

    @PartitionKey // Hibernate adds the key to the WHERE of each UPDATE and DELETE
    long customerId;

    @ManyToOne(fetch = FetchType.LAZY) // products is on home, so a join to it costs round trips
    Product product;
}
