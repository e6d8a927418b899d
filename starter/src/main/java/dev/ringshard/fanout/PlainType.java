package dev.ringshard.fanout;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The types that Java orders exactly as PostgreSQL does. Text is not one, since its order is the collation's. */
public enum PlainType {
    INTEGER("smallint", "integer", "bigint"),
    NUMERIC("numeric"),
    /** It is read from a column of its bits, since {@code extra_float_digits} can round its text. */
    FLOAT("real", "double precision"),
    BOOLEAN("boolean"),
    DATE("date"),
    TIMESTAMP("timestamp without time zone"),
    INSTANT("timestamp with time zone"),
    UUID("uuid");

    @SuppressWarnings("ImmutableEnumChecker") // It is made by Set.of.
    private final Set<String> names;

    PlainType(String... names) {
        this.names = Set.of(names);
    }

    static Optional<PlainType> named(String name) {
        return Arrays.stream(values()).filter(type -> type.names.contains(name)).findFirst();
    }

    /** Returns the expression for the bits of a {@link #FLOAT} column. */
    static String toFloatBits(String column) {
        return "CAST(CAST('x' || pg_catalog.encode(pg_catalog.float8send(%s), 'hex') AS bit(64)) AS bigint)"
                .formatted(column);
    }

    /** Returns a column's value for {@link #compare}, or null. */
    public @Nullable Object read(ResultSet row, int column) throws SQLException {
        Object value = switch (this) {
            case INTEGER -> row.getLong(column);
            case NUMERIC -> row.getObject(column); // A Double for NaN and the infinities.
            case FLOAT -> Double.longBitsToDouble(row.getLong(column)) + 0.0; // Minus zero equals zero.
            case BOOLEAN -> row.getBoolean(column);
            case DATE -> row.getObject(column, LocalDate.class);
            case TIMESTAMP -> row.getObject(column, LocalDateTime.class);
            case INSTANT -> row.getObject(column, OffsetDateTime.class);
            case UUID -> row.getObject(column, java.util.UUID.class);
        };
        return row.wasNull() ? null : value;
    }

    @SuppressWarnings("unchecked") // read() gives one class for each type.
    public int compare(Object one, Object other) {
        if (one instanceof java.util.UUID left && other instanceof java.util.UUID right) {
            int high = Long.compareUnsigned(left.getMostSignificantBits(), right.getMostSignificantBits());
            return high != 0
                    ? high
                    : Long.compareUnsigned(left.getLeastSignificantBits(), right.getLeastSignificantBits());
        }
        if (one instanceof OffsetDateTime left && other instanceof OffsetDateTime right) {
            return OffsetDateTime.timeLineOrder().compare(left, right);
        }
        if (this == NUMERIC && (one instanceof Double || other instanceof Double)) {
            return Double.compare(one instanceof Double left ? left : 0, other instanceof Double right ? right : 0);
        }
        return ((Comparable<Object>) one).compareTo(other);
    }
}
