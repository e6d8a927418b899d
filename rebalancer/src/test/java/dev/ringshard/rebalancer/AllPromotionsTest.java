package dev.ringshard.rebalancer;

import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.testkit.PostgresCluster;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Tag("long")
class AllPromotionsTest {

    @ParameterizedTest
    @EnumSource
    void aPromotionOfEitherEndLosesNothing(Milestone at) throws Exception {
        try (PostgresCluster servers = PostgresCluster.builder().durable(false).start()) {
            Failover.run(Failover.run(servers.server(0), "home", at), "s1", at);
        }
    }
}
