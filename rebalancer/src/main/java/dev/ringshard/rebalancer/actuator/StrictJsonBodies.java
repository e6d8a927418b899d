package dev.ringshard.rebalancer.actuator;

import java.io.IOException;
import java.lang.reflect.Type;
import java.util.Map;
import org.springframework.core.MethodParameter;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpInputMessage;
import org.springframework.http.converter.HttpMessageConverter;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.mvc.method.annotation.RequestBodyAdviceAdapter;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.json.JsonMapper;

/**
 * Refuses a body that is not exactly one JSON object with distinct fields. The actuator would take {@code null} for no
 * options and keep only the last of two equal fields, and so could start a job that was meant as a dry run.
 */
@ControllerAdvice
@Order(Ordered.HIGHEST_PRECEDENCE)
final class StrictJsonBodies extends RequestBodyAdviceAdapter {

    private static final ObjectReader READER = JsonMapper.shared()
            .reader()
            .with(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .with(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

    /** Returns the description of the current request's handler, which names the actuator's endpoint. */
    static String describeHandler() {
        RequestAttributes request = RequestContextHolder.getRequestAttributes();
        return request == null
                ? ""
                : String.valueOf(request.getAttribute(
                        HandlerMapping.BEST_MATCHING_HANDLER_ATTRIBUTE, RequestAttributes.SCOPE_REQUEST));
    }

    @Override
    public boolean supports(MethodParameter parameter, Type type, Class<? extends HttpMessageConverter<?>> converter) {
        return parameter.getParameterType() == Map.class
                && UnreadableBodies.OURS.matcher(describeHandler()).matches();
    }

    @Override
    public HttpInputMessage beforeBodyRead(
            HttpInputMessage message,
            MethodParameter parameter,
            Type type,
            Class<? extends HttpMessageConverter<?>> converter)
            throws IOException {
        byte[] body = message.getBody().readAllBytes();
        if (!isSingleObject(body)) {
            throw new HttpMessageNotReadableException("The body is not one JSON object with distinct fields", message);
        }
        return new BufferedBody(message.getHeaders(), body);
    }

    private static boolean isSingleObject(byte[] body) {
        try {
            return READER.readTree(body).isObject();
        } catch (JacksonException e) {
            return false;
        }
    }
}
