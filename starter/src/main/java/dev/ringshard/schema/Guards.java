package dev.ringshard.schema;

import static java.util.Objects.requireNonNull;

import dev.ringshard.SetupException;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ring.Ranges;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Puts the guard on a shard's sharded tables. What is in place already is left untouched, and takes no lock. */
public final class Guards {

    private static final String BODY = Sql.resource(Guards.class, "guard.sql");
    private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{(\\w+)}");

    private static final String TRIGGERS = PerTable.WITH_FAMILIES + """
            SELECT oid::regclass::text, listed,
                   ARRAY(SELECT (SELECT proname::text FROM pg_proc WHERE oid = tgfoid AND pronamespace = 'ringshard'::regnamespace)
                         FROM pg_trigger WHERE tgrelid = family.oid
                         AND (tgname, tgenabled) IN (('ringshard_guard', 'O'), ('ringshard_guard_replica', 'R'))),
                   EXISTS (SELECT FROM pg_trigger WHERE tgrelid = family.oid AND tgname = 'ringshard_truncate' AND tgenabled = 'A')
            FROM family
            """;

    /** A table or partition, with the functions of those of its two row triggers that are enabled as they should be. */
    private record Triggers(String relation, List<String> rowFunctions, boolean truncate) {}

    /** What a table lacks. A partition does not inherit a TRUNCATE trigger. */
    private record Gaps(
            Table table,
            boolean function,
            List<String> rowTriggers,
            List<String> truncateTrigger,
            Optional<Mark> mark) {}

    private final Session shard;

    public Guards(Session shard) {
        this.shard = shard;
    }

    public void install(List<Table> tables) {
        for (Gaps gaps : gapsOf(tables)) {
            Table table = gaps.table();
            if (gaps.function() || !gaps.rowTriggers().isEmpty()) {
                shard.politely(() -> {
                    shard.execute("CREATE OR REPLACE FUNCTION " + function(table)
                            + " RETURNS trigger LANGUAGE plpgsql AS " + Sql.literal(body(table)));
                    shard.execute(rowTriggers(table.sql(), function(table)));
                });
            }
            gaps.truncateTrigger().forEach(relation -> shard.politely(() -> shard.execute(truncateTrigger(relation))));
            gaps.mark().ifPresent(mark -> shard.politely(() -> shard.execute(mark.ddl())));
        }
    }

    /** Returns a sentence for each thing that {@link #install} would mend. It changes nothing. */
    public List<String> faults(Table table) {
        List<String> faults = new ArrayList<>();
        String where = " on shard " + shard.shard();
        Gaps gaps = gapsOf(List.of(table)).getFirst();
        if (gaps.function()) {
            faults.add("The guard function of table " + table + where + " is missing, or does not fit the table.");
        }
        gaps.rowTriggers()
                .forEach(relation -> faults.add("The guard of " + relation + where + " is missing or disabled."));
        gaps.truncateTrigger()
                .forEach(relation ->
                        faults.add("The TRUNCATE guard of " + relation + where + " is missing or disabled."));
        gaps.mark()
                .ifPresent(mark ->
                        faults.add("Trigger ringshard_mark of table " + table + where + " is missing or outdated."));
        return faults;
    }

    private List<Gaps> gapsOf(List<Table> tables) {
        Set<Map.Entry<String, String>> functions = Set.copyOf(shard.list(
                "SELECT proname, prosrc FROM pg_proc WHERE proname = ANY (?::name[]) AND pronamespace = 'ringshard'::regnamespace AND pronargs = 0",
                (row, n) -> Map.entry(row.getString(1), row.getString(2)),
                (Object) tables.stream().map(Guards::functionName).toArray(String[]::new)));
        PerTable<Triggers> triggers = PerTable.read(
                shard,
                TRIGGERS,
                (row, n) -> new Triggers(
                        row.getString(1),
                        Arrays.asList((String[]) row.getArray(3).getArray()),
                        row.getBoolean(4)),
                tables.stream().map(Table::sharded).toList());
        Set<Mark> marks = Set.copyOf(Mark.allOn(shard));
        UUID cluster = UUID.fromString(
                shard.strings("SELECT cluster_id FROM ringshard.identity").getFirst());
        return tables.stream()
                .map(table -> new Gaps(
                        table,
                        !functions.contains(Map.entry(functionName(table), body(table))),
                        triggers.of(table.sql()).stream()
                                .filter(found ->
                                        !found.rowFunctions().equals(Collections.nCopies(2, functionName(table))))
                                .map(Triggers::relation)
                                .toList(),
                        triggers.of(table.sql()).stream()
                                .filter(found -> !found.truncate())
                                .map(Triggers::relation)
                                .toList(),
                        Optional.of(new Mark(cluster, table.family(), table.sharded()))
                                .filter(mark -> !marks.contains(mark))))
                .toList();
    }

    private static String functionName(Table table) {
        return "guard_" + table.id();
    }

    private static String function(Table table) {
        return "ringshard." + functionName(table) + "()";
    }

    /** For a cluster whose first start did not finish, and which so has never routed anything. */
    public void removeAll() {
        shard.strings("""
                SELECT format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass) FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid
                WHERE (pronamespace = 'ringshard'::regnamespace OR tgname = 'ringshard_mark') AND tgparentid = 0
                """).forEach(drop -> shard.politely(() -> shard.execute(drop)));
    }

    /** Refuses a table that is about to be sharded by a key under which some of its rows belong on other shards. */
    public void requireOnlyOwnedRows(Table table, Ranges owned) {
        Ranges foreign = Ranges.ALL.minus(owned);
        if (!foreign.isEmpty()
                && shard.isTrue(
                        "SELECT true FROM " + table.sql() + " t WHERE " + table.within("t", foreign) + " LIMIT 1")) {
            throw new SetupException(
                    "Table %s is new in ringshard.tables, and shard %s holds rows of it that belong on other shards."
                            .formatted(table, shard.shard()),
                    "Start a new sharded table empty, by a further migration if one filled it, and insert its rows through the application, each under its key.");
        }
    }

    private static String body(Table table) {
        Column key = table.key();
        Map<String, String> values = Map.of(
                "id", String.valueOf(table.id()),
                "types", Integer.toHexString((key.type() + Column.join(table.rowKey(), Column::type)).hashCode()),
                "key", key.sql(),
                "keyText", Sql.literal(key.name()),
                "newToken", table.family().tokenSql("NEW." + key.sql()),
                "oldToken", table.family().tokenSql("OLD." + key.sql()),
                "newRowKey", Column.join(table.rowKey(), column -> "NEW." + column.sql()),
                "oldRowKey", Column.join(table.rowKey(), column -> "OLD." + column.sql()));
        return PLACEHOLDER
                .matcher(BODY)
                .replaceAll(name -> Matcher.quoteReplacement(requireNonNull(values.get(name.group(1)))));
    }

    /**
     * Exactly one of these fires for a row. Only the second, for a role that may set session_replication_role, has
     * a condition, so ordinary writes do not pay for it and cannot pass by setting it.
     */
    private static String rowTriggers(String table, String function) {
        return """
                CREATE OR REPLACE TRIGGER ringshard_guard AFTER INSERT OR UPDATE OR DELETE ON %1$s
                    FOR EACH ROW EXECUTE FUNCTION %2$s;
                CREATE OR REPLACE TRIGGER ringshard_guard_replica AFTER INSERT OR UPDATE OR DELETE ON %1$s
                    FOR EACH ROW WHEN (pg_catalog.current_setting('ringshard.mover', true) IS DISTINCT FROM 'on')
                    EXECUTE FUNCTION %2$s;
                ALTER TABLE %1$s ENABLE TRIGGER ringshard_guard, ENABLE REPLICA TRIGGER ringshard_guard_replica
                """.formatted(table, function);
    }

    private static String truncateTrigger(String relation) {
        return """
                CREATE OR REPLACE TRIGGER ringshard_truncate BEFORE TRUNCATE ON %1$s EXECUTE FUNCTION ringshard.guard_truncate();
                ALTER TABLE %1$s ENABLE ALWAYS TRIGGER ringshard_truncate
                """.formatted(relation);
    }
}
