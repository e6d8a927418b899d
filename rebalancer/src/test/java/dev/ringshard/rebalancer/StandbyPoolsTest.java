package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import com.zaxxer.hikari.metrics.micrometer.MicrometerMetricsTrackerFactory;
import dev.ringshard.ownership.Identity;
import dev.ringshard.router.Pools;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.sql.SQLException;
import java.util.Map;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class StandbyPoolsTest {

    private static final String FIRST_TAG = "ringshard-home.standby-1";

    @Test
    void aClosedPoolPassesOnItsTagAndNeverItsName() throws Exception {
        try (TestCluster cluster =
                new TestCluster("CREATE TABLE notes (id bigint PRIMARY KEY)", Map.of("notes", "id"))) {
            Pools pools = cluster.startInstance().router.pools();
            MeterRegistry meters = new SimpleMeterRegistry();
            pools.reportTo(new MicrometerMetricsTrackerFactory(meters));
            Identity home = new Identity(cluster.state().id(), "home");
            Supplier<String> open = () -> pools.open(home, cluster.connector.dataSource("home", ""), session -> {});

            String first = open.get();
            try (var _ = pools.of(first).getConnection()) {
                assertThat(pools.of(first).getPoolName()).isEqualTo(FIRST_TAG);
                pools.close(first, true);
                assertThat(pools.of(open.get()).getPoolName()).isEqualTo("ringshard-home.standby-2");
            }
            String heir = await().until(open::get, name -> keepIfHeir(pools, name));

            assertThatThrownBy(() -> pools.of(first)).isInstanceOf(SQLException.class);
            try (var _ = pools.of(heir).getConnection()) {
                assertThat(meters.get("hikaricp.connections.active")
                                .tag("pool", FIRST_TAG)
                                .gauge()
                                .value())
                        .isOne();
            }
        }
    }

    private static boolean keepIfHeir(Pools pools, String name) {
        boolean heir = assertDoesNotThrow(() -> pools.of(name)).getPoolName().equals(FIRST_TAG);
        if (!heir) {
            pools.close(name, false);
        }
        return heir;
    }
}
