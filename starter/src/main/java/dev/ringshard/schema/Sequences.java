package dev.ringshard.schema;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.SchemaLock;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Gives each shard a block of its own in every sequence, so that values never collide when rows move. MINVALUE and
 * MAXVALUE hold a shard to its block. A method that changes blocks needs the {@link SchemaLock}.
 */
public final class Sequences {

    private enum Mode {
        NORMAL,
        /** An unused sequence may take over its name's block, which an earlier attempt at the migration left unused. */
        MIGRATION,
        /** The position has moved backwards, so the rest of the block may have values that are in use. */
        REPLACE
    }

    /** {@code restarts} means that the sequence's position moves to the start of the block. */
    private record Change(SequenceBlock block, boolean restarts) {}

    private final Session home;
    private final ClusterState cluster;

    public Sequences(Session home, ClusterState cluster) {
        this.home = home;
        this.cluster = cluster;
    }

    /** Keeps the shard's sequences to its blocks. Home must come before any other shard. */
    public void confine(Session shard) {
        Map<String, SequenceBlock> blocks = readCurrentBlocks(shard);
        for (Sequence sequence : readSequences(shard, blocks)) {
            SequenceBlock block = blocks.get(sequence.name());
            if (!isConfined(sequence, block) || needsNewBounds(sequence, Objects.requireNonNull(block))) {
                confine(shard, sequence, Mode.NORMAL, shard::politely);
            }
        }
    }

    /** Confines, inside a migration's transaction, the sequences that have no block yet and that a backfill may use. */
    public void confineNew(Session migration, TableSettings settings) {
        Map<String, SequenceBlock> blocks = readCurrentBlocks(migration);
        for (Sequence sequence : Sequence.readAll(migration, settings.allCandidates(), List.of())) {
            if (!isConfined(sequence, blocks.get(sequence.name()))) {
                confine(migration, sequence, Mode.MIGRATION, Runnable::run);
            }
        }
    }

    /**
     * Confines one sequence while the application runs. It waits up to {@code lockTimeout} for the transactions that have
     * called nextval, and new calls wait as long. {@code rewound} replaces the block however much of it is left.
     */
    public void renew(Session shard, String sequenceName, boolean rewound, Duration lockTimeout) {
        readSequences(shard, readCurrentBlocks(shard)).stream()
                .filter(sequence -> sequence.name().equals(sequenceName))
                .forEach(sequence -> confine(
                        shard,
                        sequence,
                        rewound ? Mode.REPLACE : Mode.NORMAL,
                        work -> shard.transaction("SET LOCAL lock_timeout = " + lockTimeout.toMillis(), work)));
    }

    /** Returns for each sequence the fraction of its possible values that blocks have taken. */
    public Map<String, Double> readAllocatedFractions() {
        Map<String, Double> fractions = new HashMap<>();
        for (Sequence sequence : readSequences(home, readCurrentBlocks(home))) {
            List<SequenceBlock> blocks = SequenceBlock.readAll(home, sequence.name());
            if (!blocks.isEmpty()) {
                fractions.put(
                        sequence.name(),
                        new BlockAllocator(sequence, blocks, blocks.getFirst().declaredMax(), 0, 1)
                                .getAllocatedFraction());
            }
        }
        return fractions;
    }

    static void requireAscending(Sequence sequence) {
        if (sequence.step() < 0) {
            throw new SetupException(
                    "Sequence " + sequence.name() + " counts down, and Ringshard cannot split it between shards.",
                    "Give it a positive increment.");
        }
    }

    private Map<String, SequenceBlock> readCurrentBlocks(Session shard) {
        return SequenceBlock.readCurrent(home, "shard = ?", shard.shard()).stream()
                .collect(Collectors.toMap(SequenceBlock::sequence, block -> block));
    }

    private List<Sequence> readSequences(Session shard, Map<String, SequenceBlock> blocks) {
        return Sequence.readAll(shard, Sequence.quoteNames(cluster.tables()), blocks.keySet());
    }

    private static boolean isConfined(Sequence sequence, @Nullable SequenceBlock block) {
        return block != null && block.hasBounds(sequence.min(), sequence.max()) && sequence.step() > 0;
    }

    private static boolean needsNewBounds(Sequence sequence, SequenceBlock block) {
        return block.last() > sequence.preferredMax()
                || block.getUsedFraction(
                                Objects.requireNonNullElse(sequence.lastValue(), block.first()), sequence.step())
                        >= SequenceBlock.RENEWAL_THRESHOLD;
    }

    /** The catalog records a block before the shard can use it. A crash in between only wastes the block. */
    private void confine(Session shard, Sequence sequence, Mode mode, Consumer<Runnable> inTransaction) {
        requireAscending(sequence);
        if (isHome(shard) && mode != Mode.MIGRATION) {
            adoptBlocksAfterRename(sequence);
        }
        if (planChange(shard, sequence, mode).isEmpty()) {
            return;
        }
        inTransaction.accept(() -> {
            // LOCK does not accept a sequence. This lock excludes nextval, so the position cannot change.
            shard.execute("ALTER SEQUENCE " + sequence.name() + " INCREMENT " + sequence.step());
            planChange(shard, sequence, mode).ifPresent(change -> {
                SequenceBlock block = change.block();
                block.save(home);
                new Catalog(home).changed(); // So that the shards can detect a catalog that lacks this block.
                shard.execute("ALTER SEQUENCE %s MINVALUE %d MAXVALUE %d START %d%s"
                        .formatted(
                                sequence.name(),
                                block.first(),
                                block.last(),
                                block.contains(sequence.start()) ? sequence.start() : block.first(),
                                change.restarts() ? " RESTART " + block.first() : ""));
            });
        });
    }

    private Optional<Change> planChange(Session shard, Sequence sequence, Mode mode) {
        List<SequenceBlock> blocks = SequenceBlock.readAll(home, sequence.name());
        if (blocks.isEmpty() && !isHome(shard)) {
            return Optional.empty(); // Home has no such sequence, so it is no part of the application's schema.
        }
        long position = sequence.readPosition(shard);
        SequenceBlock current = blocks.stream()
                .filter(block -> shard.shard().equals(block.shard()))
                .reduce((lower, higher) -> higher)
                .orElse(null);
        boolean coversBlock = current != null && sequence.min() <= current.first() && current.last() <= sequence.max();
        boolean maxWasRaised = current != null && isHome(shard) && sequence.max() > current.last();
        Long declaredMax = blocks.isEmpty() || maxWasRaised
                ? (sequence.max() < sequence.typeMax() ? Long.valueOf(sequence.max()) : null)
                : blocks.getFirst().declaredMax();
        BlockAllocator allocator = new BlockAllocator(
                sequence, blocks, declaredMax, position, cluster.shards().size());

        if (current == null) {
            refuseBackfill(shard, sequence);
        } else if (coversBlock && mode != Mode.REPLACE) {
            SequenceBlock same =
                    new SequenceBlock(sequence.name(), shard.shard(), current.first(), current.last(), declaredMax);
            if (current.contains(position)) {
                boolean due = current.getUsedFraction(position, sequence.step()) >= SequenceBlock.RENEWAL_THRESHOLD;
                return allocator
                        .fitToColumns(current, shard.shard())
                        .or(() -> due ? allocator.allocate(shard.shard()) : Optional.empty())
                        // Near the ceiling, a new block can be smaller than the rest of the current one.
                        .filter(block -> current.last() > sequence.preferredMax()
                                || block.last() - block.first() > current.last() - position)
                        .or(() -> isConfined(sequence, current) ? Optional.empty() : Optional.of(same))
                        .map(block -> new Change(block, !block.contains(position)));
            }
            if (mode == Mode.MIGRATION && sequence.lastValue() == null) {
                return Optional.of(new Change(same, true));
            }
        }
        // The sequence never restarts inside an existing block, because how much of that was used is unknown.
        SequenceBlock block = allocator
                .allocate(shard.shard())
                .orElseThrow(() -> new SetupException(
                        "Sequence " + sequence.name() + " has no room left for a block on shard " + shard.shard() + ".",
                        "Make it and its columns bigint."));
        return Optional.of(new Change(block, !blocks.isEmpty()));
    }

    /** Blocks are recorded by name. A renamed sequence still has the bounds of home's block under a name that is gone. */
    private void adoptBlocksAfterRename(Sequence sequence) {
        home.strings("""
                        SELECT sequence_name FROM ringshard.sequence_block b
                        WHERE (shard, first_value, last_value) = ('home', ?, ?)
                          AND (sequence_name = ? OR to_regclass(sequence_name) IS NULL)
                        ORDER BY sequence_name <> ?,
                                 (SELECT max(last_value) FROM ringshard.sequence_block WHERE sequence_name = b.sequence_name) DESC
                        LIMIT 1
                        """, sequence.min(), sequence.max(), sequence.name(), sequence.name()).stream()
                .filter(formerName -> !formerName.equals(sequence.name()))
                .forEach(formerName -> home.transaction("", () -> {
                    home.call("""
                            DELETE FROM ringshard.sequence_block WHERE sequence_name = ?;
                            INSERT INTO ringshard.sequence_block
                            SELECT ?, shard, first_value, last_value, declared_max FROM ringshard.sequence_block WHERE sequence_name = ?
                            """, sequence.name(), sequence.name(), formerName);
                    new Catalog(home).changed();
                }));
    }

    /** A schema change outside Flyway that fills a new serial column counts from 1 on every shard. */
    private static void refuseBackfill(Session shard, Sequence sequence) {
        if (!isHome(shard)
                && sequence.lastValue() != null
                && sequence.owner() != null
                && shard.isTrue("SELECT true FROM " + sequence.owner() + " LIMIT 1")) {
            throw new SetupException(
                    "A migration filled table %s from the new sequence %s, which gave the same values on every shard."
                            .formatted(sequence.owner(), sequence.name()),
                    "Drop that column and add it again empty, with its sequence. Fill it after the next start.");
        }
    }

    private static boolean isHome(Session shard) {
        return shard.shard().equals(Connector.HOME);
    }
}
