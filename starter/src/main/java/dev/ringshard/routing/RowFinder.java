package dev.ringshard.routing;

import dev.ringshard.key.Locator;
import dev.ringshard.ownership.OwnedRanges;
import dev.ringshard.ring.Ranges;
import dev.ringshard.router.Router;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the key of a row from one of its unique columns, by asking the shards in turn. A shard answers only for the
 * ranges that it owns, since a move's copies may be out of date. That there is no such row is certain only if the shards
 * that said so owned the whole ring between them as they did.
 */
final class RowFinder {

    /** Binds the unique column's value as parameter 1. */
    interface Value {
        void bind(PreparedStatement statement) throws SQLException;
    }

    private static final int ROUNDS = 20;

    private final Router router;
    private final Binding binding;

    RowFinder(Router router, Binding binding) {
        this.router = router;
        this.binding = binding;
    }

    /** Returns null if there is no such row. */
    @Nullable
    Object keyOf(Locator locator, Value value) throws SQLException {
        String query = "SELECT (SELECT t.%s FROM %s t WHERE t.%s = CAST(? AS %s) LIMIT 1) AS key, * FROM (%s) owned"
                .formatted(locator.key(), locator.table(), locator.column(), locator.type(), OwnedRanges.QUERY);
        Set<String> shards = new LinkedHashSet<>(binding.shardsInUse());
        for (int round = 0; round < ROUNDS; round++) {
            shards.addAll(router.view().cluster().ring().rangesByShard().keySet());
            Map<String, Ranges> answered = new HashMap<>();
            SQLException unreachable = null;
            for (String shard : shards) {
                Link link;
                try {
                    link = binding.aside(shard);
                } catch (SQLException e) {
                    unreachable = e; // The row may be on another.
                    continue;
                }
                try (PreparedStatement statement = link.connection.prepareStatement(query)) {
                    OwnedRanges.Answer last = router.ownedRanges().last(shard);
                    value.bind(statement);
                    statement.setString(2, last.stamp());
                    ResultSet row = statement.executeQuery();
                    row.next();
                    Object key = row.getObject(1);
                    Ranges owned = router.ownedRanges().read(shard, last, row).ranges();
                    if (key != null
                            && owned.contains(router.view().cluster().family().token(key))) {
                        return key;
                    }
                    answered.put(shard, owned);
                }
            }
            // Comparing with the ring is much quicker than subtracting, and nearly always enough.
            Ranges unanswered = answered.entrySet()
                            .containsAll(router.view()
                                    .cluster()
                                    .ring()
                                    .rangesByShard()
                                    .entrySet())
                    ? Ranges.NONE
                    : answered.values().stream().reduce(Ranges.ALL, Ranges::minus);
            if (unanswered.isEmpty()) {
                return null;
            }
            if (unreachable != null) {
                throw unreachable;
            }
            shards.add(binding.ownerOf(unanswered.list().getFirst().from()));
        }
        throw Refusals.snapshotTooOld(String.join(" or ", shards));
    }
}
