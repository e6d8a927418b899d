package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ringshard.catalog.Leases;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.router.Router;
import dev.ringshard.router.View;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** How routers and a move keep out of each other's way. */
class LeaseRulesTest {

    private static final String STOP_RENEWALS = "BEGIN; LOCK TABLE ringshard.lease IN EXCLUSIVE MODE";

    @Test
    void aRenewalSeesAnAnnouncementThatWasMadeWhileItWasOnItsWay() throws Exception {
        try (Bank bank = new Bank()) {
            Psql home = bank.psql("home");
            Psql first = bank.psql("home").run(STOP_RENEWALS);
            home.run("NOTIFY ringshard").awaitBlocked(1);
            home.run("UPDATE ringshard.cluster SET announcement = 7, revision = revision + 1");
            // This queues behind the renewal, so that no later one can make up for it.
            CompletableFuture<String> second = bank.psql("home").start(STOP_RENEWALS);
            home.awaitBlocked(2);
            first.run("COMMIT");

            assertThat(second.join()).isEqualTo("ok");
            await().atMost(Duration.ofSeconds(5))
                    .until(() -> bank.instance.router.view().cluster().announcement() == 7);
        }
    }

    @Test
    void aLeaseThatRanOutStaysBrokenForTheWorkThatReliedOnIt() throws Exception {
        try (Bank bank = new Bank(Duration.ofSeconds(1))) {
            Router router = bank.instance.router;
            View before = await().until(router::view, View::isLeased);
            Psql blocker = bank.psql("home").run(STOP_RENEWALS);
            await().until(() -> !before.isLeased());
            assertThat(router.beginUnchecked(0)).isNull();

            blocker.run("COMMIT");
            await().until(() -> router.view().isLeased());

            assertThat(before.isLeased()).isFalse();
        }
    }

    @Test
    void aRouterHonoursAnAnnouncementOnlyOnceItsUncheckedWorkOnThoseRangesHasEnded() throws Exception {
        try (Bank bank = new Bank()) {
            Router router = bank.instance.router;
            int moving = KeyFamily.INTEGER.token(bank.moving);
            View reliedOn = router.beginUnchecked(moving);
            assertThat(router.beginUnchecked(KeyFamily.INTEGER.token(bank.staying)))
                    .isNotNull();

            Job job = bank.start();
            bank.awaitWaitingFor(job, "router test");
            assertThat(bank.passed).doesNotContain(Milestone.HONOURED);
            assertThat(router.beginUnchecked(moving)).isNull();

            reliedOn.endUnchecked(moving);
            bank.assertEnds(job, Job.State.DONE);
        }
    }

    @Test
    void aSilentRouterIsNamedAndWaitedOutWithTheGateOpen() throws Exception {
        try (Bank bank = new Bank();
                Session home = bank.cluster.connector.openHome()) {
            new Leases(home).renew(UUID.randomUUID(), "silent@web3", 0, 1, Duration.ofHours(1));

            Job job = bank.start();
            bank.awaitWaitingFor(job, "router silent@web3");
            assertThat(bank.passed).doesNotContain(Milestone.GATE_CLOSED);
            bank.instance.shards.run(
                    bank.moving,
                    () -> bank.instance.jdbc.sql(Bank.deposit(bank.moving)).update());

            home.update("UPDATE ringshard.lease SET expires_at = now() WHERE name = 'silent@web3'");
            bank.assertEnds(job, Job.State.DONE);
            assertThat(bank.balances(bank.moving)).containsExactly("1");
        }
    }
}
