package dev.ringshard.rebalancer.faults;

import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.rebalancer.Instance;
import dev.ringshard.schema.TableSettings;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;

/**
 * An application process. After "go n" it transfers money between random accounts, and says what it was told of each
 * transfer. The amounts count up from n, so each names its transfer.
 */
final class TransferMain {

    private static final List<Integer> TELLERS = List.of(
            Connection.TRANSACTION_READ_COMMITTED,
            Connection.TRANSACTION_READ_COMMITTED,
            Connection.TRANSACTION_REPEATABLE_READ,
            Connection.TRANSACTION_SERIALIZABLE);

    private final Parent parent = new Parent();
    private final AtomicLong amounts = new AtomicLong();
    private final Instance instance;

    private TransferMain() {
        Connector connector = parent.connector();
        instance = new Instance(
                connector,
                Migrations.NONE,
                new TableSettings(Ledger.TABLES, List.of()),
                List.of(Shard.wanted(Connector.HOME, connector.homeUrl(), 1)),
                ApplicationMain.LEASE);
    }

    public static void main(String[] arguments) {
        new TransferMain().run();
    }

    private void run() {
        parent.say("started");
        parent.obey(go -> {
            amounts.set(Long.parseLong(go.substring("go ".length())));
            TELLERS.forEach(isolation -> Threads.named("teller").execute(() -> {
                while (true) {
                    long amount = amounts.incrementAndGet();
                    String outcome = transfer(isolation, amount);
                    parent.say(amount + " " + outcome);
                    // The job needs some of the machine too.
                    Pause.sleep(Duration.ofMillis(outcome.startsWith("ok") ? 5 : 50));
                }
            }));
        });
    }

    /** Returns "ok" and the number of shards, "stale", "refused" and the SQLSTATE, or the SQLSTATE that commit() threw. */
    private String transfer(int isolation, long amount) {
        int[] accounts = ThreadLocalRandom.current()
                .ints(0, Ledger.ACCOUNTS)
                .distinct()
                .limit(2)
                .toArray();
        String stage = "refused ";
        try (Connection connection = instance.dataSource.getConnection()) {
            connection.setTransactionIsolation(isolation);
            connection.setAutoCommit(false);
            post(connection, accounts[0], -amount);
            post(connection, accounts[1], amount);
            stage = "";
            connection.commit();
        } catch (SQLException e) {
            return stage + Objects.requireNonNullElse(e.getSQLState(), "none");
        }
        boolean apart = !instance.shards.shardOf(accounts[0]).equals(instance.shards.shardOf(accounts[1]));
        return misses(accounts[0], -amount) || misses(accounts[1], amount) ? "stale" : "ok " + (apart ? 2 : 1);
    }

    private static void post(Connection connection, int account, long amount) throws SQLException {
        for (String sql : List.of(
                "UPDATE accounts SET balance = balance + ? WHERE id = ?",
                "INSERT INTO entries (amount, account_id) VALUES (?, ?)")) {
            try (PreparedStatement statement = connection.prepareStatement(sql)) {
                statement.setLong(1, amount);
                statement.setLong(2, account);
                statement.executeUpdate();
            }
        }
    }

    private boolean misses(int account, long amount) {
        try (Connection connection = instance.dataSource.getConnection();
                PreparedStatement read =
                        connection.prepareStatement("SELECT FROM entries WHERE amount = ? AND account_id = ?")) {
            read.setLong(1, amount);
            read.setLong(2, account);
            try (ResultSet rows = read.executeQuery()) {
                return !rows.next();
            }
        } catch (SQLException e) {
            return false; // An error is no stale answer.
        }
    }
}
