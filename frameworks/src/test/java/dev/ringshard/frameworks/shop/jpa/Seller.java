package dev.ringshard.frameworks.shop.jpa;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.SequenceGenerator;
import jakarta.persistence.Table;

/** Its shard key comes from a sequence, through the pooled optimizer. */
@Entity
@Table(name = "sellers")
class Seller {
    @Id
    @GeneratedValue(strategy = GenerationType.SEQUENCE)
    @SequenceGenerator(sequenceName = "sellers_seq", allocationSize = 5)
    private Long id;

    private String name;

    @ManyToOne
    private Region region;

    protected Seller() {}

    Seller(String name) {
        this.name = name;
    }

    Seller(String name, Region region) {
        this.name = name;
        this.region = region;
    }

    public Region getRegion() {
        return region;
    }

    public Long getId() {
        return id;
    }

    public String getName() {
        return name;
    }
}
