package dev.ringshard.schema;

import dev.ringshard.SetupException;
import dev.ringshard.StatementRefusedException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.clause.Phrase;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ring.Ranges;
import dev.ringshard.schema.TableSnapshot.Entry;
import dev.ringshard.schema.TableSnapshot.KeyColumn;
import dev.ringshard.sql.DataFlow;
import dev.ringshard.sql.Name;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.stream.Collectors;

/**
 * Compares the catalogs of PostgreSQL before and after one transaction of a migration, before it commits. It does not
 * matter which statements made a change.
 */
final class MigrationInvariants {

    /** How many calls of nextval other sessions may have made since a sequence's position was read. */
    private static final long CONCURRENT_CALL_COUNT = 100_000;

    private static final Set<String> DDL_LOCKS =
            Set.of("ShareUpdateExclusiveLock", "ShareLock", "ShareRowExclusiveLock", "AccessExclusiveLock");

    private final Session session;
    private final Session home;
    private final TableSettings settings;
    private final ClusterState cluster;
    private final TableSnapshot tablesBefore;
    private Map<Long, Sequence> sequencesBefore;

    /** The catalogs cannot show these two on a shard that has no rows, or has not used the sequence. */
    private final Set<String> recomputedColumns = new HashSet<>();

    private boolean mentionsRestart;

    MigrationInvariants(Session session, Session home, TableSettings settings, ClusterState cluster) {
        this.session = session;
        this.home = home;
        this.settings = settings;
        this.cluster = cluster;
        this.tablesBefore = readTables();
        this.sequencesBefore = readSequences(tablesBefore);
    }

    TableSnapshot getTablesBefore() {
        return tablesBefore;
    }

    void noteDefinition(String sql) {
        Phrase statement = Phrase.of(sql);
        mentionsRestart |= statement.has("restart");
        for (Phrase action : statement.commas()) {
            int using = action.find("using");
            int type = action.sub(0, using)
                    .find(
                            0,
                            i -> action.word(i).is("type")
                                    && !action.word(i + 1).is("type"));
            if (statement.word(0).is("alter") && type < using && using < action.size()) {
                String column = action.word(type - (action.word(type - 2).is("set") ? 3 : 1))
                        .text();
                if (!isPlainCast(action.from(using + 1).bare(), column)) {
                    recomputedColumns.add(column);
                }
            }
        }
    }

    private static boolean isPlainCast(Phrase expression, String column) {
        boolean function = expression.word(0).is("cast") && expression.next(1) == expression.size();
        Phrase cast = function ? expression.inside(1) : expression;
        return cast.word(0).text().equals(column)
                && (cast.size() == 1 || cast.word(1).is("::") || cast.word(1).is("as"))
                && cast.find(2, i -> !cast.word(i).isName() && !cast.word(i).is("(")) == cast.size();
    }

    /** Gives new sequences their blocks before a backfill uses them. They then count as existing sequences. */
    void confineNewSequences(Set<Long> stagedIds) throws StatementRefusedException {
        TableSnapshot tables = readTables();
        checkSequences(tables, stagedIds);
        if (cluster.shards().size() > 1) {
            new Sequences(home, cluster).confineNew(session, settings);
        }
        sequencesBefore = readSequences(tables);
    }

    /** {@code stagedIds} are the oids of the tables that the migration has filled from sharded tables. */
    void check(Set<Long> stagedIds, LongPredicate existedBefore) throws StatementRefusedException {
        TableSnapshot tables = readTables();
        checkSequences(tables, stagedIds);
        for (Entry table : tables.stream().toList()) {
            Entry before = tablesBefore.find(table.id()).orElse(null);
            boolean wasSharded = before != null && before.marked();
            if (!table.listed() && (wasSharded || stagedIds.contains(table.id()))) {
                throw MigrationRefusals.leavesShardedRows(table.name());
            }
            if (before != null && wasSharded && hasOtherKeys(before, table)) {
                throw MigrationRefusals.changesKey(table.name());
            }
            // It was attached to a sharded table, or took its name, with rows that were not placed by their keys.
            boolean becameSharded = table.listed() && (before == null || !before.isSharded());
            boolean existed = before != null && existedBefore.test(table.id());
            if (becameSharded
                    && (existed ? isInCatalog(tables, table) : stagedIds.isEmpty())
                    && session.hasRow("SELECT FROM " + TableCheck.sql(table.name()) + " LIMIT 1")) {
                throw MigrationRefusals.seeds(table.name());
            }
        }
        checkDefinitions(tables);
    }

    private boolean hasOtherKeys(Entry before, Entry after) {
        KeyColumn old = before.key();
        KeyColumn key = after.key();
        return old != null
                && (key == null
                        || key.number() != old.number()
                        || (!key.version().equals(old.version())
                                && !Collections.disjoint(
                                        recomputedColumns, List.of(old.name(), key.name(), DataFlow.PLACEHOLDER))));
    }

    private boolean isInCatalog(TableSnapshot tables, Entry table) {
        Name root = tables.find(table.rootId()).orElse(table).name();
        return cluster.tables().stream().anyMatch(known -> known.name().equals(root));
    }

    /** Runs the checks of a start on the existing sharded tables, if one was altered. Home has the same schema as the rest. */
    private void checkDefinitions(TableSnapshot tables) throws StatementRefusedException {
        Set<Name> altered = tables.stream()
                .filter(table -> isInCatalog(tables, table) && !Collections.disjoint(table.locks(), DDL_LOCKS))
                .map(table -> tables.find(table.rootId()).orElse(table).name())
                .collect(Collectors.toSet());
        if (altered.isEmpty() || !session.shard().equals(Connector.HOME)) {
            return;
        }
        List<ShardedTable> sharded = tables.listShardedTables();
        try {
            TableCheck.checkShardedTables(
                    session,
                    settings,
                    cluster.family(),
                    sharded.stream()
                            .filter(table -> altered.contains(table.name()))
                            .toList());
            if (!new Catalog(home).ring().rangesOf(Connector.HOME).equals(Ranges.ALL)) {
                SetupException.throwAll(
                        SpreadCheck.problems(session, sharded, ReferenceTables.on(session, settings.referenceNames())));
            }
        } catch (SetupException e) {
            throw new StatementRefusedException("Ringshard: " + e.getMessage());
        }
    }

    private void checkSequences(TableSnapshot tables, Set<Long> stagedIds) throws StatementRefusedException {
        for (Sequence sequence : readSequences(tables).values()) {
            if (cluster.shards().size() > 1) {
                Sequences.requireAscending(sequence);
            }
            Sequence before = sequencesBefore.get(sequence.id());
            if (before == null) {
                checkNewSequence(sequence, tables, stagedIds);
            } else if (before.step() > 0) {
                checkPosition(before, sequence);
                checkBounds(before, sequence);
            }
        }
    }

    private void checkNewSequence(Sequence sequence, TableSnapshot tables, Set<Long> stagedIds)
            throws StatementRefusedException {
        if (sequencesBefore.values().stream()
                .anyMatch(earlier -> !Collections.disjoint(earlier.shardedColumns(), sequence.shardedColumns()))) {
            throw MigrationRefusals.resetsSequence("a column's values by the new sequence " + sequence.name());
        }
        boolean filledByRewrite = tables.stream()
                .filter(table -> sequence.shardedColumns().stream().anyMatch(id -> id.startsWith(table.id() + ".")))
                .anyMatch(table -> tablesBefore
                        .find(table.id())
                        .filter(before -> before.marked() && before.fileNode() != table.fileNode())
                        .isPresent());
        if (filledByRewrite || (sequence.owner() != null && sequence.lastValue() != null && !stagedIds.isEmpty())) {
            throw MigrationRefusals.fillsFromNewSequence(sequence.name());
        }
    }

    private void checkPosition(Sequence before, Sequence after) throws StatementRefusedException {
        Long old = before.lastValue();
        Long position = after.lastValue();
        boolean altered = before.fileNode() != after.fileNode();
        boolean rewound = old != null && (position == null || position < old);
        if (old != null && rewound && !altered) {
            // A rollback does not undo setval.
            long margin = Math.min(CONCURRENT_CALL_COUNT * before.step(), (before.max() - old) / 16);
            session.call("SELECT setval(?::regclass, ?)", after.name(), old + margin);
        }
        if (rewound || (altered && position == null && mentionsRestart)) {
            throw MigrationRefusals.resetsSequence("sequence " + after.name());
        }
    }

    /** New bounds must include every shard's block, or the statement would fail on that shard. */
    private void checkBounds(Sequence before, Sequence after) throws StatementRefusedException {
        if (after.min() == before.min() && after.max() == before.max() && after.start() == before.start()) {
            return;
        }
        for (SequenceBlock block : SequenceBlock.readAll(home, before.name())) {
            if (after.start() != before.start()
                    || (after.min() != before.min() && after.min() > block.first())
                    || (after.max() != before.max() && after.max() < block.last())) {
                throw MigrationRefusals.changesBounds(after.name());
            }
        }
    }

    private TableSnapshot readTables() {
        return TableSnapshot.read(session, settings, cluster.tables());
    }

    private Map<Long, Sequence> readSequences(TableSnapshot tables) {
        return Sequence.readAll(session, tables.listShardedTables()).stream()
                .collect(Collectors.toMap(Sequence::id, sequence -> sequence));
    }
}
