package dev.ringshard.spring;

import dev.ringshard.SetupException;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.AbstractBindHandler;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.UnboundConfigurationPropertiesException;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.core.convert.ConverterNotFoundException;

/** Names a mistyped {@code ringshard.*} property. Spring Boot's own report also shows its value, which may be a password. */
final class MistypedProperties extends AbstractBindHandler {

    private static final ConfigurationPropertyName OURS = ConfigurationPropertyName.of("ringshard");

    MistypedProperties(BindHandler parent) {
        super(parent);
    }

    @Override
    public @Nullable Object onFailure(
            ConfigurationPropertyName name, Bindable<?> target, BindContext context, Exception error) throws Exception {
        if (name.equals(OURS) && error instanceof UnboundConfigurationPropertiesException unknown) {
            throw new SetupException(
                    unknown.getUnboundProperties().stream()
                            .map(property -> property.getName().toString())
                            .collect(Collectors.joining(", ", "Ringshard has no such property: ", ".")),
                    "Check its spelling and indentation. Under ringshard.shards.<name>, a shard takes url, weight,"
                            + " username, password and standbys.");
        }
        if (target.getType().toClass() == RingshardProperties.ShardProperties.class
                && error instanceof ConverterNotFoundException) {
            throw new SetupException(name + " is a single value.", "Give the URL as ringshard.shards.<name>.url.");
        }
        return super.onFailure(name, target, context, error);
    }
}
