package dev.ringshard.rebalancer.actuator;

import dev.ringshard.SetupException;
import dev.ringshard.rebalancer.job.ShardDesk;
import dev.ringshard.spring.Responses;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/** {@code /actuator/shards}: lists, registers, reweighs and removes shards. */
@Endpoint(id = "shards", defaultAccess = Access.READ_ONLY)
public final class ShardsEndpoint {

    private final ShardDesk desk;

    ShardsEndpoint(ShardDesk desk) {
        this.desk = desk;
    }

    @ReadOperation
    public WebEndpointResponse<Object> list() {
        return Responses.of(desk::list);
    }

    @WriteOperation
    public WebEndpointResponse<Object> put(
            @Selector String name, @Nullable String url, @Nullable String weight, @Nullable String standbys) {
        return Responses.of(() -> {
            if (url == null && weight == null && standbys == null) {
                throw new SetupException(
                        "The request has neither a url nor a weight nor standbys.",
                        "Send JSON such as {\"url\": \"jdbc:postgresql://db3/shop\", \"weight\": 1}.");
            }
            return desk.put(name, url, Fields.number("weight", weight), standbys);
        });
    }

    @DeleteOperation
    public WebEndpointResponse<Object> remove(@Selector String name) {
        return Responses.of(() -> desk.remove(name)
                .orElseThrow(
                        () -> new Responses.Failure(WebEndpointResponse.STATUS_NOT_FOUND, "No shard has that name.")));
    }
}
