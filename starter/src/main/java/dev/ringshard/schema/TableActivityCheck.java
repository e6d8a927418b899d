package dev.ringshard.schema;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.schema.TableSnapshot.Entry;
import dev.ringshard.sql.Name;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Checks what a migration's dynamic SQL or COPY has done, from the transaction's locks and statistics. A lock shows the
 * use of a table that is empty on this shard, and a counter the use of one that was locked already.
 *
 * @param stagedIds the oids of the tables that hold rows from sharded tables. The check adds to it
 */
record TableActivityCheck(TableSnapshot before, TableSnapshot after, LongPredicate existedBefore, Set<Long> stagedIds) {

    private static final String READ_LOCK = "AccessShareLock";
    private static final String WRITE_LOCK = "RowExclusiveLock";

    /** {@code templateFault} is why a statement that was built at run time would be wrong on sharded tables, if it would. */
    void run(Predicate<Name> isReference, @Nullable String templateFault) throws StatementRefusedException {
        Predicate<Entry> isSharded = table -> table.isSharded() || stagedIds.contains(table.id());
        Optional<Entry> shardedRead =
                after.stream().filter(isSharded).filter(this::wasRead).findFirst();
        Optional<Entry> shardedWritten =
                after.stream().filter(isSharded).filter(this::wasWritten).findFirst();
        boolean shardedScanned =
                after.stream().filter(isSharded).anyMatch(table -> hasIncreased(table, Entry::scanCount));
        for (Entry table : after.stream().toList()) {
            boolean created = before.find(table.id()).isEmpty();
            if (table.isSharded() && !shardedScanned && wasWritten(table) && hasIncreased(table, Entry::insertCount)) {
                throw MigrationRefusals.seeds(table.name());
            }
            if (shardedRead.isPresent() && (created || wasWritten(table))) {
                if (templateFault != null) {
                    throw MigrationRefusals.crossesKeys(shardedRead.get().name(), templateFault);
                }
                if (!isSharded.test(table) && existedBefore.test(table.id()) && !created) {
                    throw MigrationRefusals.mixes(shardedRead.get().name(), table.name());
                }
                if (shardedScanned) {
                    stagedIds.add(table.id());
                }
            }
            if (shardedWritten.isPresent()
                    && !isSharded.test(table)
                    && existedBefore.test(table.id())
                    && !isReference.test(table.name())
                    && wasRead(table)) {
                throw MigrationRefusals.mixes(shardedWritten.get().name(), table.name());
            }
        }
    }

    /** UPDATE, DELETE and DDL scan their own table too, which does not count. */
    private boolean wasRead(Entry table) {
        List<String> newLocks = findNewLocks(table);
        return newLocks.contains(READ_LOCK)
                || (table.locks().contains(READ_LOCK)
                        && hasIncreased(table, Entry::scanCount)
                        && newLocks.isEmpty()
                        && !hasIncreased(table, Entry::changeCount));
    }

    private boolean wasWritten(Entry table) {
        return findNewLocks(table).contains(WRITE_LOCK)
                || (table.locks().contains(WRITE_LOCK)
                        && hasIncreased(table, entry -> entry.insertCount() + entry.changeCount()));
    }

    private List<String> findNewLocks(Entry table) {
        List<String> earlier = before.find(table.id()).map(Entry::locks).orElse(List.of());
        return table.locks().stream().filter(lock -> !earlier.contains(lock)).toList();
    }

    private boolean hasIncreased(Entry table, ToLongFunction<Entry> counter) {
        return counter.applyAsLong(table)
                > before.find(table.id()).map(counter::applyAsLong).orElse(0L);
    }
}
