package dev.ringshard.routing;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.SqlStates;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import dev.ringshard.router.Pools;
import dev.ringshard.router.Router;
import dev.ringshard.router.View;
import dev.ringshard.standby.Preferences.Seat;
import dev.ringshard.standby.Reading;
import io.micrometer.observation.Observation;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * One statement that has opted in to standbys. It tries them if it is a plain read at READ COMMITTED, and whatever they
 * cannot answer for certain is left to the primary.
 *
 * <p>It counts as unchecked work, so none of its ranges can be handed over before it has its snapshot, unless the lease
 * breaks. A standby's link goes by its pool's name, so nothing else takes it for the shard's.
 */
final class StandbyReads {

    private final RoutingStatement statement;
    private final Router router;
    private final Binding binding;
    private final Links links;
    private final List<Seat> seats = new ArrayList<>();

    StandbyReads(RoutingStatement statement, Links links) {
        this.statement = statement;
        this.router = statement.connection.router;
        this.binding = statement.connection.binding;
        this.links = links;
    }

    /** {@code usual} runs the call as if there were no standbys, and is also how one across shards runs on them. */
    <T> T run(Plan plan, Call call, RoutingStatement.Execution<T> execution, Binding.Work<T> usual)
            throws SQLException {
        if (admits(plan, call.key())) {
            try {
                if (call.key() instanceof Key.Many) {
                    return acrossShards(usual);
                }
                T result = onOneShard(plan, call, execution);
                if (result != null) {
                    return result;
                }
            } catch (SQLException e) {
                recoverFrom(e);
            } finally {
                seats.forEach(seat -> seat.standby().release());
            }
        }
        return usual.run();
    }

    private boolean admits(Plan plan, Key key) throws SQLException {
        for (Link link = links.first(); link != null; link = link.next) {
            if (link.held) {
                return false; // A temporary table there may hide a real one.
            }
        }
        boolean mixed = plan.reach().sharded() != null && plan.reach().unsharded() != null;
        return !router.standbys().isEmpty()
                && plan.onlyReadsTables()
                && (key instanceof Key.Many || (!mixed && (key instanceof Key.Token || !plan.needsKey())))
                && statement.kind.concurrency() == ResultSet.CONCUR_READ_ONLY
                && (binding.autoCommit || (links.isReadOnly() && !links.anyFailed()))
                && !binding.hasSettingOnOneShard()
                && statement.connection.getTransactionIsolation() <= Connection.TRANSACTION_READ_COMMITTED;
    }

    /** Returns null if no standby can answer. */
    private <T> @Nullable T onOneShard(Plan plan, Call call, RoutingStatement.Execution<T> execution)
            throws SQLException {
        if (!(call.key() instanceof Key.Token key) || plan.belongsOnHome()) {
            // These rows never move. Each table keeps to one standby.
            Link link =
                    open(Connector.HOME, Objects.hashCode(plan.reach().unsharded()), reading -> true, router.view());
            return link == null ? null : execute(link, call, execution);
        }
        int token = key.value();
        View view = router.beginUnchecked(token);
        if (view == null) {
            return null;
        }
        try {
            ClusterState cluster = view.cluster();
            Link link = open(cluster.ring().ownerOf(token), token, reading -> reading.has(token, cluster), view);
            T result = link == null ? null : execute(link, call, execution);
            if (result == null || !view.isLeased()) {
                return null;
            }
            router.traffic().count(key);
            return result;
        } finally {
            view.endUnchecked(token);
        }
    }

    private <T> T acrossShards(Binding.Work<T> usual) throws SQLException {
        binding.standbys = this;
        try {
            return usual.run();
        } finally {
            binding.standbys = null;
        }
    }

    /** Returns a server for each shard of a fan-out that follows the view's ring: a standby if one is fit, else the shard. */
    List<String> serversFor(Collection<String> shards, View view) throws SQLException {
        List<String> servers = new ArrayList<>();
        for (String shard : shards) {
            Seat seat =
                    take(shard, ThreadLocalRandom.current().nextInt(), reading -> reading.hasExactly(view.cluster()));
            // Only a transaction's settings can have raised its isolation, so only it must look before it runs.
            boolean usable =
                    seat != null && (binding.autoCommit || !binding.settingsChanged || join(seat, view) != null);
            servers.add(seat != null && usable ? seat.reading().pool() : shard);
        }
        return servers;
    }

    private @Nullable Link open(String shard, int place, Predicate<Reading> fit, View view) throws SQLException {
        Seat seat = take(shard, place, fit);
        return seat == null ? null : join(seat, view);
    }

    /** A transaction never goes back in time: on a shard it keeps to its first standby, and then to the primary. */
    private @Nullable Seat take(String shard, int place, Predicate<Reading> fit) {
        Predicate<Reading> wanted = fit;
        for (Link link = links.first(); link != null; link = link.next) {
            String server = link.shard;
            if (server.equals(shard) && link.used) {
                return null;
            } else if (link.inTransaction()
                    && !server.equals(shard)
                    && Pools.shardOf(server).equals(shard)) {
                wanted = fit.and(reading -> reading.pool().equals(server));
            }
        }
        Seat seat = router.standbys().of(shard).take(place, wanted);
        if (seat != null) {
            seats.add(seat);
        }
        return seat;
    }

    /** Returns null for a transaction with one snapshot throughout, which may be older than what the reading says. */
    private @Nullable Link join(Seat seat, View view) throws SQLException {
        Link link = links.to(seat.reading().pool());
        if (!binding.autoCommit && !link.inTransaction()) {
            binding.transaction.join(link, view);
        }
        if (link.inTransaction()
                && binding.settingsChanged
                && link.connection.getTransactionIsolation() > Connection.TRANSACTION_READ_COMMITTED) {
            binding.transaction.leave(link);
            return null;
        }
        return link;
    }

    private <T> T execute(Link link, Call call, RoutingStatement.Execution<T> execution) throws SQLException {
        Observation observation = link.activity.begin();
        try {
            return execution.run(statement.ready(link, call), call.sql());
        } catch (SQLException e) {
            link.activity.failed(e, observation);
            throw e;
        } finally {
            observation.stop();
        }
    }

    /**
     * Readies the statement to run again on the primaries, or throws. A standby fails for many reasons of its own: it is
     * down, replay has cancelled the read, it lacks a migration, or the table is unlogged. A true error happens again.
     */
    private void recoverFrom(SQLException failure) throws SQLException {

        if (seats.isEmpty() || SqlStates.isCancellation(failure) || failure instanceof StatementRefusedException) {
            throw failure;
        }
        if (SqlStates.isLoss(failure)) {
            seats.forEach(seat -> seat.standby().doubt());
        }
        statement.detach();
        for (Link link = links.first(); link != null; link = link.next) {
            boolean onStandby = !Pools.shardOf(link.shard).equals(link.shard);
            if (onStandby && link.inTransaction() && (link.connection.isClosed() || link.hasFailed())) {
                binding.transaction.leave(link);
            }
        }
        if (links.anyFailed()) {
            throw failure;
        }
        links.releaseIdle();
    }
}
