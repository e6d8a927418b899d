package dev.ringshard.rebalancer.actuator;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.LaggingStandby;
import dev.ringshard.jdbc.ShardUrl;
import dev.ringshard.rebalancer.repair.Rebuild;
import dev.ringshard.spring.Responses;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/** {@code /actuator/catalog}: rebuilds the catalog from the shards. */
@Endpoint(id = "catalog", defaultAccess = Access.READ_ONLY)
public final class CatalogEndpoint {

    /** A URL may hold commas of its own, between hosts. */
    private static final Pattern BETWEEN_SHARDS = Pattern.compile("[\\s,;]++(?=[\\w-]++\\s*+=)");

    private final Rebuild rebuild;

    CatalogEndpoint(Rebuild rebuild) {
        this.rebuild = rebuild;
    }

    @WriteOperation
    public WebEndpointResponse<Object> rebuild(
            @Nullable String shards,
            @Nullable String dryRun,
            @Nullable String acceptWarnings,
            @Nullable String skipStandbys) {
        return Responses.of(() -> {
            List<Shard> others = parse(shards == null ? "" : shards.strip());
            boolean accepts = Fields.isSet("acceptWarnings", acceptWarnings);
            Set<String> skipped = LaggingStandby.parseNames(skipStandbys);
            return Fields.isSet("dryRun", dryRun) ? rebuild.preview(others) : rebuild.run(others, accepts, skipped);
        });
    }

    private static List<Shard> parse(String text) {
        Map<String, Shard> shards = new LinkedHashMap<>();
        BETWEEN_SHARDS.splitAsStream(text).filter(pair -> !pair.isEmpty()).forEach(pair -> {
            String[] sides = pair.split("=", 2);
            if (sides.length < 2 || sides[0].contains(":")) {
                throw new SetupException(
                        "shards is not a list of names with their URLs.",
                        "Write it as \"s1=jdbc:postgresql://db1/shop s2=jdbc:postgresql://db2/shop\".");
            }
            Shard shard = Shard.wanted(sides[0].strip(), ShardUrl.parseUntrusted(sides[1]), 1);
            if (shard.isHome() || shards.put(shard.name(), shard) != null) {
                throw new SetupException(
                        "shards names " + shard.name() + (shard.isHome() ? "." : " twice."),
                        "Name each shard once, and leave out home, which is spring.datasource.url.");
            }
        });
        return List.copyOf(shards.values());
    }
}
