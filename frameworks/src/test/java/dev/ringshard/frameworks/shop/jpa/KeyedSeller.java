package dev.ringshard.frameworks.shop.jpa;

import dev.ringshard.ShardKey;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.SequenceGenerator;
import jakarta.persistence.Table;

/** Its shard key is a primitive identifier. */
@Entity
@Table(name = "sellers")
class KeyedSeller {
    @Id
    @ShardKey
    @GeneratedValue(strategy = GenerationType.SEQUENCE)
    @SequenceGenerator(sequenceName = "sellers_seq", allocationSize = 5)
    private long id;

    private String name;

    protected KeyedSeller() {}

    KeyedSeller(String name) {
        this.name = name;
    }

    public long getId() {
        return id;
    }

    public String getName() {
        return name;
    }
}
