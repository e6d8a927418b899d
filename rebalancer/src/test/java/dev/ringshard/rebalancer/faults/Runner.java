package dev.ringshard.rebalancer.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.opentest4j.TestAbortedException;

/** Runs schedules on one rig and prints a line for each. After a failure, the next schedule gets a new rig. */
final class Runner implements AutoCloseable {

    private static final int TRIES = 3;

    private Rig rig;

    Stream<DynamicTest> tests(Stream<Schedule> schedules) {
        return schedules.map(schedule -> DynamicTest.dynamicTest(schedule.toString(), () -> run(schedule)));
    }

    Rig rig() throws IOException {
        if (rig == null) {
            rig = new Rig();
            rig.startProcesses();
        }
        return rig;
    }

    private void run(Schedule schedule) throws Exception {
        Findings findings = new Findings();
        long started = System.nanoTime();
        String outcome = "passed";
        try {
            boolean struck = false;
            for (int tries = 0; tries < TRIES && !struck && findings.all().isEmpty(); tries++) {
                struck = new Trial(rig(), schedule, findings).run();
            }
            assertThat(findings.all()).isEmpty();
            assertThat(struck).as("a move stopped at the milestone").isTrue();
        } catch (TestAbortedException e) {
            outcome = "skipped";
            throw e;
        } catch (RuntimeException | AssertionError e) {
            outcome = "FAILED (logs in " + (rig == null ? "no rig" : rig.logs) + ")";
            findings.all().stream().limit(5).forEach(System.out::println);
            close();
            throw e;
        } finally {
            System.out.printf(
                    "%s: %s in %d ms, %s%n",
                    schedule,
                    outcome,
                    Duration.ofNanos(System.nanoTime() - started).toMillis(),
                    findings);
        }
    }

    @Override
    public void close() throws Exception {
        try (Rig closing = rig) {
            rig = null;
        }
    }
}
