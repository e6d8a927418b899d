package dev.ringshard.frameworks.shop.jpa;

import dev.ringshard.ShardKey;
import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;

/** Its shard key is a primitive field that a proxy knows only after it has been loaded. */
@Entity
@Table(name = "orders")
class KeyedOrder {
    @Id
    private Long id;

    @ShardKey
    @Column(name = "customer_id")
    private long customerId;

    public Long getId() {
        return id;
    }

    public long getCustomerId() {
        return customerId;
    }
}
