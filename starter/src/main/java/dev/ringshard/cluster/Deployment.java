package dev.ringshard.cluster;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Move;
import dev.ringshard.catalog.Moves;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.catalog.Trust;
import dev.ringshard.commit.Capacity;
import dev.ringshard.commit.Resolver;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Lanes;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.DuplicateCheck;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.Leadership;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ownership.PositionStore;
import dev.ringshard.ownership.PositionTracker;
import dev.ringshard.ownership.RestoreCheck;
import dev.ringshard.ownership.Term;
import dev.ringshard.ownership.Witness;
import dev.ringshard.ring.Ranges;
import dev.ringshard.schema.Guards;
import dev.ringshard.schema.Mark;
import dev.ringshard.schema.MigrationScreen;
import dev.ringshard.schema.ReferenceTables;
import dev.ringshard.schema.Sequences;
import dev.ringshard.schema.SpreadCheck;
import dev.ringshard.schema.Table;
import dev.ringshard.schema.TableCheck;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.schema.UnusedCopies;
import dev.ringshard.sql.Name;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What an application instance does before it serves: checks the set-up, migrates every shard, and guards its tables. */
public final class Deployment {

    private static final Logger log = LoggerFactory.getLogger(Deployment.class);

    private final Connector connector;
    private final Migrations migrations;
    private final TableSettings settings;
    private final List<Shard> configured;

    /** {@code configured} are the shards that configuration gives a URL, home first. */
    public Deployment(Connector connector, Migrations migrations, TableSettings settings, List<Shard> configured) {
        this.connector = connector;
        this.migrations = migrations;
        this.settings = settings;
        this.configured = List.copyOf(configured);
    }

    /** Throws {@link SetupException} if the instance must not start. Instances that start together take turns. */
    public void run() {
        try (Sessions sessions = new Sessions(connector)) {
            Session home = sessions.home();
            SchemaLock.take(home);
            Optional<ClusterState> cluster = findCluster(home).filter(ClusterState::founded);
            if (cluster.isPresent()) {
                // A migration would wait for ever for the locks of a transaction that the last instance left in doubt.
                try (var _ = new Resolver(connector).startLate()) {
                    update(sessions, cluster.get());
                }
            } else {
                new Founding(connector, migrations, sessions, configured).run(settings);
            }
        } catch (ShardException e) {
            throw new SetupException(
                    String.valueOf(e.getMessage()),
                    "Check that shard's URL, credentials and privileges, and that its server is up.",
                    e);
        }
    }

    /** Returns nothing only for a database that has never been part of a cluster. */
    private static Optional<ClusterState> findCluster(Session home) {
        Optional<Identity> identity = Identity.FORMAT.isWholeOn(home) ? Identity.of(home) : Optional.empty();
        identity.filter(found -> !found.name().equals(Connector.HOME)).ifPresent(found -> {
            throw new SetupException(
                    "spring.datasource.url leads to shard " + found.name() + " of a cluster.",
                    "Give the URL of the cluster's home database.");
        });
        Optional<ClusterState> cluster = new Catalog(home).find();
        if (cluster.isPresent() && identity.isPresent()) {
            new Trust(home).require();
        } else if (cluster.isPresent()
                || identity.isPresent()
                || !Mark.allOn(home).isEmpty()) {
            throw Trust.lost();
        }
        return cluster;
    }

    private void update(Sessions sessions, ClusterState before) {
        Session home = sessions.home();
        Catalog catalog = new Catalog(home);
        DuplicateCheck.requireOriginals(connector, home);
        checkConfiguredShards(sessions, before);
        List<Shard> ready = before.readyShards();
        List<Shard> reachable = verifyAndUpgrade(sessions, before);

        Rollout rollout = Rollout.plan(migrations, sessions, reachable);
        boolean migrating = rollout.changesSchema();
        if (migrating) {
            prepareForChange(sessions, ready);
        }
        migrate(home, before, before.shard(Connector.HOME));
        List<ShardedTable> tables = TableCheck.run(home, settings, before).tables();
        List<Name> references = ReferenceTables.check(home, settings, tables);
        if (!catalog.ring().rangesOf(Connector.HOME).equals(Ranges.ALL)) {
            SetupException.throwAll(SpreadCheck.problems(home, tables, references));
        }
        boolean tablesChanged = !tables.equals(before.tables());
        if (tablesChanged && !migrating) {
            prepareForChange(sessions, ready);
        }
        rollout.afterHome().forEach(shard -> migrate(home, before, shard));
        if (reachable.equals(ready)
                && ReferenceCopies.awaitMigrations(home)
                && migrations.standing(Connector.HOME, "") == Migrations.Standing.CURRENT) {
            ReferenceCopies.allMigrated(home);
        }
        Lanes.each(sessions.of(reachable), new UnusedCopies(tables, references)::installGuards);
        if (tablesChanged) {
            ready.forEach(shard -> checkNewTables(sessions.of(shard), before, tables));
            home.transaction("", () -> {
                ReferenceCopies.holdWrites(home);
                catalog.setTables(tables);
            });
        }
        guard(sessions, catalog.read(), reachable);
        new ReferenceCopies(sessions, references).settle(ready, reachable);
        // A later copy of home finds its original by this URL.
        String homeUrl = connector.homeUrl().toString();
        if (!before.shard(Connector.HOME).url().equals(homeUrl)) {
            catalog.setUrl(Connector.HOME, homeUrl);
        }
        Lanes.each(sessions.of(reachable), Witness.ofCatalog(home)::tell);
        // With a timeout, because a commit waits indefinitely for a synchronous standby that is down.
        new PositionTracker()
                .advance(
                        home,
                        reachable.stream().skip(1).map(Shard::name).toList(),
                        Probe.createExecutor(connector, before));
    }

    /** Returns the ready shards that can be used. Nothing is written to another shard until home has been verified. */
    private List<Shard> verifyAndUpgrade(Sessions sessions, ClusterState cluster) {
        Session home = sessions.home();
        List<Shard> reachable = reachable(sessions, cluster.readyShards());
        Lanes.each(sessions.of(reachable), shard -> new Identity(cluster.id(), shard.shard()).require(shard));
        // To an old catalog, a shard that owns rows may be one that is still joining.
        cluster.shards().values().stream().filter(Shard::awaitsSchema).forEach(sessions::tryOpen);
        Agreement agreement = Agreement.requireCurrentHome(home, Agreement.asking(sessions.all()));
        Identity.FORMAT.install(home);
        Catalog.FORMAT.install(home);

        PositionTracker.Verification verification = PositionTracker.verify(
                home,
                sessions.execute(
                        reachable.stream().skip(1).map(Shard::name).toList(),
                        shard -> new PositionStore(shard).readPeerPositions()),
                sessions);
        // An accepted loss does not bring back the ranges that a job has changed since the backup.
        for (String name : verification.current()) {
            Session shard = sessions.of(cluster.shard(name));
            if (agreement.disputes().containsKey(name) && new PositionStore(shard).hasAcceptedLoss()) {
                RestoreCheck.findRangeMismatch(shard, cluster)
                        .ifPresent(refusal -> verification.refused().put(name, refusal));
            }
        }
        verification.refused().values().forEach(refusal -> {
            log.error("{} Its keys fail until then.", refusal.getMessage());
            sessions.refuse(refusal);
        });
        // A dispute with a shard that is refused already does not stop the start.
        if (!agreement.disputes().isEmpty()) {
            Agreement.require(home, Agreement.asking(sessions.all()));
        }
        List<Shard> usable = reachable.stream()
                .filter(shard -> !verification.refused().containsKey(shard.name()))
                .toList();
        Lanes.each(sessions.of(usable), Identity.FORMAT::install);
        return usable;
    }

    private void migrate(Session home, ClusterState cluster, Shard shard) {
        migrations.run(shard.name(), shard.url(), MigrationScreen.forLaterStart(home, cluster, shard.name(), settings));
    }

    private void guard(Sessions sessions, ClusterState cluster, List<Shard> shards) {
        // A running job has guarded its own shards, and may have dropped a target's primary keys for the bulk load.
        if (new Moves(sessions.home()).underWay().isEmpty()) {
            Lanes.each(sessions.of(shards), shard -> new Guards(shard).install(Table.readAll(shard, cluster)));
        }
        Sequences sequences = new Sequences(sessions.home(), cluster);
        for (Session session : sessions.of(shards)) {
            Capacity.note(sessions.home(), session);
            if (cluster.shards().size() > 1) {
                sequences.confine(session);
            }
        }
    }

    /** A change must reach every shard, and must not meet copies. So it needs them all up, and ends unfinished moves. */
    private void prepareForChange(Sessions sessions, List<Shard> ready) {
        ready.forEach(shard -> sessions.tryOpen(shard).ifPresent(down -> {
            throw new SetupException(
                    "This deployment changes the schema, which needs every shard. " + down.getMessage(),
                    "Bring that shard back, or start the previous version, which serves the other shards' keys.",
                    down);
        }));
        Session home = sessions.home();
        new Moves(home).runningJob().ifPresent(job -> {
            log.info("Undoing the unfinished moves of job {}. It starts them again after this deployment", job);
            long epoch = new Leadership(home).seize();
            try (Term term = new Term(connector, new Catalog(home).read(), epoch)) {
                new Settlement(term, job, Settlement.Observer.NONE).settleAll(Move.State.PLANNED);
            }
        });
    }

    private void checkConfiguredShards(Sessions sessions, ClusterState cluster) {
        // The catalog knows whether an operator has replaced a configured URL.
        List<Shard> shards = configured.stream()
                .map(wanted -> cluster.shards().getOrDefault(wanted.name(), wanted))
                .toList();
        Lanes.each(
                sessions.of(reachable(sessions, shards)),
                shard -> new Identity(cluster.id(), shard.shard()).requireUnclaimedOrSame(shard));
        for (Shard shard : shards) {
            if (!cluster.shards().containsKey(shard.name())) {
                log.warn(
                        "ringshard.shards.{} is not in the catalog, so it is not used. To add it: POST /actuator/shards/{}",
                        shard.name(),
                        shard.name());
            }
        }
        Identity.requireDistinct(sessions.all());
    }

    private static void checkNewTables(Session shard, ClusterState before, List<ShardedTable> tables) {
        Ranges owned = new Ownership(shard).owned();
        tables.stream()
                .filter(table -> !before.tables().contains(table))
                .forEach(table ->
                        new Guards(shard).requireOnlyOwnedRows(new Table(table, before.family(), List.of()), owned));
    }

    private static List<Shard> reachable(Sessions sessions, List<Shard> shards) {
        Set<String> down = new HashSet<>();
        for (ShardException e : sessions.tryOpenAll(shards)) {
            if (!e.isTransient()) {
                throw e;
            }
            log.warn("Cannot reach shard {}, so its keys will fail until it is back. {}", e.shard(), e.getMessage());
            down.add(e.shard());
        }
        return shards.stream().filter(shard -> !down.contains(shard.name())).toList();
    }
}
