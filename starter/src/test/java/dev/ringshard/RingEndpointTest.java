package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.ring.Ranges;
import dev.ringshard.spring.RingEndpoint;
import dev.ringshard.spring.RingEndpoint.KeyView;
import dev.ringshard.spring.RingEndpoint.RingView;
import dev.ringshard.spring.RingEndpoint.ShardView;
import java.util.List;
import org.junit.jupiter.api.Test;

class RingEndpointTest {

    @Test
    void showsTheWeightedRingAndWhereAKeyLives() {
        try (App app = Cluster.of(3)
                .app()
                .shop()
                .property("ringshard.shards.s2.weight", 2)
                .property("management.endpoints.web.exposure.include", "ring")
                .start()) {
            RingEndpoint endpoint = app.bean(RingEndpoint.class);
            List<ShardView> shards = ((RingView) endpoint.ring(null, null).getBody()).shards();
            assertThat(shards)
                    .extracting(shard -> shard.name() + " " + shard.weight() + " " + shard.share())
                    .containsExactly("home 1.0 0.25", "s1 1.0 0.25", "s2 2.0 0.5");
            assertThat(new Ranges(shards.stream()
                            .flatMap(shard -> shard.ranges().stream())
                            .toList()))
                    .isEqualTo(Ranges.ALL);

            assertThat(endpoint.key("42").getBody())
                    .isEqualTo(new KeyView("42", 1509752520, app.shards().shardOf(42)));
            assertThat(endpoint.key("apple").getStatus()).isEqualTo(400);
            assertThat(endpoint.key("apple").getBody().toString()).contains("does not convert");
        }
    }
}
