package dev.ringshard.rebalancer.faults;

import java.util.List;
import java.util.Locale;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The promises that one schedule broke, and a count of the work that it did. */
final class Findings {

    enum Kind {
        LOST,
        DOUBLED,
        STALE,
        /** Rows on a shard that does not own them, or any other remains of a move. */
        LEFTOVER,
        /** An application saw an error that no fault of its own explains. */
        ERROR
    }

    record Finding(Kind kind, String detail) {}

    final AtomicLong reads = new AtomicLong();
    final AtomicLong writes = new AtomicLong();
    final AtomicLong inDoubt = new AtomicLong();
    final AtomicLong excused = new AtomicLong();

    private final List<Finding> found = new CopyOnWriteArrayList<>();

    void add(Kind kind, String detail) {
        found.add(new Finding(kind, detail));
    }

    List<Finding> all() {
        return List.copyOf(found);
    }

    @Override
    public String toString() {
        return "reads=%s writes=%s in-doubt=%s excused=%s ".formatted(reads, writes, inDoubt, excused)
                + Stream.of(Kind.values())
                        .map(kind -> kind.name().toLowerCase(Locale.ROOT) + "="
                                + found.stream()
                                        .filter(each -> each.kind() == kind)
                                        .count())
                        .collect(Collectors.joining(" "));
    }
}
