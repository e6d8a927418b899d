package dev.ringshard.jdbc;

import dev.ringshard.SetupException;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A PostgreSQL JDBC URL, split so that its parameters can be checked and its credentials left out. */
public record ShardUrl(String address, Map<String, String> parameters) {

    private static final int MAX_LENGTH = 2000;
    private static final String HOST = "(?:[\\w.-]+|\\[[\\p{XDigit}:.]+])(?::\\d{1,5})?";
    private static final Pattern PLAIN_ADDRESS = Pattern.compile(
            "jdbc:postgresql://" + HOST + "(?:," + HOST + ")*/(?:[\\p{L}\\p{N}_$.+-]|%\\p{XDigit}{2})+");
    private static final Set<String> CREDENTIALS = Set.of("user", "password", "sslpassword");

    /** None of these names a class or a file, or carries a secret. */
    private static final List<String> ALLOWED = List.of(
            "ApplicationName",
            "binaryTransfer",
            "connectTimeout",
            "currentSchema",
            "defaultRowFetchSize",
            "hostRecheckSeconds",
            "loadBalanceHosts",
            "loginTimeout",
            "prepareThreshold",
            "reWriteBatchedInserts",
            "socketTimeout",
            "ssl",
            "sslmode",
            "stringtype",
            "targetServerType",
            "tcpKeepAlive");

    /** Reads a URL from configuration or the catalog. {@code origin} says where, since no message repeats a URL. */
    public static ShardUrl parse(String text, String origin) {
        List<String> parts = List.of(text.strip().split("\\?", 2));
        if (!parts.getFirst().startsWith("jdbc:postgresql:") || parts.getFirst().contains("@")) {
            throw malformed(origin);
        }
        Map<String, String> parameters = new LinkedHashMap<>();
        if (parts.size() == 2) {
            for (String pair : parts.get(1).split("&", -1)) {
                List<String> sides = List.of(pair.split("=", 2));
                if (!pair.isEmpty()) {
                    parameters.put(sides.getFirst(), sides.size() == 2 ? sides.get(1) : "");
                }
            }
        }
        return new ShardUrl(parts.getFirst(), parameters);
    }

    /** Reads a URL from a request, which must not be able to make the driver load a class or read a file. */
    public static ShardUrl parseUntrusted(String text) {
        if (text.length() > MAX_LENGTH) {
            throw new SetupException("The url is longer than " + MAX_LENGTH + " characters.", "Shorten it.");
        }
        ShardUrl url = parse(text, "The url");
        if (!PLAIN_ADDRESS.matcher(url.address).matches()) {
            throw malformed("The url");
        }
        url.parameters.forEach((name, value) -> {
            if (CREDENTIALS.contains(name)) {
                throw new SetupException(
                        "The url holds '" + name + "', and the catalog never stores credentials.",
                        "Leave it out. A shard uses spring.datasource.username and .password, or"
                                + " ringshard.shards.<name>.username and .password.");
            }
            if (!ALLOWED.contains(name) || !value.matches("(?:[\\w.,+-]|%\\p{XDigit}{2})*+")) {
                throw new SetupException(
                        "The url's parameter " + (name.matches("\\w{1,40}") ? "'" + name + "' " : "")
                                + "is not allowed.",
                        "Use only these, with URL-encoded values: " + String.join(", ", ALLOWED) + ".");
            }
        });
        return url;
    }

    private static SetupException malformed(String origin) {
        return new SetupException(
                origin + " is not a PostgreSQL JDBC URL.",
                "Write it as jdbc:postgresql://host:port/database, and give the user name and password apart from it.");
    }

    public boolean hasSeveralHosts() {
        return address.matches("jdbc:postgresql://[^/]*,.*");
    }

    /** Returns this URL with a parameter set, whatever it said before. */
    ShardUrl with(String name, String value) {
        Map<String, String> changed = new LinkedHashMap<>(parameters);
        changed.put(name, value);
        return new ShardUrl(address, changed);
    }

    /** Returns this URL without the parameters in {@code names}. */
    ShardUrl removeParameters(Set<String> names) {
        Map<String, String> remaining = new LinkedHashMap<>(parameters);
        remaining.keySet().removeAll(names);
        return new ShardUrl(address, remaining);
    }

    Optional<String> parameter(String name) {
        return Optional.ofNullable(parameters.get(name)).map(value -> URLDecoder.decode(value, StandardCharsets.UTF_8));
    }

    /** Returns the URL without credentials: the form that is stored, shown and given to the driver. */
    @Override
    public String toString() {
        String query = parameters.entrySet().stream()
                .filter(parameter -> !CREDENTIALS.contains(parameter.getKey().toLowerCase(Locale.ROOT)))
                .map(parameter -> parameter.getKey() + "=" + parameter.getValue())
                .collect(Collectors.joining("&"));
        return query.isEmpty() ? address : address + "?" + query;
    }
}
