package dev.ringshard.rebalancer.actuator;

import dev.ringshard.SetupException;
import dev.ringshard.rebalancer.job.KeyDesk;
import dev.ringshard.spring.Responses;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.SecurityContext;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/**
 * {@code /actuator/keys}: lists the hottest, the largest and the pinned keys, and pins and releases them. A key comes in
 * a request's body, since paths end up in access logs.
 */
@Endpoint(id = "keys", defaultAccess = Access.READ_ONLY)
public final class KeysEndpoint {

    private static final int FORBIDDEN = 403;

    public record Lists(List<KeyDesk.HotKey> hottest, KeyDesk.Largest largest, List<KeyDesk.PinnedKey> pinned) {}

    private final KeyDesk desk;
    private final KeyAccess access;

    KeysEndpoint(KeyDesk desk, KeyAccess access) {
        this.desk = desk;
        this.access = access;
    }

    @ReadOperation
    public WebEndpointResponse<Object> all(SecurityContext caller) {
        return show(caller, () -> new Lists(desk.hottest(), desk.largest(), desk.pinned()));
    }

    @ReadOperation
    public WebEndpointResponse<Object> one(SecurityContext caller, @Selector String list) {
        return show(caller, () -> switch (list) {
            case "hottest" -> desk.hottest();
            case "largest" -> desk.largest();
            case "pinned" -> desk.pinned();
            default ->
                throw new Responses.Failure(
                        WebEndpointResponse.STATUS_NOT_FOUND, "The lists are hottest, largest and pinned.");
        });
    }

    @WriteOperation
    public WebEndpointResponse<Object> change(
            @Nullable String key,
            @Nullable String shard,
            @Nullable String release,
            @Nullable String maxMegabytesPerSecond) {
        return RebalanceEndpoint.respond(() -> {
            boolean releases = Fields.isSet("release", release);
            if (key == null || releases == (shard != null)) {
                throw new SetupException(
                        "The request needs a key, and either a shard or release.",
                        "Send JSON such as {\"key\": 42, \"shard\": \"s2\"} or {\"key\": 42, \"release\": true}.");
            }
            if (shard != null) {
                return desk.pin(key, shard, Fields.number("maxMegabytesPerSecond", maxMegabytesPerSecond));
            }
            if (!desk.release(key)) {
                throw new Responses.Failure(WebEndpointResponse.STATUS_NOT_FOUND, "That key is not pinned.");
            }
            return Map.of("released", true);
        });
    }

    private WebEndpointResponse<Object> show(SecurityContext caller, Supplier<Object> keys) {
        return Responses.of(() -> {
            if (!access.allows(caller)) {
                throw new Responses.Failure(
                        FORBIDDEN,
                        "Keys are user data, and are shown only to an authenticated user. Log in, or see management.endpoint.keys.show-values and .roles.");
            }
            return keys.get();
        });
    }
}
