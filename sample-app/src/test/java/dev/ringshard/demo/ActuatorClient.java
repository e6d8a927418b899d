package dev.ringshard.demo;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.web.client.RestClient;

/** Ringshard's endpoints, as an operator's script would call them. */
record ActuatorClient(RestClient http) {

    record Range(int from, int to) {}

    record Shard(String name, double share, List<Range> ranges) {}

    record Ring(List<Shard> shards) {

        String ownerOf(int token) {
            for (Shard shard : shards) {
                for (Range range : shard.ranges()) {
                    if (range.from() <= token && token <= range.to()) {
                        return shard.name();
                    }
                }
            }
            throw new IllegalStateException("No shard owns token " + token);
        }
    }

    record Job(
            String id,
            String state,
            double percent,
            long rowsCopied,
            double longestPauseMillis,
            @Nullable String waitingFor,
            @Nullable String error) {

        boolean hasEnded() {
            return Set.of("DONE", "CANCELLED", "FAILED").contains(state);
        }
    }

    Ring ring() {
        return http.get().uri("/actuator/ring").retrieve().body(Ring.class);
    }

    void addShard(String name, String url) {
        http.post()
                .uri("/actuator/shards/{name}", name)
                .body(Map.of("url", url))
                .retrieve()
                .toBodilessEntity();
    }

    Job rebalance() {
        return http.post().uri("/actuator/rebalance").body(Map.of()).retrieve().body(Job.class);
    }

    Job job(String id) {
        return http.get().uri("/actuator/rebalance/{id}", id).retrieve().body(Job.class);
    }
}
