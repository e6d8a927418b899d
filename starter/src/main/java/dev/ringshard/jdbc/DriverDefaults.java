package dev.ringshard.jdbc;

import static java.util.Objects.requireNonNull;

import java.util.Properties;
import java.util.Set;
import java.util.stream.Collectors;
import org.postgresql.PGProperty;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;

/**
 * Isolates Ringshard's own SQL from the application's driver tuning. The properties that locate, encrypt and
 * authenticate a connection are kept, as are those of plug-ins, which the driver does not list.
 */
final class DriverDefaults {

    /** The properties that change how statements are sent, how transactions run or how results are read. */
    private static final Set<PGProperty> STATEMENT_PROPERTIES = Set.of(
            PGProperty.ADAPTIVE_FETCH,
            PGProperty.AUTOSAVE,
            PGProperty.BINARY_TRANSFER,
            PGProperty.BINARY_TRANSFER_DISABLE,
            PGProperty.BINARY_TRANSFER_ENABLE,
            PGProperty.CLEANUP_SAVEPOINTS,
            PGProperty.CONVERT_BOOLEAN_TO_NUMERIC,
            PGProperty.DEFAULT_ROW_FETCH_SIZE,
            PGProperty.DISABLE_COLUMN_SANITISER,
            PGProperty.ESCAPE_SYNTAX_CALL_MODE,
            PGProperty.HIDE_UNPRIVILEGED_OBJECTS,
            PGProperty.MAX_RESULT_BUFFER,
            PGProperty.PREFER_QUERY_MODE,
            PGProperty.PREPARED_STATEMENT_CACHE_QUERIES,
            PGProperty.PREPARED_STATEMENT_CACHE_SIZE_MIB,
            PGProperty.PREPARE_THRESHOLD,
            PGProperty.QUERY_TIMEOUT,
            PGProperty.QUOTE_RETURNING_IDENTIFIERS,
            PGProperty.READ_ONLY,
            PGProperty.READ_ONLY_MODE,
            PGProperty.REPLICATION,
            PGProperty.REWRITE_BATCHED_INSERTS,
            PGProperty.STRING_TYPE,
            PGProperty.UNKNOWN_LENGTH);

    private static final Set<String> STATEMENT_PROPERTY_NAMES =
            STATEMENT_PROPERTIES.stream().map(PGProperty::getName).collect(Collectors.toUnmodifiableSet());

    private DriverDefaults() {}

    /** Resets the statement properties of {@code source}, in its URL too. */
    static void resetStatementProperties(SimpleDriverDataSource source) {
        Properties properties = requireNonNull(source.getConnectionProperties());
        STATEMENT_PROPERTIES.forEach(property -> property.set(properties, property.getDefaultValue()));
        source.setUrl(ShardUrl.parse(requireNonNull(source.getUrl()), "A shard's URL")
                .removeParameters(STATEMENT_PROPERTY_NAMES)
                .toString());
    }
}
