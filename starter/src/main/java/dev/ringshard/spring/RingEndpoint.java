package dev.ringshard.spring;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.ClusterState;
import dev.ringshard.catalog.Leases;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.ring.Range;
import dev.ringshard.ring.Ranges;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/** {@code /actuator/ring}: the published ring, the routers that use it, and where a key lives. */
@Endpoint(id = "ring")
public final class RingEndpoint {

    public record RingView(long version, List<ShardView> shards) {}

    public record ShardView(String name, double weight, double share, String state, List<Range> ranges) {}

    public record RoutersView(long version, List<Leases.Holder> routers) {}

    public record KeyView(String key, int token, String shard) {}

    private final Connector connector;

    RingEndpoint(Connector connector) {
        this.connector = connector;
    }

    /**
     * Answers with the ring, or with one of two other views of it.
     *
     * @param key a key to look up. Not every key can be a segment of a path: not "a/b", nor ".."
     * @param show "routers", for the ring's version and who has it
     */
    @ReadOperation
    public WebEndpointResponse<Object> ring(@Nullable String key, @Nullable String show) {
        if (show != null && (key != null || !show.equals("routers"))) {
            return Responses.of(() -> {
                throw new SetupException("The query is not understood.", "Give either key=... or show=routers.");
            });
        }
        return key != null ? key(key) : Responses.of(show != null ? this::routers : this::whole);
    }

    @ReadOperation
    public WebEndpointResponse<Object> key(@Selector String key) {
        return Responses.of(() -> {
            ClusterState cluster = read();
            int token = cluster.family().token(key);
            return new KeyView(key, token, cluster.ring().ownerOf(token));
        });
    }

    private RingView whole() {
        ClusterState cluster = read();
        return new RingView(
                cluster.ring().version(),
                cluster.shards().values().stream()
                        .map(shard -> {
                            Ranges ranges = cluster.ring().rangesOf(shard.name());
                            return new ShardView(
                                    shard.name(),
                                    shard.weight(),
                                    ranges.share(),
                                    cluster.stateOf(shard),
                                    ranges.list());
                        })
                        .toList());
    }

    private RoutersView routers() {
        try (Session home = connector.openSharedHome()) {
            return new RoutersView(new Catalog(home).require().ring().version(), new Leases(home).holders());
        }
    }

    private ClusterState read() {
        try (Session home = connector.openSharedHome()) {
            return new Catalog(home).require();
        }
    }
}
