package dev.ringshard.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.App;
import dev.ringshard.Cluster;
import dev.ringshard.jdbc.Threads;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Accounts on three shards of one server, and two instances of their application. All this package's tests share them. */
final class Accounts {

    static final Cluster CLUSTER = Cluster.of(3);

    private static final App.Builder BUILDER = CLUSTER.app()
            .schema("""
                    CREATE TABLE accounts (id bigint PRIMARY KEY, balance bigint NOT NULL DEFAULT 0);
                    CREATE TABLE cards (account bigint NOT NULL, slot int, UNIQUE (account, slot) DEFERRABLE INITIALLY DEFERRED);
                    CREATE TABLE alerts (account bigint NOT NULL);
                    CREATE TABLE journal (entry text UNIQUE DEFERRABLE INITIALLY DEFERRED);
                    CREATE FUNCTION ring() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NOTIFY alerts; RETURN NULL; END';
                    CREATE TRIGGER ring AFTER INSERT ON alerts FOR EACH ROW EXECUTE FUNCTION ring();
                    CREATE FUNCTION alert(who bigint) RETURNS void LANGUAGE sql AS 'INSERT INTO alerts VALUES (who)';
                    CREATE FUNCTION hidden_notify() RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE ''NOT'' || ''IFY alerts''; END';
                    CREATE FUNCTION anything() RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE ''SELECT 1''; END';
                    GRANT ALL ON accounts, journal TO PUBLIC;
                    """)
            .table("accounts", "id")
            .table("cards", "account")
            .table("alerts", "account");

    static final App APP =
            BUILDER.property("spring.datasource.hikari.maximum-pool-size", 20).start();

    /** Its pools hold one connection each. */
    static final App SMALL =
            BUILDER.property("spring.datasource.hikari.maximum-pool-size", 1).start();

    private static final Set<Long> TAKEN = new HashSet<>();

    private Accounts() {}

    /** Opens an empty account that no other test uses. */
    static synchronized long on(String shard) {
        long id = APP.keysOn(shard).filter(TAKEN::add).findFirst().orElseThrow();
        APP.jdbc().sql("INSERT INTO accounts (id) VALUES (?)").param(id).update();
        return id;
    }

    static String deposit(long account) {
        return "UPDATE accounts SET balance = balance + 1 WHERE id = " + account;
    }

    static List<Long> balances(long... accounts) {
        List<Long> balances = new ArrayList<>();
        for (long account : accounts) {
            balances.add(APP.jdbc()
                    .sql("SELECT balance FROM accounts WHERE id = ?")
                    .param(account)
                    .query(Long.class)
                    .single());
        }
        return balances;
    }

    /** Returns a connection whose open transaction has run the statements. */
    static Connection begin(App app, String... statements) throws SQLException {
        Connection connection = app.dataSource().getConnection();
        connection.setAutoCommit(false);
        run(connection, statements);
        return connection;
    }

    static void run(Connection connection, String... statements) throws SQLException {
        for (String sql : statements) {
            try (Statement statement = connection.createStatement()) {
                statement.execute(sql);
            }
        }
    }

    interface Work {
        void run() throws SQLException;
    }

    /** Does work and commits on another thread, and closes the connection. Gives the failure's SQLSTATE, or "ok". */
    static CompletableFuture<String> finish(Connection connection, Work work) {
        return CompletableFuture.supplyAsync(
                        () -> {
                            try (connection) {
                                work.run();
                                connection.commit();
                                return "ok";
                            } catch (SQLException e) {
                                return e.getSQLState();
                            }
                        },
                        Threads.named("transaction"))
                .orTimeout(20, TimeUnit.SECONDS);
    }

    static CompletableFuture<String> finish(Connection connection, String... statements) {
        return finish(connection, () -> run(connection, statements));
    }

    /** Waits until a statement that ends with the text has been waiting for a lock for so long. */
    static void awaitBlocked(String text, Duration time) {
        await().pollInterval(Duration.ofMillis(10))
                .until(() -> CLUSTER.on("home")
                        .sql("""
                                SELECT count(*) > 0 FROM pg_locks JOIN pg_stat_activity USING (pid)
                                WHERE query LIKE '%' || ? AND waitstart < now() - ? * interval '1 ms'
                                """)
                        .params(text, time.toMillis())
                        .query(Boolean.class)
                        .single());
    }

    static void assertNothingPrepared() {
        assertThat(CLUSTER.everywhere("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()"))
                .isEmpty();
    }
}
