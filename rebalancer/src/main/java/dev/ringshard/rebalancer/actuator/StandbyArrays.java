package dev.ringshard.rebalancer.actuator;

import java.io.IOException;
import java.lang.reflect.Type;
import java.util.Map;
import java.util.stream.Collectors;
import org.springframework.core.MethodParameter;
import org.springframework.http.HttpInputMessage;
import org.springframework.http.converter.HttpMessageConverter;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.servlet.mvc.method.annotation.RequestBodyAdviceAdapter;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/** The actuator takes only flat fields, so this turns a JSON array of standbys into the one string that also does. */
@ControllerAdvice
final class StandbyArrays extends RequestBodyAdviceAdapter {

    private static final String FIELD = "standbys";

    @Override
    public boolean supports(MethodParameter parameter, Type type, Class<? extends HttpMessageConverter<?>> converter) {
        return parameter.getParameterType() == Map.class
                && StrictJsonBodies.describeHandler().startsWith("Actuator web endpoint 'shards");
    }

    @Override
    public HttpInputMessage beforeBodyRead(
            HttpInputMessage message,
            MethodParameter parameter,
            Type type,
            Class<? extends HttpMessageConverter<?>> converter)
            throws IOException {
        return new BufferedBody(message.getHeaders(), flatten(message.getBody().readAllBytes()));
    }

    private static byte[] flatten(byte[] body) {
        try {
            if (JsonMapper.shared().readTree(body) instanceof ObjectNode fields
                    && fields.get(FIELD) instanceof ArrayNode urls
                    && urls.valueStream()
                            .allMatch(url -> url.isString() && !url.asString().isBlank())) {
                fields.put(FIELD, urls.valueStream().map(JsonNode::asString).collect(Collectors.joining(",")));
                return JsonMapper.shared().writeValueAsBytes(fields);
            }
        } catch (JacksonException e) {
            // The actuator cannot read it either, and UnreadableBodies answers.
        }
        return body;
    }
}
