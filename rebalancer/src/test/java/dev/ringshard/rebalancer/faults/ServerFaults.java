package dev.ringshard.rebalancer.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.StandbyWaits;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Login;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.rebalancer.Instance;
import dev.ringshard.rebalancer.job.Rebalancer;
import dev.ringshard.rebalancer.repair.Rebuild;
import dev.ringshard.ring.Ranges;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresServer;
import java.sql.Connection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** The faults that copy, restore, fail over or hang one shard's server, each followed by the operator's remedy. */
final class ServerFaults {

    private final Trial trial;
    private final Rig rig;
    private final Findings findings;
    private final String shard;
    private final PostgresServer server;

    ServerFaults(Trial trial, Rig rig, Findings findings, String shard) {
        this.trial = trial;
        this.rig = rig;
        this.findings = findings;
        this.shard = shard;
        this.server = rig.server(shard);
    }

    /** An instance and a rebalancer are configured with a copy of the server. Production may see no error at all. */
    void startProcessesOnCopy() {
        trial.getTraffic().startCounting();
        PostgresServer copy = server.startCopy();
        skipBackupConnection();
        Map<String, Login> logins = new HashMap<>();
        rig.databases.forEach((name, database) -> {
            Database configured = name.equals(shard) ? copy.copyOf(database) : database;
            logins.put(
                    name, new Login(ShardUrl.parse(configured.url(), name), database.username(), database.password()));
        });
        List<Shard> shards = Layout.SHARDS.stream()
                .map(name -> Shard.wanted(name, logins.get(name).url(), 1))
                .toList();
        Connector connector = new Connector(logins.remove(Connector.HOME), logins, new Properties());
        try (Rebalancer rebalancer = new Rebalancer(connector, ApplicationMain.LEASE, (_, _) -> {})) {
            rebalancer.start();
            TableSettings tables = new TableSettings(Ledger.TABLES, List.of());
            assertThatThrownBy(() ->
                            new Instance(connector, Migrations.NONE, tables, shards, ApplicationMain.LEASE).close())
                    .isInstanceOf(SetupException.class)
                    .hasMessageContaining("fork");
            trial.releaseLeader();
            trial.awaitEnd();
        } finally {
            copy.discard();
        }
    }

    /**
     * The server returns to a backup from the milestone, and later to its last state, as if its WAL had been found. So
     * the ledger stays exact: a read from the backup would be stale, and a write to it would be lost.
     */
    void restoreBackupAndRecover() {
        excuseErrors();
        PostgresServer backup = server.takeBackup();
        PostgresServer latest = server.takeBackup();
        skipBackupConnection();
        trial.releaseLeader();
        rig.cluster.awaitRecordedPositions();
        rig.crash(shard);
        latest.restore(server);
        latest.kill();

        server.restore(backup);
        awaitRefusal();

        rig.crash(shard);
        server.restore(latest);
        backup.discard();
        latest.discard();
    }

    /**
     * A listed standby receives nothing after the milestone, and is promoted at the primary's address. Only postings
     * that this server acknowledged after the milestone may be lost, and only once the operator has accepted that.
     */
    void promoteLaggingStandby() {
        excuseErrors();
        PostgresServer standby = server.startStandby();
        String standbyUrl = standby.copyOf(rig.databases.get(shard)).url();
        setStandbys(List.of(ShardUrl.parse(standbyUrl, "the standby")));
        long[] durablePostings = IntStream.range(0, Ledger.ACCOUNTS)
                .mapToLong(rig.ledger::certain)
                .toArray();
        standby.awaitReplayOf(server);
        standby.kill();
        trial.releaseLeader();
        Waits.until(
                "the job to end, or to name the standby",
                () -> trial.hasEnded() || trial.waitingFor().contains(standbyUrl));
        rig.cluster.awaitRecordedPositions();

        rig.crash(shard);
        standby.restart();
        standby.promote();
        standby.kill();
        server.restore(standby);
        standby.discard();
        awaitRefusal();

        trial.getTraffic().runBetweenCalls(() -> allowLoss(durablePostings));
        if (shard.equals(Connector.HOME)) {
            rebuildCatalog(Set.of(shard + "/" + standbyUrl));
        } else {
            rig.session(shard).execute("SELECT ringshard.accept_data_loss()");
        }
        setStandbys(List.of());
    }

    /** While the server is stopped, a statement that needs it must end, and the other shards' keys must be served. */
    void hang() {
        excuseErrors();
        server.freeze();
        try {
            trial.releaseLeader();
            for (Application application : rig.applications) {
                callTeller(application, Teller::countAccounts);
                IntStream.range(0, Ledger.ACCOUNTS)
                        .filter(account -> !trial.isOn(shard, account))
                        .findFirst()
                        .ifPresent(account -> Waits.until(
                                "another shard's key to be served",
                                () -> callTeller(application, teller -> teller.read(account, () -> {}))));
            }
        } finally {
            server.thaw();
        }
    }

    /** Waits until every application serves every shard again, and then runs the product's own audit. */
    void verifyRecovery() {
        Waits.until(
                "every shard to be ready and in use",
                () -> rig.state().shards().values().stream().allMatch(each -> each.ready() && each.problem() == null));
        for (Application application : rig.applications) {
            Waits.until("every shard to be served", () -> callTeller(application, Teller::countAccounts));
        }
        assertThat(new dev.ringshard.rebalancer.repair.Audit(rig.cluster.connector)
                        .run()
                        .findings())
                .isEmpty();
    }

    private void excuseErrors() {
        trial.getTraffic().excuse((_, account) -> account == Teller.ALL_ACCOUNTS || trial.isOn(shard, account));
        trial.getTraffic().startCounting();
    }

    /** The traffic then goes on for a lease, so that it meets the refused server with and without one. */
    private void awaitRefusal() {
        Waits.until(
                shard + " to be refused",
                () -> shard.equals(Connector.HOME)
                        ? rig.home().isTrue("SELECT ringshard.doubt() IS NOT NULL")
                        : rig.state().shard(shard).problem() != null);
        Pause.sleep(ApplicationMain.LEASE);
    }

    /** A posting is durable too if a surviving shard acknowledged it, as the source of a move or as its owner. */
    private void allowLoss(long[] durablePostings) {
        for (String survivor : Layout.SHARDS) {
            if (!survivor.equals(shard)) {
                Ranges authoritative = new Ownership(rig.session(survivor))
                        .owned()
                        .plus(trial.getRingBefore().rangesOf(survivor));
                rig
                        .session(survivor)
                        .list(
                                "SELECT account_id, max(amount) FROM entries GROUP BY 1",
                                (row, _) -> Map.entry(row.getInt(1), row.getLong(2)))
                        .stream()
                        .filter(account -> authoritative.contains(Rig.tokenOf(account.getKey())))
                        .forEach(account -> durablePostings[account.getKey()] =
                                Math.max(durablePostings[account.getKey()], account.getValue()));
            }
        }
        IntStream.range(0, Ledger.ACCOUNTS)
                .filter(account -> trial.isOn(shard, account))
                .forEach(account -> rig.ledger.allowLossAbove(account, durablePostings[account]));
    }

    private void rebuildCatalog(Set<String> skippedStandbys) {
        List<Shard> others = Layout.SHARDS.stream()
                .skip(1)
                .map(name -> Shard.wanted(
                        name, ShardUrl.parse(rig.databases.get(name).url(), name), 1))
                .toList();
        new Rebuild(rig.cluster.connector, ApplicationMain.LEASE).run(others, true, skippedStandbys);
    }

    private void setStandbys(List<ShardUrl> urls) {
        rig.home().transaction("", () -> new Catalog(rig.home()).setStandbys(shard, urls, false));
    }

    /** The testkit takes a backup through a standby, which a job may have seen and would then wait for. */
    private void skipBackupConnection() {
        new StandbyWaits(rig.home()).addSkipped(trial.getJobId(), Set.of(shard + "/connection/walreceiver"));
    }

    /** Errors are excused here, and results are checked as everywhere. */
    private boolean callTeller(Application application, Predicate<Teller> work) {
        try (Teller teller = new Teller(application, Connection.TRANSACTION_NONE, rig.ledger, findings, _ -> true)) {
            return work.test(teller);
        }
    }
}
