package dev.ringshard.routing;

import static java.util.Objects.requireNonNull;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.commit.Capacity;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.SqlFunction;
import dev.ringshard.router.Plan;
import dev.ringshard.router.Router;
import dev.ringshard.schema.Reach;
import dev.ringshard.schema.ReferenceUse;
import dev.ringshard.sql.Command;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Surrounds a statement that writes reference tables. It runs on home as written, and the rows that it changed there are
 * then replayed on every other shard, in the same transaction. Such transactions take turns, by a lock on home.
 */
final class ReferenceWrite {

    private static final Duration VIEW_PATIENCE = Duration.ofSeconds(5);

    private record Copy(
            String shard, long version, @Nullable String id) {}

    private final Router router;
    private final Links links;
    private final Transaction transaction;

    /** Not null while home logs changes. */
    private @Nullable Link home;

    private List<Link> others = List.of();

    /** The work around the latest statement, which shares that one's timeout. */
    private volatile @Nullable Work work;

    private record Work(@Nullable Statement owner, Crew crew) {}

    ReferenceWrite(Router router, Links links, Transaction transaction) {
        this.router = router;
        this.links = links;
        this.transaction = transaction;
    }

    /** Refuses what could not reach every shard alike. */
    static void check(Plan plan) throws StatementRefusedException {
        Reach reach = plan.reach();
        ReferenceUse use = reach.reference();
        if (use == null) {
            return;
        }
        if (!reach.writesReference() && plan.command() == Command.DEFINITION) {
            throw new StatementRefusedException("The statement changes or maintains reference table " + use.table()
                    + ", and would reach only one shard. Put it in a migration, which runs on them all.");
        }
        if (reach.writesReference() && (reach.sharded() != null || reach.opaque() != null)) {
            throw new StatementRefusedException(
                    "The statement writes reference table %s and also uses %s. Use one statement for each, in one transaction if need be, and pass the values between them."
                            .formatted(
                                    use.table(),
                                    reach.sharded() != null
                                            ? "sharded table " + reach.sharded()
                                            : reach.opaque() + ", which may reach sharded tables"));
        }
    }

    /** Does nothing unless the plan writes or locks reference tables, in which case {@code link} is to home. */
    void begin(Plan plan, Link link, @Nullable Statement owner) throws SQLException {
        if (!plan.holdsReferences()) {
            return;
        }
        work = new Work(owner, new Crew(links.getDeadline(), router.activity().trace()));
        if (!plan.reach().writesReference()) {
            // Its row locks would otherwise deadlock with a writer that holds this lock and waits for those rows.
            transaction.join(link, router.view());
            call(link, "SELECT ringshard.lock_references()");
            return;
        }
        Capacity.require(router.view().cluster(), "to a reference table");
        transaction.join(link, router.view());
        transaction.wrote(link);
        home = link;
        others = new ArrayList<>();
        Map<Link, Copy> copies = new HashMap<>();
        ClusterState beforeLock = router.view().cluster();
        for (Copy copy : lockHome(link)) {
            // A shard that is removed after the lock will not return to the view, and still has a pool.
            Link other = isReady(beforeLock, copy.shard()) ? links.to(copy.shard()) : linkTo(copy.shard());
            transaction.join(other, router.view());
            transaction.wrote(other);
            others.add(other);
            copies.put(other, copy);
        }
        onOthers(other -> {
            Copy copy = requireNonNull(copies.get(other));
            return call(other, "SELECT ringshard.expect_references(?, ?::uuid)", copy.version(), copy.id());
        });
    }

    /** Replays what the statement changed. If that fails, the transaction cannot commit. */
    void end() throws SQLException {
        Link logging = home;
        if (logging == null || logging.copying) {
            return;
        }
        home = null;
        try {
            String steps = call(logging, "SELECT ringshard.stop_logging()");
            if (!steps.isEmpty()) {
                onOthers(other -> call(other, "SELECT ringshard.replay(?::jsonb)", steps));
            }
        } catch (SQLException | RuntimeException | Error e) {
            transaction.abortState.recordPartialWrite(e);
            throw e;
        }
    }

    /** A statement can fail in the driver after it has run, and the application may then commit what it did. */
    void endAfter(Throwable failure) {
        try {
            if (home != null && (home.connection.isClosed() || home.hasFailed())) {
                forget();
            }
            end();
        } catch (SQLException e) {
            failure.addSuppressed(e);
        }
    }

    void cancel(Statement owner) {
        Work latest = work;
        if (latest != null && owner.equals(latest.owner())) {
            latest.crew().cancel();
        }
    }

    /** For the end of the transaction. */
    void forget() {
        home = null;
    }

    /** The catalog names the shards, as of the lock. This router's view of them may be older. */
    private List<Copy> lockHome(Link home) throws SQLException {
        try (PreparedStatement statement =
                home.connection.prepareStatement("SELECT * FROM ringshard.begin_reference_write()")) {
            statement.setFetchSize(0);
            ResultSet rows = crew().execute(statement, PreparedStatement::executeQuery);
            List<Copy> copies = new ArrayList<>();
            while (rows.next()) {
                copies.add(new Copy(rows.getString(1), rows.getLong(2), rows.getString(3)));
            }
            return copies;
        }
    }

    private Link linkTo(String name) throws SQLException {
        long started = System.nanoTime();
        while (!isReady(router.view().cluster(), name) && System.nanoTime() - started < VIEW_PATIENCE.toNanos()) {
            links.requireActive();
            Pause.sleep(Duration.ofMillis(5));
        }
        return links.to(name);
    }

    private static boolean isReady(ClusterState cluster, String name) {
        Shard shard = cluster.shards().get(name);
        return shard != null && shard.ready();
    }

    private void onOthers(SqlFunction<Link, String> call) throws SQLException {
        crew().atOnce(others, call);
    }

    private Crew crew() {
        return requireNonNull(work).crew();
    }

    private String call(Link link, String sql, @Nullable Object... arguments) throws SQLException {
        try (PreparedStatement statement = link.connection.prepareStatement(sql)) {
            for (int i = 0; i < arguments.length; i++) {
                statement.setObject(i + 1, arguments[i]);
            }
            ResultSet row = crew().execute(statement, PreparedStatement::executeQuery);
            row.next();
            return Objects.requireNonNullElse(row.getString(1), "");
        }
    }
}
