package dev.ringshard.router;

import com.zaxxer.hikari.HikariConfig;
import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.cluster.Provisioner;
import dev.ringshard.commit.Coordinator;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.ownership.OwnedRanges;
import dev.ringshard.standby.StandbyOptions;
import dev.ringshard.standby.Standbys;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An application instance's part in the cluster, from the end of its deployment until it stops. */
public final class Router implements AutoCloseable {

    private static final Logger log = LoggerFactory.getLogger(Router.class);
    private static final Duration UPKEEP_INTERVAL = Duration.ofSeconds(3);
    private static final Duration POSITION_REFRESH_INTERVAL = Duration.ofSeconds(1);

    private final Provisioner provisioner;
    private final Pools pools;
    private final Standbys standbys;
    private final Plans plans;
    private final LeaseKeeper lease;
    private final Coordinator coordinator;
    private final InDoubtWaitCanceller inDoubtWaitCanceller;
    private final int defaultIsolation;
    private final DriverSettings driverSettings;
    private final OwnedRanges ownedRanges = new OwnedRanges();
    private final TrafficSampler traffic = new TrafficSampler();
    private final Activity activity = new Activity();
    private final ScheduledExecutorService upkeep =
            Executors.newScheduledThreadPool(1, Threads.named("ringshard-upkeep")::createThread);

    /** {@code name} says to operators which process this is. */
    public Router(
            String name,
            Connector connector,
            Migrations migrations,
            HikariConfig poolSettings,
            Duration leaseDuration,
            StandbyOptions standbyOptions) {
        ClusterState cluster;
        ConnectionVerifier verifier;
        try (Session home = connector.openHome()) {
            cluster = new Catalog(home).require();
            verifier = new ConnectionVerifier(connector, home, cluster);
        }
        provisioner = new Provisioner(connector, migrations);
        plans = new Plans(connector, cluster.family(), cluster.tables());
        pools = new Pools(connector, poolSettings, verifier);
        inDoubtWaitCanceller = new InDoubtWaitCanceller(pools);
        standbys = new Standbys(connector, pools, standbyOptions);
        lease = new LeaseKeeper(
                name, connector, leaseDuration, cluster, this::follow, () -> pools().reverify(Connector.HOME));
        coordinator = new Coordinator(
                connector,
                () -> view().cluster(),
                new DecisionConnections(connector, pools),
                (shard, error) -> activity.of(shard).failed(error));
        try {
            activity.follow(cluster);
            pools.follow(cluster);
            standbys.follow(cluster);
            lease.start();
            coordinator.start();
            inDoubtWaitCanceller.start();
            try (Connection home = pools.of(Connector.HOME).getConnection()) {
                defaultIsolation = home.getTransactionIsolation();
                driverSettings = DriverSettings.readFrom(home);
            }
        } catch (SQLException | RuntimeException e) {
            close();
            throw new SetupException(
                    "The router cannot start: " + e.getMessage(),
                    "Check spring.datasource.* and spring.datasource.hikari.*.",
                    e);
        }
        Future<?> unused = upkeep.scheduleWithFixedDelay(
                () -> keepUp(view().cluster()), 0, UPKEEP_INTERVAL.toMillis(), TimeUnit.MILLISECONDS);
        unused = upkeep.scheduleWithFixedDelay(
                verifier::refreshPositions,
                POSITION_REFRESH_INTERVAL.toMillis(),
                POSITION_REFRESH_INTERVAL.toMillis(),
                TimeUnit.MILLISECONDS);
        unused = upkeep.scheduleWithFixedDelay(
                new TrafficReporter(connector, cluster.family(), traffic),
                leaseDuration.toMillis(),
                leaseDuration.toMillis(),
                TimeUnit.MILLISECONDS);
    }

    public View view() {
        return lease.view();
    }

    /**
     * Registers work that goes straight to its shard, and returns the view that it relies on. Returns null if the work
     * must take the checked path instead.
     */
    public @Nullable View beginUnchecked(int token) {
        return View.beginUnchecked(lease::view, token);
    }

    /** Like {@link #beginUnchecked}, for work on many keys. Returns null if the shards must be asked what they own. */
    public @Nullable View beginFanOut() {
        return View.beginFanOut(lease::view);
    }

    public OwnedRanges ownedRanges() {
        return ownedRanges;
    }

    public TrafficSampler traffic() {
        return traffic;
    }

    public Activity activity() {
        return activity;
    }

    /** Returns how long ago the lease was last renewed. */
    public Duration leaseAge() {
        return lease.age();
    }

    public Pools pools() {
        return pools;
    }

    public Standbys standbys() {
        return standbys;
    }

    public Plans plans() {
        return plans;
    }

    public Coordinator coordinator() {
        return coordinator;
    }

    public InDoubtWaitCanceller getInDoubtWaitCanceller() {
        return inDoubtWaitCanceller;
    }

    public DriverSettings getDriverSettings() {
        return driverSettings;
    }

    public int defaultIsolation() {
        return defaultIsolation;
    }

    /** Runs short work on the shard's shared connection, for when the caller's own is busy with a transaction. */
    public <T> T aside(String shard, Session.Work<T> work) throws SQLException {
        return pools.runOnSharedConnection(shard, work);
    }

    private void follow(ClusterState cluster) {
        activity.follow(cluster);
        pools.follow(cluster);
        standbys.follow(cluster);
        plans.follow(cluster.tables());
        upkeep.execute(() -> keepUp(cluster)); // A deployment may have listed a reference table.
    }

    private void keepUp(ClusterState cluster) {
        try {
            plans.refresh();
            if (cluster.shards().values().stream().anyMatch(Shard::awaitsSchema)) {
                provisioner.provisionWaiting();
            }
        } catch (RuntimeException e) {
            log.warn("Cannot prepare new shards now. {}", e.getMessage());
        }
    }

    @Override
    public void close() {
        lease.close();
        coordinator.close();
        inDoubtWaitCanceller.close();
        upkeep.shutdownNow();
        plans.close();
        standbys.close();
        pools.close();
    }
}
