package dev.ringshard.benchmarks.inputs;

import dev.ringshard.benchmarks.support.Data;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.testkit.Database;
import java.util.HexFormat;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** So many like tables, each with a row for every key. {@code width} is the number of further text columns. */
record Items(KeyFamily family, int count, int width, int keys) implements Data {
    private static final int TEXT_LENGTH = 200;

    @Override
    public String tables() {
        String type = switch (family) {
            case INTEGER -> "bigint";
            case UUID -> "uuid";
            case TEXT -> "text";
        };
        return forEach(
                count,
                "CREATE TABLE items%d (id " + type + ", n bigint" + forEach(width, ", c%d text DEFAULT repeat('x', 20)")
                        + ", PRIMARY KEY (id, n));");
    }

    @Override
    public Map<String, String> keyColumns() {
        return IntStream.range(0, count).boxed().collect(Collectors.toMap(i -> "items" + i, i -> "id"));
    }

    @Override
    public String token() {
        return family.tokenSql(keySql());
    }

    @Override
    public void load(Database shard, String condition) {
        String rows =
                "SELECT %s, 0 FROM generate_series(1::bigint, %d) key WHERE %s".formatted(keySql(), keys, condition);
        shard.execute("SET session_replication_role = replica; SET ringshard.mover = on;"
                + keyColumns().keySet().stream()
                        .map(table -> "INSERT INTO " + table + " " + rows + "; ANALYZE " + table + ";")
                        .collect(Collectors.joining()));
    }

    /** Returns the key with a number, as {@link #keySql} does. */
    Object key(long number) {
        return switch (family) {
            case INTEGER -> number;
            case UUID -> new UUID(0, number);
            case TEXT -> "é".repeat(TEXT_LENGTH - 16) + HexFormat.of().toHexDigits(number);
        };
    }

    private String keySql() {
        return switch (family) {
            case INTEGER -> "key";
            case UUID -> "lpad(to_hex(key), 32, '0')::uuid";
            case TEXT -> "repeat('é', " + (TEXT_LENGTH - 16) + ") || lpad(to_hex(key), 16, '0')";
        };
    }

    static String forEach(int count, String pattern) {
        return IntStream.range(0, count).mapToObj(pattern::formatted).collect(Collectors.joining());
    }
}
