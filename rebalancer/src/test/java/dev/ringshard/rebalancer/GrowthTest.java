package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.ringshard.rebalancer.job.Job;
import java.sql.Connection;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GrowthTest {

    @ParameterizedTest
    @ValueSource(
            ints = {
                Connection.TRANSACTION_NONE,
                Connection.TRANSACTION_READ_COMMITTED,
                Connection.TRANSACTION_REPEATABLE_READ
            })
    void oneDatabaseGrowsToThreeAndThenFourWhileTwoInstancesWrite(int isolation) throws Exception {
        try (TestCluster cluster = new TestCluster(Counters.SCHEMA, Counters.TABLES)) {
            cluster.databases.get("home").execute(Counters.ROWS);
            Counters traffic =
                    cluster.closing(new Counters(isolation, cluster.startInstance(), cluster.startInstance()));
            cluster.startRebalancer();

            cluster.addShard("s1");
            cluster.addShard("s2");
            Job first = cluster.rebalance();
            traffic.awaitMoreWrites();
            cluster.addShard("s3");
            Job second = cluster.rebalance();

            assertThat(List.of(first, second)).allSatisfy(job -> {
                assertThat(job.error()).isNull();
                assertThat(job.state()).isEqualTo(Job.State.DONE);
                assertThat(job.percent()).isEqualTo(100);
                assertThat(job.rowsCopied()).isPositive();
            });
            assertThat(cluster.state().ring().version()).isEqualTo(1 + 2 + 3);
            assertThat(cluster.state().ring().rangesByShard().values())
                    .hasSize(4)
                    .allSatisfy(ranges -> assertThat(ranges.share()).isCloseTo(0.25, within(1e-6)));
            traffic.verify(cluster);
        }
    }
}
