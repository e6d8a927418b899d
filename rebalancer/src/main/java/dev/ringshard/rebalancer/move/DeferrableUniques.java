package dev.ringshard.rebalancer.move;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.schema.PerTable;
import java.util.List;
import java.util.Map;

/** A deferrable constraint is checked by a trigger, which did not fire. Only rows of other keys can have clashed. */
final class DeferrableUniques {

    private DeferrableUniques() {}

    /** Throws {@link MoveFailure} if the target has a value twice. */
    static void require(Session target, List<ShardedTable> tables) {
        PerTable<Map.Entry<String, String>> constraints = PerTable.read(
                target,
                """
                SELECT conname, (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)),
                       indnullsnotdistinct, listed
                FROM unnest(?::text[]) listed JOIN pg_constraint ON conrelid = to_regclass(listed) JOIN pg_index ON indexrelid = conindid
                WHERE contype IN ('p', 'u') AND condeferrable
                """,
                (row, n) -> Map.entry(
                        row.getString(1),
                        "SELECT FROM %s WHERE %s OR ROW(%s) IS NOT NULL GROUP BY %3$s HAVING count(*) > 1 LIMIT 1"
                                .formatted(row.getString(4), row.getBoolean(3), row.getString(2))),
                tables);
        for (ShardedTable table : tables) {
            constraints.of(table.sql()).forEach(constraint -> {
                if (target.hasRow(constraint.getValue())) {
                    throw new MoveFailure(
                            "The moving rows of table %s would break unique constraint %s on shard %s. Make the values unique across shards."
                                    .formatted(table.name(), constraint.getKey(), target.shard()));
                }
            });
        }
    }
}
