package dev.ringshard.shop.products;

import java.math.BigDecimal;
import org.springframework.data.annotation.Id;
import org.springframework.data.relational.core.mapping.Table;

@Table("products")
public record Product(@Id String sku, String name, BigDecimal price) {}
