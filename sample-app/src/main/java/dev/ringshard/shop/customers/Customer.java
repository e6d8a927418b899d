package dev.ringshard.shop.customers;

import dev.ringshard.ShardKey;
import org.springframework.data.annotation.Id;
import org.springframework.data.annotation.Version;
import org.springframework.data.relational.core.mapping.Table;

/** A new customer already has an id, so it is version 0 that tells Spring Data to insert it. */
@Table("customers")
public record Customer(
        @Id @ShardKey long id, String name, @Version int version) {}
