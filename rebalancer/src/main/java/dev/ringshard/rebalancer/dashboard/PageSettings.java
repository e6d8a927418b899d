package dev.ringshard.rebalancer.dashboard;

import dev.ringshard.rebalancer.placement.Algorithm;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.web.EndpointMapping;
import org.springframework.boot.actuate.endpoint.web.ExposableWebEndpoint;

/** What the page must know before it calls the actuator. It holds nothing about the cluster. */
record PageSettings(Map<String, Endpoint> endpoints, List<String> placements) {

    private static final Set<String> USED = Set.of("ring", "shards", "rebalance", "keys");

    /** {@code path} is relative to the page. */
    record Endpoint(String path, boolean writable) {

        static Endpoint of(String basePath, ExposableWebEndpoint endpoint) {
            return new Endpoint(
                    "." + new EndpointMapping(basePath).createSubPath(endpoint.getRootPath()),
                    endpoint.getOperations().stream().anyMatch(operation -> operation.getType() != OperationType.READ));
        }
    }

    static PageSettings of(String basePath, Collection<ExposableWebEndpoint> exposed) {
        return new PageSettings(
                exposed.stream()
                        .filter(endpoint ->
                                USED.contains(endpoint.getEndpointId().toString()))
                        .collect(Collectors.toMap(
                                endpoint -> endpoint.getEndpointId().toString(),
                                endpoint -> Endpoint.of(basePath, endpoint))),
                Arrays.stream(Algorithm.values()).map(Algorithm::toString).toList());
    }
}
