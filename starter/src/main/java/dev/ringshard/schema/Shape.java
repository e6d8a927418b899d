package dev.ringshard.schema;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** Compares shards: what must be the same on each for rows to move between them and behave alike. */
public final class Shape {

    private static final String TABLE = PerTable.WITH_FAMILIES + Sql.resource(Shape.class, "shape.sql");

    /** The locale's column has had three names. */
    private static final String DATABASE = """
            SELECT unnest(ARRAY['encoding ' || pg_encoding_to_char(encoding),
                'collation ' || coalesce(to_jsonb(d) ->> 'datlocale', to_jsonb(d) ->> 'daticulocale', datcollate)])
            FROM pg_database d WHERE datname = current_database()
            """;

    private Shape() {}

    /** Returns a sentence for each difference in encoding and collation. */
    public static List<String> databaseDifferences(Session model, Session other) {
        List<String> wanted = model.strings(DATABASE);
        List<String> found = other.strings(DATABASE);
        return IntStream.range(0, wanted.size())
                .filter(i -> !spelling(wanted.get(i)).equals(spelling(found.get(i))))
                .mapToObj(i -> "Shard %s has %s, and shard %s has %s."
                        .formatted(other.shard(), found.get(i), model.shard(), wanted.get(i)))
                .toList();
    }

    /** Returns a sentence for each difference in the sharded tables. */
    public static List<String> tableDifferences(Session model, Session other, List<ShardedTable> tables) {
        List<String> differences = new ArrayList<>();
        PerTable<String> onModel = describe(model, tables);
        PerTable<String> onOther = describe(other, tables);
        for (ShardedTable table : tables) {
            List<String> wanted = onModel.of(table.sql());
            List<String> found = onOther.of(table.sql());
            if (found.isEmpty()) {
                differences.add("Table %s is missing on shard %s.".formatted(table.name(), other.shard()));
            } else {
                onlyOn(model, wanted, other, found, table, differences);
                onlyOn(other, found, model, wanted, table, differences);
            }
        }
        return differences;
    }

    private static PerTable<String> describe(Session shard, List<ShardedTable> tables) {
        // Partition bounds print in the session's time zone.
        return shard.transaction("SET LOCAL TimeZone = 'UTC'", () -> PerTable.strings(shard, TABLE, tables));
    }

    private static void onlyOn(
            Session shard,
            List<String> parts,
            Session other,
            List<String> others,
            ShardedTable table,
            List<String> differences) {
        parts.stream()
                .filter(part -> !others.contains(part))
                .forEach(part -> differences.add("Table %s has %s on shard %s, but not on shard %s."
                        .formatted(table.name(), part, shard.shard(), other.shard())));
    }

    private static String spelling(String setting) {
        return setting.toLowerCase(Locale.ROOT).replace("utf-8", "utf8");
    }
}
