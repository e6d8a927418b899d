package dev.ringshard.commit;

import static dev.ringshard.commit.Accounts.APP;
import static dev.ringshard.commit.Accounts.SMALL;
import static dev.ringshard.commit.Accounts.awaitBlocked;
import static dev.ringshard.commit.Accounts.balances;
import static dev.ringshard.commit.Accounts.begin;
import static dev.ringshard.commit.Accounts.deposit;
import static dev.ringshard.commit.Accounts.finish;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.jdbc.Threads;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.function.Executable;

/** Each case takes a few seconds, so all run at once. That also shows that one deadlock does not disturb another. */
class DeadlocksTest {

    private static final String DEADLOCK = "40P01";

    @TestFactory
    Stream<DynamicTest> aDeadlockAcrossShardsHasOneVictim() {
        Map<String, Executable> cases = Map.of(
                "between two instances", new Case()::betweenTwoInstances,
                "that only locks rows, through a cursor", new Case()::thatOnlyLocksRows,
                "through a transaction on one shard", new Case()::throughATransactionOnOneShard,
                "and never one that merely queues for the same row", new Case()::withABystander,
                "when a deferred constraint waits for a prepared transaction", new Case()::duringTheCommit,
                "and a long wait without a cycle has none", new Case()::longWait);
        return cases.entrySet().stream()
                .map(each -> {
                    CompletableFuture<Void> running = CompletableFuture.runAsync(
                            () -> Assertions.assertDoesNotThrow(each.getValue()), Threads.named("case"));
                    return DynamicTest.dynamicTest(each.getKey(), running::join);
                })
                .toList()
                .stream();
    }

    private static final class Case {

        private final long a = Accounts.on("s1");
        private final long b = Accounts.on("s2");
        private final long c = Accounts.on("s2");

        void betweenTwoInstances() throws SQLException {
            Connection one = begin(APP, deposit(a));
            Connection other = begin(SMALL, deposit(b));
            assertThat(outcomes(finish(one, deposit(b)), finish(other, deposit(a))))
                    .containsExactlyInAnyOrder("ok", DEADLOCK);
            assertThat(balances(a, b)).containsOnly(1L);
        }

        void thatOnlyLocksRows() throws SQLException {
            Connection one = begin(APP, lock(a));
            Connection other = begin(APP, lock(b));
            assertThat(outcomes(finish(one, () -> lockOnFetch(one, b)), finish(other, () -> lockOnFetch(other, a))))
                    .containsExactlyInAnyOrder("ok", DEADLOCK);
        }

        void throughATransactionOnOneShard() throws SQLException {
            Connection one = begin(APP, deposit(a));
            Connection local = begin(APP, deposit(b));
            Connection other = begin(APP, deposit(c));
            CompletableFuture<String> middle = finish(local, deposit(c));
            assertThat(outcomes(finish(one, deposit(b)), finish(other, deposit(a))))
                    .containsExactlyInAnyOrder("ok", DEADLOCK);
            assertThat(middle.join()).isEqualTo("ok");
        }

        void withABystander() throws SQLException {
            Connection one = begin(APP, deposit(a));
            Connection other = begin(APP, deposit(b));
            CompletableFuture<String> bystander = finish(begin(APP, deposit(c)), deposit(a));
            awaitBlocked(deposit(a), Duration.ZERO);
            assertThat(outcomes(finish(one, deposit(b)), finish(other, deposit(a))))
                    .containsExactlyInAnyOrder("ok", DEADLOCK);
            assertThat(bystander.join()).isEqualTo("ok");
        }

        void duringTheCommit() throws SQLException {
            String card = "INSERT INTO cards VALUES (" + b + ", 1)";
            Connection one = begin(APP, card);
            Connection other = begin(APP, deposit(a), card);
            assertThat(outcomes(finish(other), finish(one, deposit(a)))).containsExactlyInAnyOrder("ok", DEADLOCK);
            assertThat(balances(a)).containsOnly(1L);
        }

        void longWait() throws SQLException {
            long onHome = Accounts.on("home");
            Connection holder = begin(APP, deposit(onHome), deposit(a));
            Connection second = begin(APP, deposit(b));
            Connection third = begin(APP, deposit(Accounts.on("home")));
            CompletableFuture<String> waitsForHolder = finish(second, deposit(a));
            CompletableFuture<String> waitsForSecond = finish(third, deposit(b));
            awaitBlocked(deposit(b), Duration.ofMillis(3500));
            assertThat(outcomes(finish(holder), waitsForHolder)).containsOnly("ok");
            assertThat(waitsForSecond.join()).isEqualTo("ok");
        }

        private static String lock(long account) {
            return "SELECT FROM accounts WHERE id = " + account + " FOR UPDATE";
        }

        /** Only the second row of the cursor takes the lock. */
        private static void lockOnFetch(Connection connection, long account) throws SQLException {
            try (Statement statement = connection.createStatement()) {
                statement.setFetchSize(1);
                ResultSet rows =
                        statement.executeQuery("SELECT 0 UNION ALL SELECT 1 FROM (" + lock(account) + ") locked");
                assertThat(List.of(rows.next(), rows.next())).containsOnly(true);
            }
        }

        private static List<String> outcomes(CompletableFuture<String> one, CompletableFuture<String> other) {
            return List.of(one.join(), other.join());
        }
    }
}
