package dev.ringshard.rebalancer.actuator;

import dev.ringshard.SetupException;
import dev.ringshard.spring.Responses;
import java.util.List;
import java.util.Set;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameter;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;

/**
 * Refuses a change that has a field or query parameter which its operation does not take. The actuator would drop it,
 * and so a misspelled {@code dryRun} would start a real job. It would drop a null too, so a field must have a value.
 */
final class KnownFieldsOnly implements OperationInvokerAdvisor {

    /** All of ours that change something. */
    static final Set<EndpointId> ENDPOINTS = Set.of(
            EndpointId.of("shards"), EndpointId.of("rebalance"), EndpointId.of("keys"), EndpointId.of("catalog"));

    /** The empty string is a text key, and an empty list of standbys. */
    private static final Set<String> MAY_BE_BLANK = Set.of("key", "standbys");

    @Override
    public OperationInvoker apply(
            EndpointId endpoint, OperationType type, OperationParameters parameters, OperationInvoker invoker) {
        if (type == OperationType.READ || !ENDPOINTS.contains(endpoint)) {
            return invoker;
        }
        List<String> known = parameters.stream()
                .filter(parameter -> parameter.getType() == String.class)
                .map(OperationParameter::getName)
                .toList();
        return context -> {
            for (String field : context.getArguments().keySet()) {
                if (!known.contains(field)) {
                    return Responses.of(() -> {
                        throw unknown(field, known);
                    });
                }
                Object value = context.getArguments().get(field);
                if (value == null || (value.toString().isBlank() && !MAY_BE_BLANK.contains(field))) {
                    return Responses.of(() -> {
                        throw new SetupException(
                                field + " is " + (value == null ? "null." : "empty."),
                                "Give it a value, or leave the field out to get its default.");
                    });
                }
            }
            return invoker.invoke(context);
        };
    }

    private static SetupException unknown(String field, List<String> known) {
        // Anything but a plain word may be a URL with a password, sent in the wrong place.
        String shown = field.matches("[\\w-]{1,40}") ? " '" + field + "'" : "";
        return new SetupException(
                "The request has an unknown field" + shown + ".", "Use only: " + String.join(", ", known) + ".");
    }
}
