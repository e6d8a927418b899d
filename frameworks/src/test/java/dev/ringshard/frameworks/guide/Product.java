package dev.ringshard.frameworks.guide;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;

@Entity
@Table(name = "products")
class Product {
    @Id
    private Long id;

    private String name;

    public String getName() {
        return name;
    }
}
