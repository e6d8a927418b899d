package dev.ringshard.benchmarks.support;

import dev.ringshard.ring.Ranges;
import dev.ringshard.testkit.Database;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;

/** The benchmarks' data: customers, and their orders in the order of arrival, so that each page holds many customers'. */
public record Shop(int customers, int orders) implements Data {

    public static final String TABLES = """
            CREATE TABLE customers (id bigint NOT NULL, name text NOT NULL, balance bigint NOT NULL);
            CREATE TABLE orders (customer_id bigint NOT NULL, id bigint NOT NULL, total bigint NOT NULL,
                                 created_at timestamptz NOT NULL DEFAULT now(), note text NOT NULL)
            """;

    public static final String INDEXES = """
            ALTER TABLE customers ADD PRIMARY KEY (id);
            ALTER TABLE orders ADD PRIMARY KEY (customer_id, id);
            CREATE INDEX ON orders (created_at);
            ALTER TABLE orders ADD FOREIGN KEY (customer_id) REFERENCES customers
            """;

    public static final String NOTE = "n".repeat(100);

    public static final Map<String, String> KEY_COLUMNS = Map.of("customers", "id", "orders", "customer_id");

    public long anyCustomer() {
        return ThreadLocalRandom.current().nextLong(customers) + 1;
    }

    @Override
    public String tables() {
        return TABLES;
    }

    @Override
    public Map<String, String> keyColumns() {
        return KEY_COLUMNS;
    }

    @Override
    public String token() {
        return "hashint8(key)";
    }

    @Override
    public void load(Database shard, String condition) {
        shard.execute("""
                SET session_replication_role = replica; SET ringshard.mover = on; SET maintenance_work_mem = '256MB';
                INSERT INTO customers SELECT key, 'Customer ' || key, 0 FROM (SELECT generate_series(1::bigint, %1$d) AS key) c WHERE %3$s;
                INSERT INTO orders
                SELECT key, n, n %% 10000, timestamptz '2020-01-01Z' + n * interval '1 second', rpad('', 100, md5(n::text))
                FROM (SELECT n, 1 + n * 104729 %% %1$d AS key FROM (SELECT generate_series(1::bigint, %2$d) AS n) s) o WHERE %3$s;
                %4$s
                """.formatted(customers, orders, condition, INDEXES));
        shard.execute("VACUUM (ANALYZE) customers, orders");
    }

    /** Returns the quickest condition that a key lies in the ranges. */
    public static String inRanges(Ranges ranges, String key) {
        if (ranges.list().size() > 16) {
            return "hashint8(%s) <@ '%s'::int4multirange".formatted(key, ranges);
        }
        return ranges.list().stream()
                .map(range -> " OR hashint8(%s) BETWEEN %d AND %d".formatted(key, range.from(), range.to()))
                .collect(Collectors.joining("", "(false", ")"));
    }
}
