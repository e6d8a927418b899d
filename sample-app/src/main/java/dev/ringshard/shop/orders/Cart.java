package dev.ringshard.shop.orders;

import java.util.List;

/** What a customer is about to buy, at today's prices. */
record Cart(long customerId, List<OrderItem> items) {}
