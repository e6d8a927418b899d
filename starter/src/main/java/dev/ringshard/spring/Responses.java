package dev.ringshard.spring;

import dev.ringshard.SetupException;
import dev.ringshard.ShardKeyException;
import dev.ringshard.jdbc.ShardException;
import java.util.Map;
import java.util.function.Supplier;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/** Gives every endpoint's failures one form: a status, and a body whose {@code error} names the cause. */
public final class Responses {

    private Responses() {}

    public static WebEndpointResponse<Object> of(Supplier<Object> answer) {
        try {
            return new WebEndpointResponse<>(answer.get());
        } catch (Failure e) {
            return error(e.status, e);
        } catch (SetupException | ShardKeyException e) {
            return error(WebEndpointResponse.STATUS_BAD_REQUEST, e);
        } catch (ShardException e) {
            return error(WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE, e);
        }
    }

    private static WebEndpointResponse<Object> error(int status, RuntimeException cause) {
        return new WebEndpointResponse<>(Map.of("error", String.valueOf(cause.getMessage())), status);
    }

    /** A request that fails with a status of its own. */
    public static final class Failure extends RuntimeException {

        private static final long serialVersionUID = 1;

        private final int status;

        public Failure(int status, String message) {
            super(message);
            this.status = status;
        }
    }
}
