package dev.ringshard.rebalancer.repair;

import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.Witness;
import dev.ringshard.ring.Ranges;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Witness} says of the catalog.
 *
 * @param since the ring has every move that was planned before this version
 * @param home home's ranges in that ring
 */
record Summary(long revision, long ringVersion, long since, Ranges home, List<Member> shards, List<Spent> sequences) {

    record Member(String name, String url, double weight, boolean leaving, boolean owns) {}

    /** A range of a sequence's values that blocks have taken. An older release recorded no {@code lowest}, which reads as 0. */
    record Spent(
            String name,
            long lowest,
            long highest,
            @Nullable Long declaredMax) {}

    /** Reads the newest of the witnesses, with any session's help. */
    static Summary ofNewest(Session any, Stream<Witness> witnesses) {
        Witness newest =
                witnesses.max(Comparator.comparingLong(Witness::revision)).orElse(new Witness(0, "{}"));
        List<Member> shards = any.list(
                "SELECT * FROM jsonb_to_recordset(?::jsonb -> 'shards') s(name text, url text, weight float8, leaving bool, owns bool)",
                (row, n) -> new Member(
                        row.getString(1), row.getString(2), row.getDouble(3), row.getBoolean(4), row.getBoolean(5)),
                newest.summary());
        List<Spent> sequences = any.list(
                "SELECT * FROM jsonb_to_recordset(?::jsonb -> 'sequences') s(name text, lowest int8, highest int8, declared_max int8)",
                (row, n) -> new Spent(row.getString(1), row.getLong(2), row.getLong(3), row.getObject(4, Long.class)),
                newest.summary());
        return any.first(
                        "SELECT ring_version, since, coalesce(home, '{}') FROM jsonb_to_record(?::jsonb) s(ring_version int8, since int8, home text)",
                        (row, n) -> new Summary(
                                newest.revision(),
                                row.getLong(1),
                                row.getLong(2),
                                Ranges.parse(row.getString(3)),
                                shards,
                                sequences),
                        newest.summary())
                .orElseThrow();
    }

    Optional<Member> member(String name) {
        return shards.stream().filter(member -> member.name().equals(name)).findFirst();
    }
}
