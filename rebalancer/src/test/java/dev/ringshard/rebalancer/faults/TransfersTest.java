package dev.ringshard.rebalancer.faults;

import dev.ringshard.rebalancer.faults.Transfers.Blow;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The quick selection: one job, and every kind of kill during it. */
class TransfersTest {

    @Test
    void transfersBetweenShardsKeepTheTotalUnderKillsAndARebalance() throws Exception {
        try (Transfers transfers = new Transfers(1)) {
            transfers.round(List.of(Blow.CRASH_SHARD, Blow.KILL_REBALANCER, Blow.KILL_APPLICATION, Blow.CRASH_HOME));
            transfers.audit();
        }
    }
}
