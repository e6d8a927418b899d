package dev.ringshard.fanout;

import java.util.Set;

/** The SQL that converts a gathered column to the text of an array and back, exactly under any session settings. */
final class ArrayCodec {

    /** No setting changes the value that these types' text denotes. The driver enforces {@code DateStyle} ISO. */
    private static final Set<String> PORTABLE_TYPES = Set.of(
            "smallint",
            "integer",
            "bigint",
            "numeric",
            "boolean",
            "text",
            "character varying",
            "bpchar",
            "uuid",
            "bytea",
            "jsonb",
            "date",
            "timestamp without time zone",
            "timestamp with time zone");

    private ArrayCodec() {}

    /** Returns an aggregate expression that gives the text of an array of the values of {@code column}. */
    static String encodeColumn(String column, Describer.Type type) {
        return PORTABLE_TYPES.contains(type.name())
                ? "CAST(array_agg(%s) AS text)".formatted(column)
                : "ringshard.format_array(array_agg(%s))".formatted(type.fitsArray() ? column : "ROW(" + column + ")");
    }

    /** Returns a set-returning expression that gives the values in {@code literal}, a result of {@link #encodeColumn}. */
    static Template decodeColumn(Template.Hole literal, Describer.Type type) {
        // A function's result takes the collation of its arguments.
        Template text = Template.of("CAST(", literal, " AS text) COLLATE pg_catalog.\"default\"");
        return type.fitsArray()
                ? Template.of("pg_catalog.unnest(ringshard.parse_array(", text, ", CAST(NULL AS ", type.name(), "[])))")
                : Template.of("ringshard.parse_wrapped_values(", text, ", CAST(NULL AS ", type.name(), "))");
    }
}
