package dev.ringshard.schema;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.SqlStates;
import dev.ringshard.schema.TableSnapshot.Entry;
import dev.ringshard.sql.Command;
import dev.ringshard.sql.DataFlow;
import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.Name;
import dev.ringshard.sql.Word;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;
import org.springframework.util.function.SingletonSupplier;

/**
 * Refuses what a migration cannot do correctly when it runs once on each shard. {@link MigrationFlowCheck} reads each
 * statement before it runs, {@link TableActivityCheck} follows a statement that cannot be read, and {@link
 * MigrationInvariants} precedes the commit. Home migrates first, so a refusal leaves every shard unchanged.
 */
public final class MigrationScreen {

    /** The SQLSTATEs of a statement that cannot run in a transaction, and of a procedure that commits inside one. */
    private static final Set<String> NEEDS_AUTOCOMMIT = Set.of("25001", "2D000");

    /** {@code code} says that it is written in Java, and so can use what its statements return. */
    public record Script(String name, boolean repeatable, boolean code) {}

    /** Runs a statement that {@link #beforeStatement} has accepted. */
    public interface Execution {
        @Nullable
        Object run() throws SQLException;
    }

    /** What a start after the first has. */
    private record Deployed(Session home, ClusterState cluster) {}

    private final String shard;
    private final TableSettings settings;
    private final @Nullable ReferenceScreen references;
    private final @Nullable Deployed deployed;

    /** Null between migrations, where callbacks run. */
    private @Nullable Script script;

    private LongPredicate existedBefore = _ -> true;
    private MigrationFlowCheck flowCheck;
    private @Nullable MigrationInvariants invariants;
    private @Nullable MigrationSchema schema;
    private @Nullable Session currentSession;
    private @Nullable TableSnapshot beforeUnseenWork;

    /** The digest of the schema when its sequences were last given their blocks. */
    private @Nullable Long confinedDigest;

    private MigrationScreen(
            String shard, TableSettings settings, @Nullable ReferenceScreen references, @Nullable Deployed deployed) {
        this.shard = shard;
        this.settings = settings;
        this.references = references != null && references.isInUse() ? references : null;
        this.deployed = deployed;
        this.flowCheck = new MigrationFlowCheck(existedBefore, this.references);
    }

    /** Home has every row then, so migrations are free. Callbacks are not, since they run again at every start. */
    public static MigrationScreen forFirstStart(TableSettings settings) {
        return new MigrationScreen(Connector.HOME, settings, null, null);
    }

    public static MigrationScreen forLaterStart(
            Session home, ClusterState cluster, String shard, TableSettings settings) {
        return new MigrationScreen(
                shard,
                settings,
                new ReferenceScreen(home, shard, settings, cluster.shards().size() == 1),
                new Deployed(home, cluster));
    }

    public void migrationBegins(Connection connection, Script begun) throws SQLException {
        Session session = getSession(connection);
        checkTransaction(session);
        script = begun;
        resetFlowCheck(
                Set.copyOf(session.list("SELECT oid::int8 FROM pg_class", (row, n) -> row.getLong(1)))::contains);
        if (references != null) {
            references.migrationBegins(session, begun);
        }
    }

    public void migrationEnds(Connection connection) throws SQLException {
        Session session = getSession(connection);
        try {
            checkTransaction(session);
        } finally {
            script = null;
            resetFlowCheck(_ -> true);
        }
        session.execute("RESET " + MigrationFlowCheck.SHARD_LOCAL_SETTING);
        if (references != null) {
            references.migrationEnds(session);
        }
    }

    /** A callback has no event for its end. It rolls back itself, since Flyway does not after a commit that failed. */
    public void beforeCommit(Connection connection) throws SQLException {
        if (connection.unwrap(BaseConnection.class).getTransactionState() == TransactionState.FAILED) {
            afterRollback();
            return;
        }
        try {
            checkTransaction(getSession(connection));
        } catch (SQLException | RuntimeException e) {
            getSession(connection).execute("ROLLBACK");
            throw e;
        } finally {
            if (script == null) {
                resetFlowCheck(_ -> true);
            }
        }
    }

    public void afterRollback() {
        confinedDigest = null;
        invariants = null;
        beforeUnseenWork = null;
    }

    /** For work that goes around JDBC's statements, as COPY does. It is checked before the next statement. */
    public void beforeUnseenWork(Connection connection) throws SQLException {
        Session session = getSession(connection);
        if (references != null) {
            references.beforeUnseenWork(session);
        }
        if (script != null && deployed != null && !isAutoCommitting(connection)) {
            checkUnseenWork(session);
            beginTransaction(session);
            beforeUnseenWork = readTables(session);
        }
    }

    /** Returns null if the statement can run as often as it likes with no further check. */
    public @Nullable StatementEffects beforeStatement(Connection connection, String sql) throws SQLException {
        if (deployed == null && script != null) {
            return null;
        }
        Session session = getSession(connection);
        List<Word> words = Lexer.split(sql);
        Mentions mentions = Mentions.in(words);
        if (Word.at(words, 0).is("commit") || Word.at(words, 0).is("end")) {
            beforeCommit(connection);
        } else if (mentions.command() != Command.TRANSACTION && mentions.command() != Command.SAVEPOINT) {
            checkUnseenWork(session);
            flowCheck.resolveStagedIds(session);
        }
        if (script != null && !script.code()) {
            flowCheck.forgetReadValues();
        }
        StatementEffects effects = new StatementEffects();
        Supplier<MigrationSchema> current = SingletonSupplier.of(() -> readSchema(session));
        for (DataFlow flow : DataFlow.scanScript(sql)) {
            if (usesAnything(flow.mentions())) {
                flowCheck.check(flow, current, false, effects);
            }
        }
        if (references != null && usesAnything(mentions)) {
            showToReferences(references, current.get(), sql, mentions, effects);
        }
        if (effects.generatesValues && isAutoCommitting(connection)) {
            runInOwnTransaction(session, () -> {
                confineSequences(session);
                return null;
            });
        } else if (effects.generatesValues) {
            confineSequences(session);
        }
        return effects.definitions.isEmpty() && !effects.opaque && !effects.stagesRows ? null : effects;
    }

    /**
     * Outside a transaction, the statement gets its own if it can, so that a refusal still undoes it.
     * {@code repeatable} means that {@code execution} can run again after a failure, which a batch cannot.
     */
    public @Nullable Object execute(
            Connection connection, StatementEffects effects, boolean repeatable, Execution execution)
            throws SQLException {
        Session session = getSession(connection);
        if (!isAutoCommitting(connection)) {
            return executeAndObserve(session, effects, execution);
        }
        if (repeatable) {
            try {
                return runInOwnTransaction(session, () -> executeAndObserve(session, effects, execution));
            } catch (SQLException e) {
                if (!NEEDS_AUTOCOMMIT.contains(SqlStates.of(e))) {
                    throw e;
                }
            }
        }
        refuseConcurrentDetach(session, effects.definitions);
        Object result = executeAndObserve(session, effects, execution);
        checkTransaction(session);
        return result;
    }

    private @Nullable Object runInOwnTransaction(Session session, Execution work) throws SQLException {
        session.execute("BEGIN");
        try {
            Object result = work.run();
            checkTransaction(session);
            session.execute("COMMIT");
            return result;
        } catch (SQLException | RuntimeException e) {
            afterRollback();
            session.execute("ROLLBACK");
            throw e;
        }
    }

    private @Nullable Object executeAndObserve(Session session, StatementEffects effects, Execution execution)
            throws SQLException {
        MigrationInvariants current = beginTransaction(session);
        if (current != null) {
            effects.definitions.forEach(current::noteDefinition);
        }
        if (effects.opaque || effects.definitions.stream().anyMatch(MigrationScreen::addsGeneratedColumn)) {
            confineSequences(session);
        }
        TableSnapshot before = effects.opaque ? readTables(session) : null;
        Object result = execution.run();
        if (!effects.definitions.isEmpty()) {
            session.execute("DISCARD PLANS"); // A guard's cached plans fail once its table's key has another type.
        }
        if (before != null) {
            checkActivity(session, before, effects.templateFault);
        }
        return result;
    }

    private static boolean addsGeneratedColumn(String definition) {
        List<Word> words = Lexer.split(definition);
        return Word.at(words, 0).is("alter")
                && words.stream().anyMatch(word -> word.is("nextval"))
                && words.stream().anyMatch(word -> word.is("add") || word.is("using"));
    }

    /** DETACH PARTITION CONCURRENTLY is the one change to a sharded table's rows that no rollback can undo. */
    private void refuseConcurrentDetach(Session session, List<String> definitions) throws StatementRefusedException {
        for (String definition : definitions) {
            List<Word> words = Lexer.split(definition);
            for (int i = 0; i < words.size(); i++) {
                Name partition = words.get(i).is("detach") ? Name.parseAt(words, i + 2) : null;
                if (partition != null
                        && readSchema(session).isSharded(partition)
                        && settings.keys().keySet().stream()
                                .flatMap(table -> settings.candidates(table).stream())
                                .noneMatch(partition::mayBe)) {
                    throw MigrationRefusals.leavesShardedRows(partition);
                }
            }
        }
    }

    private void showToReferences(
            ReferenceScreen screen, MigrationSchema current, String sql, Mentions mentions, StatementEffects effects)
            throws StatementRefusedException {
        if (effects.fillsShardedTable) {
            // Until the table has its guard, a write to a reference table would take its rows for seeds.
            screen.unsettle(current.session());
        }
        List<Entry> others = current.findReachedTables(mentions);
        screen.beforeStatement(
                current.session(),
                sql,
                mentions,
                current.map().reachOf(mentions),
                others.stream().map(table -> table.name().toString()).toList(),
                others.stream().anyMatch(Entry::isSharded));
    }

    private void confineSequences(Session session) throws StatementRefusedException {
        long digest = SchemaMap.digest(session);
        MigrationInvariants current = Objects.equals(confinedDigest, digest) ? null : beginTransaction(session);
        if (current != null) {
            current.confineNewSequences(flowCheck.resolveStagedIds(session));
            flowCheck.noteSequencesConfined();
            confinedDigest = digest;
        }
    }

    private @Nullable MigrationInvariants beginTransaction(Session session) {
        if (invariants == null && deployed != null) {
            invariants = new MigrationInvariants(session, deployed.home(), settings, deployed.cluster());
            flowCheck.noteShardedTables(invariants.getTablesBefore());
        }
        return invariants;
    }

    private void checkTransaction(Session session) throws StatementRefusedException {
        MigrationInvariants ending = invariants;
        invariants = null;
        checkUnseenWork(session);
        if (ending != null) {
            ending.check(flowCheck.resolveStagedIds(session), existedBefore);
        }
    }

    private void checkUnseenWork(Session session) throws StatementRefusedException {
        TableSnapshot before = beforeUnseenWork;
        beforeUnseenWork = null;
        if (before != null) {
            checkActivity(session, before, null);
        }
    }

    private void checkActivity(Session session, TableSnapshot before, @Nullable String templateFault)
            throws StatementRefusedException {
        List<Name> referenceTables = ReferenceTables.on(session, settings.referenceNames());
        new TableActivityCheck(before, readTables(session), existedBefore, flowCheck.resolveStagedIds(session))
                .run(referenceTables::contains, templateFault);
    }

    private void resetFlowCheck(LongPredicate existing) {
        existedBefore = existing;
        flowCheck = new MigrationFlowCheck(existing, references);
    }

    private TableSnapshot readTables(Session session) {
        List<ShardedTable> tables =
                deployed == null ? List.of() : deployed.cluster().tables();
        return TableSnapshot.read(session, settings, tables);
    }

    private MigrationSchema readSchema(Session session) {
        schema = MigrationSchema.read(session, settings, deployed == null ? null : deployed.cluster(), schema);
        return schema;
    }

    @SuppressWarnings("ReferenceEquality")
    private Session getSession(Connection connection) {
        if (currentSession == null || currentSession.jdbc(open -> open) != connection) {
            currentSession = new Session(shard, connection);
        }
        return currentSession;
    }

    private static boolean usesAnything(Mentions mentions) {
        return !mentions.relations().isEmpty() || !mentions.functions().isEmpty() || mentions.dynamic();
    }

    private static boolean isAutoCommitting(Connection connection) throws SQLException {
        return connection.getAutoCommit()
                && connection.unwrap(BaseConnection.class).getTransactionState() == TransactionState.IDLE;
    }
}
