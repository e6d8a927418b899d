package dev.ringshard.rebalancer.move;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.rebalancer.plan.Volume;
import dev.ringshard.schema.Table;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The small tables of a source that has many. Dropping and building their indexes, or a commit for each, would take
 * longer than copying their rows. So they keep their indexes, and share transactions.
 */
public record MinorTables(Set<ShardedTable> tables) {
    /** So many tables cost little, however small they are. */
    private static final int FEW = 16;

    private static final long SMALL_BYTES = 1 << 20;
    /** It bounds the locks that a transaction holds, and the work that a crash undoes. */
    private static final int PER_TRANSACTION = 32;

    public static MinorTables among(Map<ShardedTable, Volume> volumes) {
        return new MinorTables(volumes.entrySet().stream()
                .sorted(Comparator.comparingLong(table -> -table.getValue().bytes()))
                .skip(FEW)
                .filter(table -> table.getValue().bytes() < SMALL_BYTES)
                .map(Map.Entry::getKey)
                .collect(Collectors.toUnmodifiableSet()));
    }

    /** Returns all the tables, in the groups that are copied in one transaction each. */
    List<List<Table>> group(List<Table> all) {
        List<List<Table>> groups = new ArrayList<>();
        List<Table> shared = new ArrayList<>();
        for (Table table : all) {
            if (!tables.contains(table.sharded())) {
                groups.add(List.of(table));
                continue;
            }
            if (shared.size() == PER_TRANSACTION) {
                shared = new ArrayList<>();
            }
            if (shared.isEmpty()) {
                groups.add(shared);
            }
            shared.add(table);
        }
        return groups;
    }
}
