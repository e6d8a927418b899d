package dev.ringshard.rebalancer.repair;

import dev.ringshard.catalog.ShardedTable;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.rebalancer.repair.Finding.Kind;
import dev.ringshard.schema.BlockUsage;
import dev.ringshard.schema.Sequence;
import dev.ringshard.schema.SequenceBlock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Finds the sequences that can generate a value twice, a value that overflows its column, or no value at all. */
final class SequenceAudit {

    /** The integer columns that are unique without the shard key, so that no single shard can enforce it. */
    private static final String UNIQUE_COLUMNS = Sequence.WITH_COLUMNS + """
            SELECT DISTINCT format('%I.%I', nspname, s.relname), relation::regclass::text, attname::text
            FROM sequence_column JOIN pg_attribute a USING (attnum)
            JOIN pg_class s ON s.oid = sequence JOIN pg_namespace n ON n.oid = s.relnamespace
            JOIN unnest(?::text[], ?::text[]) t(name, key) ON to_regclass(t.name) = relation AND t.key <> attname
            JOIN pg_index ON indrelid = relation AND indisunique AND indnkeyatts = 1 AND indkey[0] = attnum
            WHERE attrelid = relation AND is_verbatim AND atttypid = ANY ('{int2, int4, int8}'::regtype[])
            """;

    private record UniqueColumn(String sequence, String table, String name) {}

    private final List<ShardedTable> tables;
    private final List<SequenceBlock> blocks;
    private final List<Finding> findings = new ArrayList<>();
    private final Map<String, Map<String, Sequence>> sequencesByName = new HashMap<>();

    /** The highest value that a row on any shard has in each block. */
    private final Map<SequenceBlock, Long> highestValues = new HashMap<>();

    SequenceAudit(Session home, List<ShardedTable> tables) {
        this.tables = tables;
        this.blocks = SequenceBlock.readCurrent(home);
    }

    /** Call it for every shard before {@link #checkPositions}, because a stored value was generated before it is read. */
    void readShard(Session shard) {
        for (Sequence sequence : Sequence.readAll(shard, tables)) {
            Map<String, Sequence> others = sequencesByName.computeIfAbsent(sequence.name(), _ -> new LinkedHashMap<>());
            others.entrySet().stream()
                    .filter(other -> other.getValue().min() <= sequence.max()
                            && sequence.min() <= other.getValue().max())
                    .findFirst()
                    .ifPresent(other -> addFinding(
                            shard,
                            sequence,
                            "can give the same values on shards %s and %s".formatted(other.getKey(), shard.shard()),
                            "Start an instance of the application, which keeps each shard to its own block."));
            others.put(shard.shard(), sequence);
        }
        String[] names = tables.stream().map(ShardedTable::sql).toArray(String[]::new);
        shard.list(
                        UNIQUE_COLUMNS,
                        (row, n) -> new UniqueColumn(row.getString(1), row.getString(2), row.getString(3)),
                        names,
                        names,
                        tables.stream().map(ShardedTable::key).toArray(String[]::new))
                .forEach(column -> readHighestValues(shard, column));
    }

    void checkPositions(Session shard) {
        for (BlockUsage usage : BlockUsage.readAll(shard, blocks)) {
            SequenceBlock block = usage.block();
            Sequence sequence =
                    sequencesByName.getOrDefault(block.sequence(), Map.of()).get(shard.shard());
            if (sequence == null || !usage.confined()) {
                continue;
            }
            String location = " on shard " + shard.shard();
            // If it is unused, the application supplies the values itself.
            if (sequence.lastValue() != null && highestValues.getOrDefault(block, Long.MIN_VALUE) > usage.lastValue()) {
                addFinding(
                        shard,
                        sequence,
                        "is behind stored values" + location + ", and will generate them again",
                        "Run there: SELECT setval(%s, %d). A running instance then allocates a new block."
                                .formatted(Sql.literal(sequence.name()), block.last()));
            } else if (block.last() > sequence.columnMax()) {
                addFinding(
                        shard,
                        sequence,
                        "has a block" + location + " whose values overflow a column that it fills",
                        "Start an instance of the application. If that finds no room for a block, make the column bigint.");
            } else if (usage.getUsedFraction() == 1) {
                addFinding(
                        shard,
                        sequence,
                        "has no values left in its block" + location,
                        "Start an instance of the application. If that finds no room for a block, make the sequence and its columns bigint.");
            }
        }
    }

    List<Finding> getFindings() {
        return findings;
    }

    private void readHighestValues(Session shard, UniqueColumn column) {
        List<SequenceBlock> own = blocks.stream()
                .filter(block -> block.sequence().equals(column.sequence()))
                .toList();
        shard.list(
                        """
                        SELECT index - 1, (SELECT max(t.%1$s) FROM %2$s t WHERE t.%1$s BETWEEN block.first AND block.last)::int8
                        FROM unnest(?::int8[], ?::int8[]) WITH ORDINALITY block(first, last, index)
                        """.formatted(Sql.name(column.name()), column.table()),
                        (row, n) -> Map.entry(
                                own.get(row.getInt(1)),
                                Objects.requireNonNullElse(row.getObject(2, Long.class), Long.MIN_VALUE)),
                        own.stream().mapToLong(SequenceBlock::first).toArray(),
                        own.stream().mapToLong(SequenceBlock::last).toArray())
                .forEach(highest -> highestValues.merge(highest.getKey(), highest.getValue(), Math::max));
    }

    private void addFinding(Session shard, Sequence sequence, String problem, String cure) {
        findings.add(new Finding(
                Kind.SEQUENCE,
                shard.shard(),
                sequence.owner(),
                "Sequence " + sequence.name() + " " + problem + ".",
                cure));
    }
}
