package dev.ringshard.rebalancer.actuator;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.core.Ordered;
import org.springframework.http.MediaType;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.ModelAndView;

/**
 * Answers a body that never reaches an operation because it cannot be parsed. Spring MVC's own answer names no cause,
 * and it logs the part that it could not parse, which may be a password.
 */
final class UnreadableBodies implements HandlerExceptionResolver, Ordered {

    /** All endpoints share one handler method, and only its description says which one it serves. */
    static final Pattern OURS = Pattern.compile(KnownFieldsOnly.ENDPOINTS.stream()
            .map(EndpointId::toString)
            .collect(Collectors.joining("|", "Actuator web endpoint '(", ")(-\\w+)?'")));

    private static final String ANSWER = """
            {"error":"The body is not a JSON object of numbers, strings and booleans, each field once. Correct it."}""";

    @Override
    public @Nullable ModelAndView resolveException(
            HttpServletRequest request, HttpServletResponse response, @Nullable Object handler, Exception failure) {
        if (!(failure instanceof HttpMessageNotReadableException
                && handler instanceof HandlerMethod method
                && OURS.matcher(method.toString()).matches())) {
            return null;
        }
        response.setStatus(HttpServletResponse.SC_BAD_REQUEST);
        response.setContentType(MediaType.APPLICATION_JSON_VALUE);
        try {
            response.getWriter().write(ANSWER);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new ModelAndView();
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE + 1;
    }
}
