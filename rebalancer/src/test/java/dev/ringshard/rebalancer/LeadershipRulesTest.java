package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Gate;
import dev.ringshard.ownership.Leadership;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ownership.Term;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** One rebalancer leads at a time, and one that has stopped or frozen harms no one. */
class LeadershipRulesTest {

    @AutoClose
    private final Bank bank = new Bank();

    private final TestCluster cluster = bank.cluster;

    @Test
    void aDeposedLeaderCanChangeNeitherAShardNorTheCatalog() {
        Term old = newTerm();
        long backend = old.with("s1", shard -> shard.number("SELECT pg_backend_pid()"));

        newTerm().change("s1", Ownership::owned);

        Psql s1 = bank.psql("s1");
        await().until(() -> s1.strings("SELECT pid FROM pg_stat_activity WHERE pid = " + backend)
                .isEmpty());
        assertThatThrownBy(() -> old.change("s1", Ownership::owned)).isInstanceOf(ShardException.class);
        // It has a new connection now, which no one has cut.
        assertThatThrownBy(() -> old.change("s1", Ownership::owned)).hasMessageContaining("taken over the lead");
        assertThatThrownBy(() -> old.askCatalog(home -> new Catalog(home).revision()))
                .hasMessageContaining("taken over the lead");
    }

    @Test
    void theEpochCannotRiseUnderALeadersOpenTransaction() {
        Term term = newTerm();
        String raise = "SET lock_timeout = 20; UPDATE ringshard.%s SET epoch = epoch + 1";
        Psql s1 = bank.psql("s1");
        Psql home = bank.psql("home");

        String onShard = term.decide("s1", shard -> s1.outcomeOf(raise.formatted("identity")));
        String onCatalog = term.askCatalog(catalog -> home.outcomeOf(raise.formatted("leader")));

        assertThat(List.of(onShard, onCatalog)).containsOnly("55P03");
    }

    @Test
    void aJobNeedsNoConnectionOfTheApplicationsPools() throws SQLException {
        for (String shard : List.of("home", "s1")) {
            DataSource pool = bank.instance.router.pools().of(shard);
            for (int i = 0; i < pool.unwrap(HikariDataSource.class).getMaximumPoolSize(); i++) {
                cluster.closing(pool.getConnection());
            }
        }

        bank.rebalance();
    }

    @Test
    void everyDecisionIsDurableAndBoundedOnAServerThatIsTunedOtherwise() throws SQLException {
        cluster.databases.values().forEach(database -> database.execute("""
                ALTER DATABASE %s SET synchronous_commit = off;
                CREATE TABLE decisions (state text, durable text, tcp_timeout text);
                CREATE FUNCTION note_decision() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                    INSERT INTO public.decisions VALUES (NEW.state, current_setting('synchronous_commit'), current_setting('tcp_user_timeout'));
                    RETURN NULL;
                END $$;
                CREATE TRIGGER noted AFTER INSERT OR UPDATE OF state ON ringshard.transfer FOR EACH ROW EXECUTE FUNCTION note_decision()
                """.formatted(database.name())));
        bank.psql("home")
                .run(
                        "CREATE TRIGGER noted AFTER UPDATE OF state ON ringshard.move FOR EACH ROW EXECUTE FUNCTION note_decision()");
        Hold gone = bank.holdAt(Milestone.GONE);
        Job job = bank.start();
        try (Connection router = cluster.databases.get("s1").connect()) {
            Gate.open(router, gone.arrival().id().toString());
        }
        gone.release();
        bank.assertEnds(job, Job.State.DONE);

        assertThat(cluster.everywhere("SELECT state FROM decisions"))
                .contains("leaving", "incoming", "gone", "open", "CLEANING_UP");
        assertThat(cluster.everywhere("SELECT state FROM decisions WHERE durable <> 'on'"))
                .isEmpty();
        assertThat(cluster.everywhere("SELECT state FROM decisions WHERE tcp_timeout = '0' AND state <> 'open'"))
                .isEmpty();
    }

    @Test
    void aLeaderThatFreezesBehindTheClosedGateLosesIt() {
        Hold frozen = bank.holdAt(Milestone.LAST_DRAINED);
        Job job = bank.start();
        frozen.arrival();

        assertThat(bank.psql("home").outcomeOf("SET lock_timeout = '10s'; " + Bank.deposit(bank.moving)))
                .isEqualTo("ok");

        frozen.release();
        bank.assertEnds(job, Job.State.DONE);
        assertThat(bank.balances(bank.moving)).containsExactly("1");
    }

    @Test
    void aJobWaitsOutADeadLeadersLeaseAndThenOneRebalancerOfSeveralRunsIt() {
        cluster.startRebalancer();
        Session home = cluster.closing(cluster.connector.openHome());
        long dead = new Leadership(home)
                .claim(UUID.randomUUID(), Duration.ofSeconds(1))
                .orElseThrow();
        String expiry = home.strings("SELECT expires_at FROM ringshard.leader").getFirst();
        Hold captured = bank.holdAt(Milestone.CAPTURED);
        Job job = bank.start();

        captured.arrival();
        assertThat(home.isTrue("SELECT now() > ?::timestamptz", expiry)).isTrue();
        assertThat(new Leadership(home).claim(UUID.randomUUID(), Duration.ofSeconds(1)))
                .isEmpty();
        captured.release();

        bank.assertEnds(job, Job.State.DONE);
        assertThat(home.number("SELECT epoch FROM ringshard.leader")).isEqualTo(dead + 1);
        assertThat(bank.passed).containsOnlyOnce(Milestone.CAPTURED, Milestone.PUBLISHED);
    }

    @Test
    void aSuccessorCarriesTheJobOnAndCopiesNoFinishedTableAgain() {
        bank.psql("home")
                .run(
                        "INSERT INTO notes SELECT id, 1 FROM accounts; INSERT INTO tickets (account_id) SELECT id FROM accounts");
        String versions =
                "SELECT xmin::text FROM accounts UNION SELECT xmin::text FROM notes UNION SELECT xmin::text FROM tickets";
        Hold copied = bank.holdAt(Milestone.TABLE_COPIED);
        Job job = bank.start();
        copied.arrival();
        List<String> firstTable = bank.psql("s1").strings(versions);

        cluster.startRebalancer();
        bank.rebalancer.close();

        bank.assertEnds(job, Job.State.DONE);
        assertThat(firstTable).hasSize(1);
        assertThat(bank.psql("s1").strings(versions)).hasSize(3).containsAll(firstTable);
    }

    private Term newTerm() {
        try (Session home = cluster.connector.openHome()) {
            return cluster.closing(new Term(cluster.connector, cluster.state(), new Leadership(home).seize()));
        }
    }
}
