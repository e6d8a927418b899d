package dev.ringshard.benchmarks.rebalance;

import dev.ringshard.benchmarks.support.Shop;
import dev.ringshard.ring.Ranges;
import dev.ringshard.testkit.Database;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The data of a round: a shop, some more small tables, and some more orders of one customer whose key moves. */
record Shape(Shop shop, int smallTables, int hugeKeyOrders) {
    static final int ROWS_PER_SMALL_TABLE = 1000;
    private static final int ORDERS_PER_CUSTOMER = 20;
    private static final Shop SMALL_SHOP = new Shop(ROWS_PER_SMALL_TABLE, ROWS_PER_SMALL_TABLE);

    static Shape ofOrders(int orders) {
        return new Shape(new Shop(Math.max(1, orders / ORDERS_PER_CUSTOMER), orders), 0, 0);
    }

    /** The shop's own two count among them. */
    static Shape ofTables(int tables) {
        return new Shape(SMALL_SHOP, Math.max(0, tables - Shop.KEY_COLUMNS.size()), 0);
    }

    static Shape ofHugeKey(int orders) {
        return new Shape(SMALL_SHOP, 0, orders);
    }

    String tables() {
        return Shop.TABLES + forSmallTables("CREATE TABLE %s (LIKE orders)");
    }

    String indexes() {
        return Shop.INDEXES + smallIndexes();
    }

    Map<String, String> keyColumns() {
        Map<String, String> keys = new TreeMap<>(Shop.KEY_COLUMNS);
        smallTableNames().forEach(table -> keys.put(table, "customer_id"));
        return keys;
    }

    long rows() {
        return (long) shop.customers() + shop.orders() + hugeKeyOrders + (long) smallTables * shop.orders();
    }

    /** Fills a shard's empty tables with the rows that it owns, and indexes them. */
    void load(Database shard, Ranges owned, Ranges moving) {
        shop.load(shard, Shop.inRanges(owned, "key"));
        if (smallTables + hugeKeyOrders > 0) {
            shard.execute("""
                    SET session_replication_role = replica; SET ringshard.mover = on;
                    INSERT INTO orders SELECT key, -n, n %% 10000, timestamptz '2021-01-01Z' + n * interval '1 second', rpad('', 100, md5(n::text))
                    FROM (SELECT min(key) AS key FROM generate_series(1::bigint, %d) key WHERE %s) huge, generate_series(1::bigint, %d) n
                    WHERE %s
                    """.formatted(
                            shop.customers(), Shop.inRanges(moving, "key"), hugeKeyOrders, Shop.inRanges(owned, "key"))
                    + forSmallTables("INSERT INTO %s TABLE orders")
                    + smallIndexes());
            shard.execute("VACUUM (ANALYZE) " + String.join(", ", keyColumns().keySet()));
        }
    }

    private String smallIndexes() {
        return forSmallTables("ALTER TABLE %1$s ADD PRIMARY KEY (customer_id, id); CREATE INDEX ON %1$s (created_at)");
    }

    private String forSmallTables(String statement) {
        return smallTableNames()
                .map(table -> ";\n" + statement.formatted(table))
                .collect(Collectors.joining());
    }

    private Stream<String> smallTableNames() {
        return IntStream.rangeClosed(1, smallTables).mapToObj(n -> "small_" + n);
    }
}
