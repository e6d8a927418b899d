package dev.ringshard.spring;

import dev.ringshard.SetupException;
import dev.ringshard.jdbc.Login;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.MapConfigurationPropertySource;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Reads one of the maps under {@code ringshard} with its names as they were typed. Spring's own binding drops quotes and
 * letters beyond ASCII from a map's keys, and splits an environment variable's at each '_'.
 */
final class NamedEntries {

    /** {@code index} is its place in a list, or null. */
    private record Entry(
            String name, String field, @Nullable String index, Object value, boolean variable, String source) {}

    /** It stays in a properties file's first name: as one character, or as three if the file is read as ISO-8859-1. */
    private static final Pattern BYTE_ORDER_MARK = Pattern.compile("^(?:\\x{FEFF}|\\xEF\\xBB\\xBF)");

    private final ConfigurableEnvironment environment;
    private final List<Entry> entries = new ArrayList<>();

    /** {@code nested} says that each name is followed by a field. */
    NamedEntries(ConfigurableEnvironment environment, String map, boolean nested) {
        this.environment = environment;
        Pattern typed = Pattern.compile("(?i)ringshard\\." + map + "(?:\\.?\\[(.+)]|\\.(.+))"
                + (nested ? "\\.([\\w-]+)(?:\\[(\\d+)])?" : "()"));
        Pattern variable =
                Pattern.compile("(?i)ringshard_" + map + "_(.+)()" + (nested ? "_([a-z]+)(?:_(\\d+)_?)?" : "()"));
        for (PropertySource<?> source : environment.getPropertySources()) {
            if (source instanceof EnumerablePropertySource<?> listed) {
                for (String property : listed.getPropertyNames()) {
                    Matcher parts = variable.matcher(property.toLowerCase(Locale.ROOT));
                    boolean isVariable = source instanceof SystemEnvironmentPropertySource && parts.matches();
                    String typedName = BYTE_ORDER_MARK.matcher(property).replaceFirst("");
                    parts = isVariable ? parts : typed.matcher(typedName);
                    if (parts.matches()) {
                        entries.add(new Entry(
                                Objects.requireNonNullElse(parts.group(1), parts.group(2)),
                                parts.group(3),
                                nested ? parts.group(4) : null,
                                Objects.requireNonNullElse(source.getProperty(property), ""),
                                isVariable,
                                source.getName()));
                    } else if (!(source instanceof SystemEnvironmentPropertySource) && !typedName.matches("[#!].*")) {
                        requireOutsideMap(property, map);
                    }
                }
            }
        }
    }

    /** Spring's relaxed binding accepts more spellings than this class reads, and would not report them as unknown. */
    private static void requireOutsideMap(String property, String map) {
        if (ConfigurationPropertyName.of("ringshard." + map)
                .isAncestorOf(ConfigurationPropertyName.adapt(property, '.'))) {
            throw new SetupException(
                    "Property " + property.replaceAll("[^ -~]", "?") + " is not a valid entry of ringshard." + map
                            + ".",
                    "Start its name with ringshard." + map
                            + ".<name>, without other characters, and save the file as UTF-8.");
        }
    }

    <T> Map<String, T> bind(Class<T> type) {
        Map<String, Map<String, Object>> fields = new LinkedHashMap<>();
        Map<List<String>, String> sources = new HashMap<>();
        for (Entry entry : entries) {
            String name = nameOf(entry);
            String field = entry.field().isEmpty() ? "entry" : "entry." + Login.plain(entry.field());
            // A list comes whole from the first source that has it.
            if (sources.computeIfAbsent(List.of(name, field), first -> entry.source())
                    .equals(entry.source())) {
                fields.computeIfAbsent(name, first -> new LinkedHashMap<>())
                        .putIfAbsent(entry.index() == null ? field : field + "[" + entry.index() + "]", entry.value());
            }
        }
        Map<String, T> bound = new LinkedHashMap<>();
        fields.forEach((name, values) -> new Binder(
                        List.of(new MapConfigurationPropertySource(values)),
                        new PropertySourcesPlaceholdersResolver(environment))
                .bind("entry", Bindable.of(type))
                .ifBound(value -> bound.put(name, value)));
        return bound;
    }

    /** Returns the names that only environment variables give. */
    Set<String> fromVariables() {
        Set<String> names = entries.stream().map(this::nameOf).collect(Collectors.toCollection(HashSet::new));
        entries.stream().filter(entry -> !entry.variable()).forEach(entry -> names.remove(entry.name()));
        return names;
    }

    /** A variable cannot spell every name, so it takes that of a typed entry with the same letters and digits. */
    private String nameOf(Entry entry) {
        List<String> meant = entries.stream()
                .filter(other -> entry.variable() && !other.variable())
                .map(Entry::name)
                .filter(name -> Login.plain(name).equals(Login.plain(entry.name())))
                .distinct()
                .toList();
        if (meant.size() > 1 && !meant.contains(entry.name())) {
            throw new SetupException(
                    "An environment variable for " + entry.name() + " could mean any of " + meant + ".",
                    "Give that value in the configuration file, as a placeholder such as ${MY_VARIABLE}.");
        }
        return meant.size() == 1 ? meant.getFirst() : entry.name();
    }
}
