package dev.ringshard.rebalancer.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.SoftAssertions.assertSoftly;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.commit.Sweep;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Login;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.rebalancer.Instance;
import dev.ringshard.schema.TableSettings;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Each test stops one commit at every point of the protocol, with and without home as a writer, and then strikes them
 * all with one fault. The application runs with {@code synchronous_commit = off}.
 */
class CrashPointsTest {

    private static final String PREPARE = "PREPARE TRANSACTION";
    private static final String DECIDE = "ringshard.decide";
    private static final String COMMIT = "COMMIT PREPARED";

    private enum Point {
        BEFORE_PREPARES(PREPARE, Map.of("s1", false, "s2", false)),
        BETWEEN_PREPARES(PREPARE, Map.of("s1", true, "s2", false)),
        AFTER_PREPARES(PREPARE, Map.of("s1", true, "s2", true)),
        BEFORE_DECISION(DECIDE, Map.of("home", false)),
        AFTER_DECISION(DECIDE, Map.of("home", true)),
        BEFORE_COMMITS(COMMIT, Map.of("s1", false, "s2", false)),
        BETWEEN_COMMITS(COMMIT, Map.of("s1", true, "s2", false)),
        AFTER_COMMITS(COMMIT, Map.of("s1", true, "s2", true));

        final String request;

        /** Where the request is stopped, and whether the server has run it. */
        @SuppressWarnings("ImmutableEnumChecker") // Map.of is immutable.
        final Map<String, Boolean> delivered;

        Point(String request, Map<String, Boolean> delivered) {
            this.request = request;
            this.delivered = delivered;
        }

        boolean isDecided() {
            return compareTo(AFTER_DECISION) >= 0;
        }
    }

    /** {@code outcome} is the SQLSTATE that commit() throws, or "ok" if it returns and every shard shows the write. */
    private record Commit(
            Point point,
            Connection connection,
            int mark,
            List<Integer> accounts,
            List<Proxy.Stop> stops,
            CompletableFuture<String> outcome) {}

    private static Rig rig;
    private static Instance survivor;
    private static int marks = 1000;

    private final Proxy proxy = new Proxy();
    private final List<Instance> applications = new ArrayList<>();
    private final List<Commit> commits = new ArrayList<>();
    private final Set<Integer> taken = new HashSet<>();

    @BeforeAll
    static void spread() throws IOException {
        rig = new Rig();
        survivor = rig.cluster.startInstance();
        rig.addShards();
        try (var _ = rig.cluster.startRebalancer()) {
            rig.arrange(new Layout(List.of(2, 3, 3)));
        }
    }

    @AfterAll
    static void stop() throws Exception {
        rig.close();
    }

    @BeforeEach
    void stopACommitAtEveryPoint() throws SQLException {
        Connector connector = throughProxy();
        for (List<String> writers : List.of(List.of("s1", "s2"), Layout.SHARDS)) {
            Instance application = new Instance(
                    connector,
                    Migrations.NONE,
                    new TableSettings(Ledger.TABLES, List.of()),
                    List.of(Shard.wanted(Connector.HOME, connector.homeUrl(), 1)),
                    Duration.ofSeconds(10));
            applications.add(application);
            for (Point point : Point.values()) {
                commits.add(begin(application, point, writers));
            }
        }
        // Last and quickly, so that no resolver finds them overdue before the fault.
        commits.forEach(this::runToItsPoint);
    }

    @AfterEach
    void endTheApplication() {
        proxy.close();
        applications.forEach(Instance::close);
    }

    @Test
    void whatAnApplicationLeavesInDoubtIsResolvedByAnotherRouter() {
        proxy.close();

        // Two commits each from BETWEEN_PREPARES to BETWEEN_COMMITS.
        Waits.until("the count in doubt", () -> survivor.router.coordinator().inDoubt() == 12);
        await().atMost(Duration.ofSeconds(30)).until(() -> prepared() == 0);

        assertOutcomes(commit -> switch (commit.point().request) {
            case PREPARE -> "40000";
            case DECIDE -> "08007";
            default -> "RS005";
        });
        assertAllOrNothing(commit -> commit.point().isDecided());
    }

    @Test
    void aFrozenCommitterWakesToWhatTheResolverDecided() {
        sweepUntilAllIsForgotten();
        goOn();

        assertOutcomes(
                commit -> commit.point().isDecided() || commit.point() == Point.BEFORE_PREPARES ? "ok" : "40001");
        assertAllOrNothing(commit -> commit.outcome().join().equals("ok"));
    }

    @Test
    void aCommitterThatLostHomesAnswerNeverCallsAForgottenCommitRolledBack() {
        sweepUntilAllIsForgotten();
        proxy.cut(Connector.HOME);
        commits.stream()
                .filter(commit -> commit.point().request.equals(DECIDE))
                .forEach(commit -> assertThat(commit.outcome().join()).isEqualTo("08007"));
        goOn();

        assertAllOrNothing(
                commit -> commit.point().isDecided() || commit.outcome().join().equals("ok"));
    }

    @Test
    void aShardThatCrashesCommitsExactlyWhatItHadAnsweredFor() {
        crash("s2");

        assertOutcomes(commit -> commit.point().request.equals(PREPARE) ? "40000" : "ok");
        assertAllOrNothing(commit -> commit.outcome().join().equals("ok"));
    }

    @Test
    void whenHomeCrashesTheCommitterFindsOutWhatWasDecided() {
        crash(Connector.HOME);

        // One that has yet to borrow its connection to home may get a good one.
        assertOutcomes(commit -> commit.point().isDecided()
                        || (commit.point().request.equals(PREPARE)
                                && commit.accounts().size() == 2
                                && commit.outcome().join().equals("ok"))
                ? "ok"
                : "40000");
        assertAllOrNothing(commit -> commit.outcome().join().equals("ok"));
    }

    private Connector throughProxy() {
        Map<String, Login> logins = new HashMap<>();
        rig.databases.forEach((shard, database) -> logins.put(
                shard,
                new Login(
                        ShardUrl.parse(proxy.open(shard, database), shard), database.username(), database.password())));
        Properties driver = new Properties();
        // The proxy reads each statement's text.
        driver.setProperty("sslmode", "disable");
        driver.setProperty("prepareThreshold", "0");
        driver.setProperty("options", "-c synchronous_commit=off");
        return new Connector(logins.remove(Connector.HOME), logins, driver);
    }

    private Commit begin(Instance application, Point point, List<String> writers) throws SQLException {
        List<Integer> accounts = writers.stream()
                .map(shard -> IntStream.range(0, Ledger.ACCOUNTS)
                        .filter(account -> survivor.shards.shardOf(account).equals(shard) && taken.add(account))
                        .findFirst()
                        .orElseThrow())
                .toList();
        Connection connection = application.dataSource.getConnection();
        Commit commit = new Commit(point, connection, ++marks, accounts, new ArrayList<>(), new CompletableFuture<>());
        connection.setAutoCommit(false);
        try (Statement statement = connection.createStatement()) {
            for (int account : accounts) {
                statement.execute(
                        "INSERT INTO entries (account_id, amount) VALUES (%d, %d)".formatted(account, commit.mark()));
            }
        }
        return commit;
    }

    private void runToItsPoint(Commit commit) {
        Point point = commit.point();
        point.delivered.forEach(
                (shard, delivered) -> commit.stops().add(proxy.stopNext(shard, point.request, delivered)));
        var _ = commit.outcome()
                .completeAsync(() -> finish(commit), Threads.named("committer"))
                .orTimeout(Waits.LIMIT.toSeconds(), TimeUnit.SECONDS);
        commit.stops()
                .forEach(stop -> stop.reached()
                        .orTimeout(Waits.LIMIT.toSeconds(), TimeUnit.SECONDS)
                        .join());
    }

    private static String finish(Commit commit) {
        try (Connection connection = commit.connection()) {
            connection.commit();
            return shown(commit) == commit.accounts().size() ? "ok" : "not shown";
        } catch (SQLException e) {
            return e.getSQLState();
        }
    }

    private void crash(String shard) {
        synchronized (CrashPointsTest.class) {
            rig.crash(shard);
            proxy.cut(shard);
            rig.server(shard).restart();
        }
        goOn();
    }

    private void goOn() {
        commits.forEach(commit -> commit.stops().forEach(stop -> stop.go().complete(null)));
    }

    private static void sweepUntilAllIsForgotten() {
        try (Sweep sweep = new Sweep(rig.cluster.connector, Duration.ZERO)) {
            Waits.until(
                    "every commit to be finished and pruned",
                    () -> sweep.run(rig.home())
                            && prepared() == 0
                            && !rig.home().hasRow("SELECT FROM ringshard.decision WHERE commits"));
        }
    }

    private static long prepared() {
        return Layout.SHARDS.stream()
                .mapToLong(shard -> rig.session(shard).number("SELECT count(*) FROM pg_prepared_xacts"))
                .sum();
    }

    /** The committers' threads call this too, and share the rig's sessions. */
    private static synchronized long shown(Commit commit) {
        return Layout.SHARDS.stream()
                .mapToLong(shard ->
                        rig.session(shard).number("SELECT count(*) FROM entries WHERE amount = ?", commit.mark()))
                .sum();
    }

    private void assertOutcomes(Function<Commit, String> expected) {
        assertSoftly(softly -> commits.forEach(commit -> softly.assertThat(
                        commit.outcome().join())
                .as("%s with %d writers", commit.point(), commit.accounts().size())
                .isEqualTo(expected.apply(commit))));
    }

    private void assertAllOrNothing(Predicate<Commit> committed) {
        commits.forEach(commit -> commit.outcome().join());
        sweepUntilAllIsForgotten();
        assertSoftly(softly -> commits.forEach(commit -> softly.assertThat(shown(commit))
                .as("%s with %d writers", commit.point(), commit.accounts().size())
                .isEqualTo(committed.test(commit) ? commit.accounts().size() : 0)));
    }
}
