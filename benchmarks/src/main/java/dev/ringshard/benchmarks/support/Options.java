package dev.ringshard.benchmarks.support;

import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** A benchmark's {@code name=value} arguments. */
public final class Options {

    private final Map<String, String> given = new HashMap<>();
    private final Set<String> known = new TreeSet<>();

    public Options(List<String> arguments) {
        for (String argument : arguments) {
            String[] parts = argument.split("=", 2);
            if (parts.length < 2) {
                throw new IllegalArgumentException("Give option " + argument + " as name=value.");
            }
            given.put(parts[0], parts[1]);
        }
    }

    public int number(String name, int byDefault) {
        return numbers(name, String.valueOf(byDefault)).getFirst();
    }

    public double decimal(String name, double byDefault) {
        String value = list(name, String.valueOf(byDefault)).findFirst().orElseThrow();
        if (!value.matches("[0-9]*\\.?[0-9]+") || Double.parseDouble(value) == 0) {
            throw new IllegalArgumentException("Option " + name + " takes a positive number, not " + value);
        }
        return Double.parseDouble(value);
    }

    public List<Integer> numbers(String name, String byDefault) {
        return list(name, byDefault)
                .map(value -> {
                    if (!value.matches("[1-9][0-9]{0,8}")) {
                        throw new IllegalArgumentException(
                                "Option " + name + " takes positive whole numbers, not " + value);
                    }
                    return Integer.valueOf(value);
                })
                .toList();
    }

    /** Returns the constants that the option names, or all of them. */
    public <E extends Enum<E>> List<E> choices(String name, Class<E> type) {
        return choices(name, type, EnumSet.allOf(type));
    }

    public <E extends Enum<E>> List<E> choices(String name, Class<E> type, Set<E> byDefault) {
        Map<String, E> all = new LinkedHashMap<>();
        EnumSet.allOf(type).forEach(each -> all.put(label(each), each));
        return list(
                        name,
                        String.join(",", byDefault.stream().map(Options::label).toList()))
                .map(value -> Optional.ofNullable(all.get(value))
                        .orElseThrow(() -> new IllegalArgumentException(
                                "Option " + name + " takes " + all.keySet() + ", not " + value)))
                .toList();
    }

    /** Refuses any option that has not been asked for. */
    public void requireNoOthers() {
        for (String name : given.keySet()) {
            if (!known.contains(name)) {
                throw new IllegalArgumentException("There is no option " + name + ". There are: " + known);
            }
        }
    }

    /** Returns a constant as options and reports spell it. */
    public static String label(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    private Stream<String> list(String name, String byDefault) {
        known.add(name);
        return Arrays.stream(given.getOrDefault(name, byDefault).split(",", -1));
    }
}
