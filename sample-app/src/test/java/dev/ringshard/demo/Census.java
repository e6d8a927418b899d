package dev.ringshard.demo;

import dev.ringshard.demo.ActuatorClient.Ring;
import dev.ringshard.demo.ActuatorClient.Shard;
import dev.ringshard.testkit.Database;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;
import org.springframework.jdbc.core.JdbcTemplate;

/** Where each customer's orders were found at one moment, and the ring at that moment. */
record Census(Ring ring, Map<Long, Holding> byCustomer) {

    record Holding(long customerId, int token, String shard, long orders) {}

    static Census of(Ring ring, Map<String, Database> shards) {
        Map<Long, Holding> found = new HashMap<>();
        shards.forEach((shard, database) -> new JdbcTemplate(database.dataSource())
                .query("select customer_id, hashint8(customer_id), count(*) from orders group by 1", row -> {
                    found.put(row.getLong(1), new Holding(row.getLong(1), row.getInt(2), shard, row.getLong(3)));
                }));
        return new Census(ring, found);
    }

    double ringShare(String shard) {
        return ring.shards().stream()
                .filter(candidate -> candidate.name().equals(shard))
                .mapToDouble(Shard::share)
                .sum();
    }

    long ordersOn(String shard) {
        return orders(holding -> holding.shard().equals(shard));
    }

    /** Returns the share of these orders whose customer was on another shard later. */
    double movedBy(Census later) {
        return share(holding -> {
            Holding then = later.byCustomer().get(holding.customerId());
            return then != null && !then.shard().equals(holding.shard());
        });
    }

    /** Returns the share of these orders that {@code token mod N} would move to reach the later number of shards. */
    double movedByModulo(Census later) {
        int from = ring.shards().size();
        int to = later.ring().shards().size();
        return share(holding -> Math.floorMod(holding.token(), from) != Math.floorMod(holding.token(), to));
    }

    private double share(Predicate<Holding> which) {
        return (double) orders(which) / orders(holding -> true);
    }

    private long orders(Predicate<Holding> which) {
        return byCustomer.values().stream()
                .filter(which)
                .mapToLong(Holding::orders)
                .sum();
    }
}
