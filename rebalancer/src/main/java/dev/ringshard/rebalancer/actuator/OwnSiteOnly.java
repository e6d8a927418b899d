package dev.ringshard.rebalancer.actuator;

import dev.ringshard.spring.Responses;
import jakarta.servlet.http.HttpServletRequest;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.cors.CorsUtils;

/**
 * Refuses a change that a page of another origin makes a browser ask for. The actuator takes only JSON, which such a
 * page cannot send by default. But it can once the application has a CORS filter for its own API that covers every
 * path, and a form can ask for a DELETE where hidden methods are on.
 */
final class OwnSiteOnly implements OperationInvokerAdvisor {

    private final @Nullable CorsConfiguration trusted;

    /** {@code trusted} is the actuator's own CORS configuration, whose origins were allowed on purpose. */
    OwnSiteOnly(@Nullable CorsConfiguration trusted) {
        this.trusted = trusted;
    }

    @Override
    public OperationInvoker apply(
            EndpointId endpoint, OperationType type, OperationParameters parameters, OperationInvoker invoker) {
        if (type == OperationType.READ || !KnownFieldsOnly.ENDPOINTS.contains(endpoint)) {
            return invoker;
        }
        return context -> {
            if (RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes current
                    && isForeign(current.getRequest())) {
                return Responses.of(() -> {
                    throw new Responses.Failure(
                            HttpStatus.FORBIDDEN.value(),
                            "The request came from a page of another origin. Behind a proxy, set server.forward-headers-strategy."
                                    + " To trust another origin, list it in management.endpoints.web.cors.allowed-origins.");
                });
            }
            return invoker.invoke(context);
        };
    }

    /** Sec-Fetch-Site is right behind any proxy, but browsers send it only over HTTPS and to loopback. */
    private boolean isForeign(HttpServletRequest request) {
        String site = request.getHeader("Sec-Fetch-Site");
        boolean foreign = site == null ? CorsUtils.isCorsRequest(request) : !site.equals("same-origin");
        return foreign && (trusted == null || trusted.checkOrigin(request.getHeader(HttpHeaders.ORIGIN)) == null);
    }
}
