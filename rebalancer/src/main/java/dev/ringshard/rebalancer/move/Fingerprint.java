package dev.ringshard.rebalancer.move;

import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import dev.ringshard.ownership.Ownership;
import dev.ringshard.schema.Table;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The state of a shard's sharded tables, apart from their rows. A move is safe only while it stays the same. */
record Fingerprint(Set<String> lines) {

    private static final String QUERY = Sql.resource(Fingerprint.class, "fingerprint.sql");
    private static final int DIGEST_LENGTH = 32;

    static Fingerprint of(Session shard, List<Table> tables) {
        return parse(String.join("\n", shard.strings(QUERY, (Object)
                tables.stream().map(Table::sql).toArray(String[]::new))));
    }

    /** Returns the source's fingerprint at the move's capture, and throws {@link MoveFailure} if it has changed since. */
    static Fingerprint requireAsCaptured(Run run, Session source) {
        Fingerprint captured = parse(new Ownership(source).fingerprintAtCapture(run.move()));
        captured.requireUnchanged(source, run.tables());
        return captured;
    }

    private static Fingerprint parse(String text) {
        return new Fingerprint(text.lines().collect(Collectors.toCollection(TreeSet::new)));
    }

    /** Throws {@link MoveFailure} if the shard's tables have changed since this was taken. */
    void requireUnchanged(Session shard, List<Table> tables) {
        Set<String> now = of(shard, tables).lines;
        if (!now.equals(lines)) {
            String changed = Stream.concat(now.stream(), lines.stream())
                    .filter(line -> !now.contains(line) || !lines.contains(line))
                    .map(line -> line.substring(Math.min(DIGEST_LENGTH, line.length())))
                    .distinct()
                    .collect(Collectors.joining(", "));
            throw new MoveFailure(
                    "The schema of %s changed on shard %s during the move, or its storage or guard did. Make the shards alike, and start another job."
                            .formatted(changed, shard.shard()));
        }
    }

    String text() {
        return String.join("\n", lines);
    }
}
