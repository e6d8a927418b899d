package dev.ringshard.frameworks.shop.jpa;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;

/** Not sharded, and so on home alone. */
@Entity
@Table(name = "products")
class Product {
    @Id
    private Long id;

    private String name;

    protected Product() {}

    public Long getId() {
        return id;
    }

    public String getName() {
        return name;
    }
}
