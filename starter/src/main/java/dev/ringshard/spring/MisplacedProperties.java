package dev.ringshard.spring;

import dev.ringshard.SetupException;
import dev.ringshard.jdbc.Connector;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.beans.PropertyMatches;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Refuses Ringshard's properties outside the prefix {@code ringshard}, where nothing would read them: at the top level,
 * under one of Spring's prefixes, or under a misspelled prefix. A property is the application's own if it is under any
 * other prefix, if a {@code @ConfigurationProperties} bean binds it, or if a placeholder refers to it.
 */
final class MisplacedProperties {

    private static final String PREFIX = "ringshard";
    private static final Set<String> SPRING_ROOTS = Set.of("spring", "server", "management", "logging");

    /** Names of meters and loggers, some of which contain the prefix, are keys under these. */
    private static final Set<String> ROOTS_WITH_FREE_NAMES = Set.of("management", "logging");

    /** The properties whose name alone identifies them, in Spring's uniform form. */
    private static final Set<String> DISTINCTIVE_NAMES = Set.of(
            "referencetables", "globallyunique", "leaderlease", "gatherlimit", "maxstandbylag", "readonlyonstandbys");

    /** Gives {@link PropertyMatches} the spelling to compare with. */
    private record Prefix(String ringshard) {}

    private final ConfigurableEnvironment environment;
    private final Map<String, String> valuesByName = new LinkedHashMap<>();
    private final List<ConfigurationPropertyName> applicationPrefixes;

    MisplacedProperties(ConfigurableEnvironment environment, ListableBeanFactory beans) {
        this.environment = environment;
        for (PropertySource<?> source : environment.getPropertySources()) {
            if (source instanceof EnumerablePropertySource<?> listed
                    && !(source instanceof SystemEnvironmentPropertySource)) {
                for (String name : listed.getPropertyNames()) {
                    valuesByName.putIfAbsent(name, String.valueOf(source.getProperty(name)));
                }
            }
        }
        applicationPrefixes = Stream.of(beans.getBeanNamesForAnnotation(ConfigurationProperties.class))
                .map(bean -> beans.findAnnotationOnBean(bean, ConfigurationProperties.class, false))
                .filter(Objects::nonNull)
                .map(annotation -> ConfigurationPropertyName.adapt(annotation.prefix(), '.'))
                .filter(prefix -> prefix.isEmpty()
                        || !SPRING_ROOTS.contains(prefix.getElement(0, Form.UNIFORM))
                        || prefix.getLastElement(Form.UNIFORM).equals("shards"))
                .toList();
    }

    /** Throws {@link SetupException} with the misplaced names, and none of their values. */
    void requireNone() {
        List<String> misplaced = new ArrayList<>(valuesByName.keySet());
        misplaced.removeIf(name -> !isMisplaced(name) || isUsedByApplication(name));
        if (!misplaced.isEmpty()) {
            throw new SetupException(
                    "These properties are not under the prefix ringshard, so they would be ignored: "
                            + String.join(", ", misplaced) + ".",
                    "Check their indentation and the spelling of the prefix. If they are the application's own, bind them"
                            + " with @ConfigurationProperties or give them a prefix of the application's.");
        }
    }

    private boolean isMisplaced(String property) {
        List<String> elements = splitName(property);
        if (elements.isEmpty() || elements.getFirst().equals(PREFIX)) {
            return false;
        }
        String root = elements.getFirst();
        if (PropertyMatches.forField(root, Prefix.class).getPossibleMatches().length > 0) {
            return elements.size() > 1;
        }
        if (!SPRING_ROOTS.contains(root)) {
            return isRingshardProperty(elements, property);
        }
        int prefixIndex = elements.indexOf(PREFIX);
        boolean hasNestedPrefix = prefixIndex > 0
                && prefixIndex + 1 < elements.size()
                && Set.of("tables", "shards", "lease").contains(elements.get(prefixIndex + 1));
        return (hasNestedPrefix && !ROOTS_WITH_FREE_NAMES.contains(root))
                || IntStream.range(1, elements.size())
                        .anyMatch(start -> isRingshardProperty(elements.subList(start, elements.size()), property));
    }

    /** Returns whether {@code elements}, without any prefix, can hardly be anything but Ringshard's. */
    private boolean isRingshardProperty(List<String> elements, String property) {
        if (!elements.getFirst().equals("shards")) {
            return DISTINCTIVE_NAMES.contains(elements.getFirst());
        }
        return isPostgresUrl(property)
                || (elements.size() > 2
                        && Set.of("weight", "username", "password", "standbys").contains(elements.get(2))
                        && isConfiguredShard(elements.get(1)));
    }

    private boolean isPostgresUrl(String property) {
        try {
            return environment.getProperty(property, "").strip().startsWith("jdbc:postgresql:");
        } catch (IllegalArgumentException unresolvedPlaceholder) {
            return false;
        }
    }

    private boolean isConfiguredShard(String shard) {
        return shard.equals(Connector.HOME)
                || valuesByName.keySet().stream()
                        .anyMatch(name -> splitName(name).equals(List.of(PREFIX, "shards", shard, "url")));
    }

    private boolean isUsedByApplication(String property) {
        ConfigurationPropertyName name = ConfigurationPropertyName.adapt(property, '.');
        return applicationPrefixes.stream().anyMatch(prefix -> prefix.isAncestorOf(name))
                || valuesByName.values().stream().anyMatch(value -> value.contains("${" + property));
    }

    private static List<String> splitName(String property) {
        ConfigurationPropertyName name = ConfigurationPropertyName.adapt(property, '.');
        return IntStream.range(0, name.getNumberOfElements())
                .mapToObj(index -> name.getElement(index, Form.UNIFORM))
                .toList();
    }
}
