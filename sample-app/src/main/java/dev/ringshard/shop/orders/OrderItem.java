package dev.ringshard.shop.orders;

import java.math.BigDecimal;
import org.springframework.data.relational.core.mapping.Table;

@Table("order_items")
public record OrderItem(long customerId, String sku, int quantity, BigDecimal unitPrice) {}
