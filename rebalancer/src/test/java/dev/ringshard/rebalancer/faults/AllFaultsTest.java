package dev.ringshard.rebalancer.faults;

import dev.ringshard.rebalancer.move.Milestone;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;

/** The full run. docs/faults.md describes its properties. */
@Tag("long")
class AllFaultsTest {

    @AutoClose
    private final Runner runner = new Runner();

    @TestFactory
    Stream<DynamicTest> aFaultLosesNothingAndTheJobEnds() {
        int first = Integer.getInteger("faults.first", 0);
        String kinds = System.getProperty("faults.kinds");
        List<Fault> faults = kinds == null ? List.of(Fault.values()) : parseKinds(kinds);
        int count =
                Integer.getInteger("faults.count", (kinds == null ? 2 : 1) * faults.size() * Milestone.values().length);
        long limit = TimeUnit.SECONDS.toNanos(Long.getLong("faults.seconds", Long.MAX_VALUE));
        long started = System.nanoTime();
        return runner.tests(Schedule.draw(Long.getLong("faults.seed", 1), first + count, faults).stream()
                .skip(first)
                .takeWhile(schedule -> System.nanoTime() - started < limit));
    }

    private static List<Fault> parseKinds(String kinds) {
        return kinds.equals("servers")
                ? Fault.OF_SERVERS
                : Stream.of(kinds.split(",", -1)).map(Fault::valueOf).toList();
    }
}
