package dev.ringshard.rebalancer.faults;

import dev.ringshard.rebalancer.faults.Transfers.Blow;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The full run. docs/faults.md describes its properties. */
@Tag("long")
class AllTransfersTest {

    @Test
    void transfersBetweenShardsKeepTheTotalUnderKillsAndRebalances() throws Exception {
        long seed = Long.getLong("faults.seed", 1);
        Random random = new Random(seed);
        List<Blow> blows = new ArrayList<>(List.of(Blow.values()));
        try (Transfers transfers = new Transfers(seed)) {
            for (int round = 0; round < Integer.getInteger("transfers.rounds", 40); round++) {
                Collections.shuffle(blows, random);
                System.out.println("Round " + round + ": " + blows.subList(0, 3));
                transfers.round(blows.subList(0, 3));
            }
            transfers.audit();
        }
    }
}
