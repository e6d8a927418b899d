package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Login;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.JobDesk;
import dev.ringshard.rebalancer.job.Rebalancer;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.testkit.Database;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DriverSettingsTest {

    @ParameterizedTest
    @ValueSource(
            strings = {
                "prepareThreshold=-1&defaultRowFetchSize=1&autosave=always&stringtype=unspecified&maxResultBuffer=1",
                "preferQueryMode=simple&binaryTransfer=false&readOnly=true&readOnlyMode=always"
            })
    void jobIgnoresStatementPropertiesOfTheApplication(String parameters) throws Exception {
        try (TestCluster cluster = new TestCluster(Counters.SCHEMA, Counters.TABLES)) {
            Database home = cluster.databases.get("home");
            home.execute(Counters.ROWS);
            Instance instance = cluster.startInstance();
            cluster.addShard("s1");
            ShardUrl url = ShardUrl.parse(home.url() + (home.url().contains("?") ? "&" : "?") + parameters, "home");
            Connector connector =
                    new Connector(new Login(url, home.username(), home.password()), Map.of(), new Properties());
            cluster.closing(new Rebalancer(connector, Duration.ofSeconds(10), (_, milestone) -> {
                        if (milestone == Milestone.VERIFIED) {
                            instance.jdbc
                                    .sql("UPDATE counters SET value = value + 1")
                                    .update();
                        }
                    }))
                    .start();

            Job job = cluster.awaitEnd(new JobDesk(connector).start(null, null));

            assertThat(job.error()).isNull();
            assertThat(job.state()).isEqualTo(Job.State.DONE);
            assertThat(cluster.everywhere("SELECT value FROM counters"))
                    .hasSize(Counters.KEYS)
                    .containsOnly("1");
            cluster.assertNoCopies();
        }
    }
}
