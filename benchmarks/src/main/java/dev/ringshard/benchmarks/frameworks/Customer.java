package dev.ringshard.benchmarks.frameworks;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Table;

/** A customer for JPA. */
@Entity
@Table(name = "customers")
public class Customer {
    @Id
    long id;

    String name = "";
    long balance;
}
