package dev.ringshard.rebalancer.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.TestMethodOrder;

/** The quick selection: each fault once, except the two slowest. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class FaultsTest {

    @AutoClose
    private static final Runner RUNNER = new Runner();

    @TestFactory
    @Order(1)
    Stream<DynamicTest> aFaultLosesNothingAndTheJobEnds() {
        return RUNNER.tests(Schedule.draw(1, Fault.values().length).stream()
                .filter(schedule -> schedule.fault() != Fault.RESTORE_SERVER && schedule.fault() != Fault.HANG_SERVER));
    }

    @Test
    @Order(2)
    void aRoundOfSchedulesHasEveryFaultAtEveryMilestone() {
        assertThat(Schedule.draw(7, Schedule.PAIRS))
                .extracting(schedule -> List.of(schedule.fault(), schedule.milestone()))
                .doesNotHaveDuplicates();
    }

    /** Last, because it spoils the ledger. */
    @Test
    @Order(3)
    void theAuditNoticesALostPostingADoubledOneAndACopy() throws Exception {
        Rig rig = RUNNER.rig();
        rig.arrange(new Layout(List.of(8, 0, 0)));
        rig.session(Connector.HOME).execute("""
                UPDATE accounts SET balance = balance - 1 WHERE id = 1;
                INSERT INTO entries (account_id, amount) SELECT 2, max(amount) FROM entries WHERE account_id = 2
                """);
        Session other = rig.session("s1");
        other.transaction(
                "SET LOCAL session_replication_role = replica; SET LOCAL ringshard.mover = on",
                () -> other.execute("INSERT INTO accounts VALUES (3, 0, repeat('memo', 750))"));
        Findings findings = new Findings();

        new Audit(rig, findings).run();

        assertThat(findings.all())
                .extracting(Findings.Finding::kind)
                .containsExactlyInAnyOrder(Findings.Kind.LOST, Findings.Kind.DOUBLED, Findings.Kind.LEFTOVER);
    }
}
