package dev.ringshard.rebalancer.plan;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.cluster.Admission;
import dev.ringshard.cluster.Sessions;
import dev.ringshard.commit.Capacity;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Transfer;
import dev.ringshard.schema.Column;
import dev.ringshard.schema.ForeignKey;
import dev.ringshard.schema.PerTable;
import dev.ringshard.schema.Shape;
import dev.ringshard.schema.SpreadCheck;
import dev.ringshard.schema.Table;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Finds, before anything is copied, every problem that some transfers would hit. It changes nothing. */
public final class Check {

    private static final String OBSTACLES = PerTable.WITH_FAMILIES + Sql.resource(Check.class, "obstacles.sql");
    /** A table that is not readable has an obstacle, or is missing. */
    private static final String READABLE = """
            SELECT listed FROM unnest(?::text[]) listed
            WHERE has_table_privilege(to_regclass(listed), 'SELECT') AND NOT row_security_active(to_regclass(listed))
            """;

    private static final String NOT_VALID = """
            SELECT conname, pg_get_expr(conbin, conrelid), listed FROM unnest(?::text[]) listed
            JOIN pg_constraint ON conrelid = to_regclass(listed) WHERE contype = 'c' AND NOT convalidated
            """;

    private final Sessions sessions;
    private final ClusterState cluster;
    private final Consumer<ShardException> onFailure;
    private final Set<String> problems = new LinkedHashSet<>();

    private Check(Sessions sessions, ClusterState cluster, Consumer<ShardException> onFailure) {
        this.sessions = sessions;
        this.cluster = cluster;
        this.onFailure = onFailure;
    }

    /** For a dry run: a shard that cannot be reached is one more problem. */
    public static List<String> reportAll(Sessions sessions, ClusterState cluster, List<Transfer> transfers) {
        return new Check(sessions, cluster, failure -> {}).run(transfers);
    }

    /** For a job, which waits for a shard that cannot be reached: that failure is thrown. */
    public static List<String> reportLasting(Sessions sessions, ClusterState cluster, List<Transfer> transfers) {
        return new Check(sessions, cluster, failure -> {
                    if (failure.isTransient()) {
                        throw failure;
                    }
                })
                .run(transfers);
    }

    private List<String> run(List<Transfer> transfers) {
        if (!transfers.isEmpty()) {
            on(
                    Connector.HOME,
                    home -> SpreadCheck.problems(home, cluster.tables()).forEach(this::add));
        }
        transfers.stream().map(Transfer::source).distinct().forEach(source -> on(source, this::checkSource));
        transfers.stream().map(Transfer::target).distinct().forEach(target -> on(target, this::checkTarget));
        for (Transfer transfer : transfers) {
            if (cluster.shard(transfer.target()).ready()) {
                on(transfer.source(), source -> on(transfer.target(), target -> compare(source, target)));
            }
        }
        if (problems.isEmpty()) {
            on(
                    Connector.HOME,
                    _ -> problems.addAll(LargeObjectScan.runForJob(sessions, cluster, transfers)
                            .describeProblems()));
        }
        return List.copyOf(problems);
    }

    private void checkSource(Session source) {
        checkPrivilege(source);
        if (!new Ownership(source).owned().equals(cluster.ring().rangesOf(source.shard()))) {
            problems.add(
                    "Shard %s and the catalog disagree on the ranges that it owns. Was one of them restored from a backup?"
                            .formatted(source.shard()));
        }
        checkObstacles(source);
        PerTable<String> readable = PerTable.strings(source, READABLE, cluster.tables());
        PerTable<Map.Entry<String, String>> notValid = PerTable.read(
                source, NOT_VALID, (row, n) -> Map.entry(row.getString(1), row.getString(2)), cluster.tables());
        Set<ShardedTable> hidden = new HashSet<>();
        for (Table table : Table.readAll(source, cluster)) {
            if (!readable.of(table.sql()).isEmpty()) {
                checkRows(source, table, notValid.of(table.sql()));
            } else {
                hidden.add(table.sharded());
            }
        }
        for (ForeignKey key : ForeignKey.readAll(source, cluster.tables())) {
            if (!hidden.contains(key.child()) && !hidden.contains(key.parent()) && key.joinsDifferentKeys(source)) {
                problems.add(key.splitMessage(source.shard()));
            }
        }
    }

    private void checkRows(Session source, Table table, List<Map.Entry<String, String>> notValid) {
        Column key = table.key();
        if (key.nullable() && hasRow(source, table, key.sql() + " IS NULL")) {
            problems.add("Table %s has rows on shard %s whose shard key %s is NULL. Give them a key, or delete them."
                    .formatted(table, source.shard(), key.name()));
        }
        notValid.stream()
                .filter(check -> hasRow(source, table, "NOT " + check.getValue()))
                .forEach(check -> problems.add(
                        "Table %s has rows on shard %s that break its NOT VALID constraint %s, so no other shard would take them. Correct them."
                                .formatted(table, source.shard(), check.getKey())));
    }

    private void checkTarget(Session target) {
        checkPrivilege(target);
        Shard shard = cluster.shard(target.shard());
        if (!shard.ready()) {
            Admission.problems(sessions.home(), target, cluster.tables()).forEach(this::add);
            Capacity.requireToJoin(cluster, target);
            return;
        }
        Ranges foreign = Ranges.ALL.minus(new Ownership(target).owned());
        checkObstacles(target);
        PerTable<String> readable = PerTable.strings(target, READABLE, cluster.tables());
        for (Table table : Table.readAll(target, cluster)) {
            if (!readable.of(table.sql()).isEmpty() && hasRow(target, table, table.within(table.sql(), foreign))) {
                problems.add(
                        "Shard %s already holds rows of table %s that it does not own. Remove them: Ringshard never deletes rows that it finds."
                                .formatted(target.shard(), table));
            }
        }
    }

    private void compare(Session source, Session target) {
        problems.addAll(Shape.databaseDifferences(source, target));
        problems.addAll(Shape.tableDifferences(source, target, cluster.tables()));
    }

    private void checkPrivilege(Session shard) {
        shard.strings(
                        "SELECT quote_ident(current_user) WHERE NOT has_parameter_privilege('session_replication_role', 'SET')")
                .forEach(role -> problems.add(
                        "The role lacks a privilege on shard %s. Run there, as a superuser: GRANT SET ON PARAMETER session_replication_role TO %s."
                                .formatted(shard.shard(), role)));
    }

    private void checkObstacles(Session shard) {
        PerTable<String> obstacles = PerTable.strings(shard, OBSTACLES, cluster.tables());
        for (ShardedTable table : cluster.tables()) {
            obstacles
                    .of(table.sql())
                    .forEach(obstacle ->
                            problems.add("Table %s on shard %s %s".formatted(table.name(), shard.shard(), obstacle)));
        }
    }

    private static boolean hasRow(Session shard, Table table, String condition) {
        return shard.hasRow("SELECT FROM " + table.sql() + " WHERE " + condition + " LIMIT 1");
    }

    private void on(String name, Consumer<Session> check) {
        Shard shard = cluster.shard(name);
        try {
            Session session = sessions.of(shard);
            Identity identity = new Identity(cluster.id(), name);
            if (shard.ready()) {
                identity.require(session);
            } else {
                identity.requireUnclaimedOrSame(session);
            }
            check.accept(session);
        } catch (ShardException e) {
            onFailure.accept(e);
            add(e);
        } catch (SetupException e) {
            add(e);
        }
    }

    private void add(RuntimeException problem) {
        problems.add(String.valueOf(problem.getMessage()));
    }
}
