package dev.ringshard.cluster;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.catalog.Shard;
import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.commit.Capacity;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.ownership.Identity;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.ownership.PositionStore;
import dev.ringshard.schema.Guards;
import dev.ringshard.schema.ReferenceTables;
import dev.ringshard.schema.Sequences;
import dev.ringshard.schema.Shape;
import dev.ringshard.schema.Table;
import dev.ringshard.schema.UnusedCopies;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes a registered shard ready to own ranges: identity, schema, guards, sequence blocks and reference rows. */
public final class Provisioner {

    private static final Logger log = LoggerFactory.getLogger(Provisioner.class);

    private final Connector connector;
    private final Migrations migrations;

    public Provisioner(Connector connector, Migrations migrations) {
        this.connector = connector;
        this.migrations = migrations;
    }

    /**
     * Provisions every shard that waits for it, and notes in the catalog why one cannot be. Does nothing while another
     * process changes the schema, or if this instance's migrations are not those that home has.
     */
    public void provisionWaiting() {
        provisionWaiting(false);
    }

    /** Like {@link #provisionWaiting()}, but only for shards that already have home's tables. */
    public void provisionThoseWithSchema() {
        provisionWaiting(true);
    }

    private void provisionWaiting(boolean onlyWithSchema) {
        try (Sessions sessions = new Sessions(connector)) {
            Session home = sessions.home();
            if (!SchemaLock.tryTake(home)) {
                return;
            }
            Catalog catalog = new Catalog(home);
            ClusterState cluster = catalog.require();
            List<Shard> waiting = cluster.shards().values().stream()
                    .filter(Shard::awaitsSchema)
                    .toList();
            if (waiting.isEmpty() || migrations.standing(Connector.HOME, "") != Migrations.Standing.CURRENT) {
                return;
            }
            for (Shard shard : waiting) {
                try {
                    Agreement.requireNotAheadOfHome(home, sessions.of(shard));
                    if (!onlyWithSchema
                            || Shape.tableDifferences(home, sessions.of(shard), cluster.tables())
                                    .isEmpty()) {
                        provision(sessions, cluster, shard);
                    }
                } catch (SetupException | ShardException e) {
                    String problem = String.valueOf(e.getMessage());
                    if (!problem.equals(shard.problem())) {
                        log.warn("Shard {} is not ready. {}", shard.name(), problem);
                        catalog.noteProblem(shard.name(), problem);
                    }
                }
            }
        }
    }

    /** The caller holds the {@link SchemaLock}. Every step can be repeated after a crash. */
    void provision(Sessions sessions, ClusterState cluster, Shard shard) {
        Session home = sessions.home();
        Session session = sessions.of(shard);
        Identity identity = new Identity(cluster.id(), shard.name());
        Admission.requireUsable(session);
        Capacity.requireToJoin(cluster, session);
        identity.requireUnclaimedOrSame(session);
        SetupException.throwAll(Admission.problems(home, session, cluster.tables()));
        boolean behind = migrations.standing(shard.name(), shard.url()) == Migrations.Standing.BEHIND;
        if (behind && Identity.of(session).isEmpty()) {
            Admission.requireNoRowsToMigrate(session);
        }

        Identity.FORMAT.install(session);
        identity.claim(session);
        // A shard that was removed may have had this name. The new one holds nothing that could be missing.
        Optional.ofNullable(new PositionStore(home).readPeerPositions().get(shard.name()))
                .ifPresent(new PositionStore(session)::acceptLoss);
        ReferenceCopies references = new ReferenceCopies(sessions, ReferenceTables.on(home));
        references.admit(session);
        migrateAndRemoveSeeds(session, shard, cluster.tables(), behind);
        SetupException.throwAll(Shape.tableDifferences(home, session, cluster.tables()).stream()
                .map(difference ->
                        new SetupException(difference, "Give the shard home's schema, in a migration or by hand."))
                .toList());
        new Guards(session).install(Table.readAll(session, cluster));
        new UnusedCopies(cluster.tables(), ReferenceTables.on(home)).installGuards(session);
        Sequences sequences = new Sequences(home, cluster);
        sequences.confine(home);
        sequences.confine(session);
        Capacity.note(home, session);
        references.join(session);
        log.info("Shard {} is ready", shard.name());
    }

    private void migrateAndRemoveSeeds(Session session, Shard shard, List<ShardedTable> tables, boolean behind) {
        if (behind) {
            session.update("UPDATE ringshard.identity SET seeding = true");
        }
        try {
            if (behind) {
                migrations.run(shard.name(), shard.url());
            }
        } finally {
            // Also after a failure: rows that someone adds before the next try must not pass for seeds.
            session.transaction("", () -> {
                // This process may have lost its lock and slept while another put the shard to use.
                boolean unused = new Ownership(session).lockIfUnused();
                if (session.update("UPDATE ringshard.identity SET seeding = false WHERE seeding") > 0 && unused) {
                    Admission.withRows(session, tables)
                            .forEach(table -> session.execute("TRUNCATE " + table.sql() + " CASCADE"));
                }
            });
        }
    }
}
