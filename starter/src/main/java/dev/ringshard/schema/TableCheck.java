package dev.ringshard.schema;

import static java.util.Objects.requireNonNull;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.key.Relations;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.sql.Name;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Finds the configured tables on home, and refuses those that cannot be sharded. It changes nothing. */
public final class TableCheck {

    /** The tables to shard. Those that are new to the catalog have id 0. */
    public record Result(KeyFamily family, List<ShardedTable> tables) {}

    private final Session home;
    private final TableSettings settings;
    private final List<SetupException> faults = new ArrayList<>();
    private final Map<Name, ShardedTable> tables = new LinkedHashMap<>();
    private final Map<KeyFamily, String> families = new LinkedHashMap<>();

    private TableCheck(Session home, TableSettings settings) {
        this.home = home;
        this.settings = settings;
    }

    /** Throws one {@link SetupException} with all that is wrong. {@code cluster} is null before the first start. */
    public static Result run(Session home, TableSettings settings, @Nullable ClusterState cluster) {
        TableCheck check = new TableCheck(home, settings);
        // A table stays sharded while it exists, whatever one instance's configuration leaves out.
        if (cluster != null) {
            check.families.put(cluster.family(), "the cluster's keys");
            cluster.tables().stream()
                    .filter(table -> check.find(table.name()).isPresent())
                    .forEach(table -> check.tables.put(table.name(), table));
        }
        settings.keys().forEach(check::resolve);
        check.tables.values().forEach(check::inspect);
        if (cluster != null) {
            check.refuseRenamedTables();
        }
        SetupException.throwAll(check.faults);
        return new Result(check.families.keySet().iterator().next(), List.copyOf(check.tables.values()));
    }

    /** Checks tables that are sharded already. */
    static void checkShardedTables(Session home, TableSettings settings, KeyFamily family, List<ShardedTable> tables) {
        TableCheck check = new TableCheck(home, settings);
        check.families.put(family, "the cluster's keys");
        tables.forEach(check::inspect);
        SetupException.throwAll(check.faults);
    }

    private void resolve(String tableText, String keyText) {
        List<Name> found = settings.candidates(tableText).stream()
                .flatMap(candidate -> find(candidate).stream())
                .distinct()
                .toList();
        if (found.size() > 1) {
            fault(
                    "The environment variable for table " + tableText + " could mean any of " + found + ".",
                    "Name the table in the configuration file.");
            return;
        }
        if (found.isEmpty()) {
            fault(
                    "ringshard.tables names table " + tableText + ", which does not exist on home.",
                    "Create it in a migration, or spell it as in SQL: names fold to lower case unless they are in double quotes.");
            return;
        }
        Name name = found.getFirst();
        List<String> columns =
                Table.columnsOf(home, sql(name)).stream().map(Column::name).toList();
        String key = Name.parse(keyText)
                .filter(column -> column.schema() == null)
                .map(Name::name)
                .orElse("");
        ShardedTable known = tables.get(name);
        if (!columns.contains(key)) {
            fault(
                    "ringshard.tables gives table %s the key column '%s', which does not exist."
                            .formatted(name, keyText),
                    "Name one of its columns, in double quotes if it has capitals: " + String.join(", ", columns)
                            + ".");
        } else if (known != null && !known.key().equals(key) && columns.contains(known.key())) {
            fault(
                    "Table %s is sharded by %s, and ringshard.tables changes its key column to %s."
                            .formatted(name, known.key(), key),
                    "Change it back. To shard by another column, copy the rows into a new table.");
        } else {
            tables.put(
                    name,
                    new ShardedTable(known == null ? 0 : known.id(), requireNonNull(name.schema()), name.name(), key));
        }
    }

    private void inspect(ShardedTable table) {
        home.first(
                        Table.WITH_FAMILY + """
                SELECT CASE WHEN relkind NOT IN ('r', 'p') THEN 'is not an ordinary or partitioned table, or has a partition that is not'
                            WHEN c.oid = to_regclass(?) AND relispartition THEN 'is a partition of another table'
                            WHEN NOT relispartition AND c.oid IN (SELECT inhrelid FROM pg_inherits) THEN 'uses table inheritance'
                            WHEN NOT pg_has_role(relowner, 'USAGE') THEN 'is not owned by role ' || current_user END AS fault
                FROM family JOIN pg_class c USING (oid) ORDER BY fault NULLS LAST
                """,
                        (row, n) -> Objects.requireNonNullElse(row.getString(1), ""),
                        table.sql(),
                        table.sql())
                .filter(fault -> !fault.isEmpty())
                .ifPresent(
                        fault -> fault(
                                "Table " + table.name() + " " + fault + ".",
                                "List only plain or partitioned tables, by their top-level name, that the application's role owns."));
        Table.columnsOf(home, table.sql()).stream()
                .filter(column -> column.name().equals(table.key()))
                .findFirst()
                .ifPresentOrElse(
                        key -> inspectKey(table.name() + "." + table.key(), key),
                        () -> fault(
                                "Sharded table %s has lost its key column %s.".formatted(table.name(), table.key()),
                                "If the column was renamed, give its new name in ringshard.tables."));
        for (Relations.Unique unique : ShardedRelations.uniquesWithoutKey(home, table)) {
            Name index = unique.name();
            if (unique.generated().isEmpty() && !isVouchedFor(index)) {
                fault(
                        "Unique constraint %s on table %s lacks the shard key %s, so it would hold on each shard alone."
                                .formatted(index, table.name(), table.key()),
                        "Add the key column to it. If the application itself keeps its values unique, list it in ringshard.globally-unique.");
            }
        }
    }

    private void inspectKey(String column, Column key) {
        KeyFamily family = KeyFamily.ofType(key.builtin()).orElse(null);
        if (family == null) {
            fault(
                    "Key column %s has the unsupported type %s.".formatted(column, key.type()),
                    "Use smallint, integer, bigint, uuid, text or varchar.");
            return;
        }
        if (!key.deterministic()) {
            fault(
                    "Key column " + column
                            + " has a nondeterministic collation, under which equal keys would go to different shards.",
                    "Give it a deterministic collation, and normalize keys in the application.");
        }
        if (family == KeyFamily.TEXT && !home.isTrue("SELECT current_setting('server_encoding') = 'UTF8'")) {
            fault(
                    "Key column " + column + " is text in a database whose encoding is not UTF8.",
                    "Use a UTF8 database, or an integer or uuid key.");
        }
        families.putIfAbsent(family, column);
        Map.Entry<KeyFamily, String> first = families.entrySet().iterator().next();
        if (first.getKey() != family) {
            fault(
                    "Key column %s is of the %s family, unlike %s (%s)."
                            .formatted(
                                    column,
                                    family.label(),
                                    first.getValue(),
                                    first.getKey().label()),
                    "Use key columns of one family: integer, uuid or text.");
        }
    }

    private void refuseRenamedTables() {
        home.list("""
                SELECT nspname, relname FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid JOIN pg_namespace n ON n.oid = relnamespace
                WHERE tgname = 'ringshard_guard' AND NOT relispartition
                """, (row, n) -> new Name(row.getString(1), row.getString(2))).stream()
                .filter(name -> !tables.containsKey(name))
                .forEach(name -> fault(
                        "Table " + name + " was sharded under another name, and its rows are spread over the shards.",
                        "List it in ringshard.tables, or drop it."));
    }

    private boolean isVouchedFor(Name index) {
        return settings.globallyUnique().stream()
                .flatMap(text -> Name.parse(text).stream())
                .anyMatch(name -> name.equals(index) || name.equals(new Name(null, index.name())));
    }

    private Optional<Name> find(Name name) {
        return find(home, name);
    }

    static Optional<Name> find(Session home, Name name) {
        return home.first(
                "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass(?)",
                (row, n) -> new Name(row.getString(1), row.getString(2)),
                sql(name));
    }

    static String sql(Name name) {
        return name.schema() == null ? Sql.name(name.name()) : Sql.name(name.schema(), name.name());
    }

    private void fault(String problem, String action) {
        faults.add(new SetupException(problem, action));
    }
}
