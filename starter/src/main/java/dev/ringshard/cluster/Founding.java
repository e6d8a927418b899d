package dev.ringshard.cluster;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.Trust;
import dev.ringshard.commit.Capacity;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ownership.PositionTracker;
import dev.ringshard.ownership.Witness;
import dev.ringshard.ring.BalancedPlacement;
import dev.ringshard.ring.Ranges;
import dev.ringshard.ring.Ring;
import dev.ringshard.schema.Guards;
import dev.ringshard.schema.MigrationScreen;
import dev.ringshard.schema.ReferenceTables;
import dev.ringshard.schema.SpreadCheck;
import dev.ringshard.schema.Table;
import dev.ringshard.schema.TableCheck;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.sql.Name;
import java.util.List;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A cluster's first start. Home becomes a cluster of one, and the configured shards join it. If the sharded tables are
 * empty, the ring starts out spread. No router runs before it has finished, so after a crash it simply starts over.
 */
final class Founding {

    private static final Logger log = LoggerFactory.getLogger(Founding.class);

    private final Connector connector;
    private final Migrations migrations;
    private final Sessions sessions;
    private final List<Shard> shards;

    /** {@code shards} are the configured ones, home first. */
    Founding(Connector connector, Migrations migrations, Sessions sessions, List<Shard> shards) {
        this.connector = connector;
        this.migrations = migrations;
        this.sessions = sessions;
        this.shards = shards;
    }

    void run(TableSettings settings) {
        Session home = sessions.home();
        UUID id = Identity.of(home).map(Identity::cluster).orElseGet(UUID::randomUUID);
        checkShards(id);
        shards.forEach(shard -> undoEarlierTry(id, shard));

        migrations.run(Connector.HOME, "", MigrationScreen.forFirstStart(settings));
        TableCheck.Result checked = TableCheck.run(home, settings, null);
        List<Name> references = ReferenceTables.check(home, settings, checked.tables());
        List<Shard> others = shards.subList(1, shards.size());
        others.forEach(
                shard -> SetupException.throwAll(Admission.problems(home, sessions.of(shard), checked.tables())));
        boolean spread =
                !others.isEmpty() && Admission.withRows(home, checked.tables()).isEmpty();
        if (spread) {
            SetupException.throwAll(SpreadCheck.problems(home, checked.tables(), references));
        }

        ClusterState cluster = adoptHome(id, checked);
        new ReferenceCopies(sessions, references).settle(List.of(), List.of());
        Provisioner provisioner = new Provisioner(connector, migrations);
        others.forEach(shard -> provisioner.provision(sessions, cluster, shard));
        Ring ring = spread
                ? new Ring(
                        1,
                        new BalancedPlacement()
                                .place(cluster.ring(), cluster.wantedWeights())
                                .rangesByShard())
                : cluster.ring();
        for (Shard shard : others) {
            Session session = sessions.of(shard);
            session.transaction("", () -> {
                new Ownership(session).assign(ring.rangesOf(shard.name()));
                SchemaLock.requireHeld(home);
            });
        }
        home.transaction("", () -> finish(cluster, ring, spread));
        sessions.all().forEach(Witness.ofCatalog(home)::tell);
        new PositionTracker().advance(home, others.stream().map(Shard::name).toList(), sessions);
        log.info(
                "Founded cluster {} with its ring on {}",
                id,
                ring.rangesByShard().keySet());
        if (!spread && !others.isEmpty()) {
            log.info("The sharded tables hold rows, so home keeps them all until a rebalance spreads them");
        }
    }

    private void checkShards(UUID id) {
        if (shards.stream().allMatch(shard -> shard.weight() == 0)) {
            throw new SetupException("Every shard has weight 0.", "Give at least one a weight above 0.");
        }
        shards.forEach(shard -> Admission.requireUsable(sessions.of(shard)));
        Identity.requireDistinct(sessions.all());
        shards.stream()
                .filter(shard -> !isFromEarlierTry(id, shard))
                .forEach(shard -> new Identity(id, shard.name()).requireUnclaimedOrSame(sessions.of(shard)));
    }

    private boolean isFromEarlierTry(UUID id, Shard shard) {
        return Identity.of(sessions.of(shard))
                .filter(found -> found.cluster().equals(id)
                        && shard.isHome() == found.name().equals(Connector.HOME))
                .isPresent();
    }

    /** The corrected configuration may name the shard otherwise, or list other tables. */
    private void undoEarlierTry(UUID id, Shard shard) {
        if (isFromEarlierTry(id, shard)) {
            Session session = sessions.of(shard);
            session.update("UPDATE ringshard.identity SET name = ?", shard.name());
            new Guards(session).removeAll();
        }
    }

    private ClusterState adoptHome(UUID id, TableCheck.Result checked) {
        Session home = sessions.home();
        Catalog catalog = new Catalog(home);
        Identity.FORMAT.install(home);
        Catalog.FORMAT.install(home);
        home.transaction("", () -> {
            new Identity(id, Connector.HOME).claim(home);
            new Ownership(home).assign(Ranges.ALL);
            catalog.begin(id, checked.family());
            new Trust(home).grant();
            catalog.setTables(checked.tables());
            shards.forEach(catalog::register);
            catalog.markReady(Connector.HOME);
        });
        Capacity.note(home, home);
        ClusterState cluster = catalog.read();
        new Guards(home).install(Table.readAll(home, cluster));
        return cluster;
    }

    private void finish(ClusterState cluster, Ring ring, boolean spread) {
        Session home = sessions.home();
        if (spread) {
            cluster.tables().forEach(table -> home.execute("LOCK TABLE " + table.sql() + " IN SHARE MODE"));
            if (!Admission.withRows(home, cluster.tables()).isEmpty()) {
                throw new SetupException(
                        "Something wrote to the sharded tables during the cluster's first start.",
                        "Start again: home will keep those rows until a rebalance.");
            }
        }
        new Ownership(home).assign(ring.rangesOf(Connector.HOME));
        Catalog catalog = new Catalog(home);
        catalog.publish(ring);
        catalog.markFounded();
    }
}
