package dev.ringshard.ring;

import dev.ringshard.ShardKeyException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The kind of all key columns in a cluster. It converts a Java key and hashes it exactly as PostgreSQL does. */
public enum KeyFamily {
    INTEGER("hashint8", "int8"),
    UUID("uuid_hash", "uuid"),
    TEXT("hashtext", "text");

    /** Operators see at most so many characters of a key. */
    public static final int SHOWN_LENGTH = 500;

    private static final Pattern WHOLE_NUMBER = Pattern.compile("[+-]?[0-9]{1,40}");
    private static final Pattern UUID_TEXT = Pattern.compile("(\\p{XDigit}{4}-?){7}\\p{XDigit}{4}");

    private final String hashFunction;
    private final String sqlType;

    KeyFamily(String hashFunction, String sqlType) {
        this.hashFunction = hashFunction;
        this.sqlType = sqlType;
    }

    /** Returns the family of a built-in type, given by its name in {@code pg_type}. */
    public static Optional<KeyFamily> ofType(String typeName) {
        return switch (typeName) {
            case "int2", "int4", "int8" -> Optional.of(INTEGER);
            case "uuid" -> Optional.of(UUID);
            case "text", "varchar" -> Optional.of(TEXT);
            default -> Optional.empty();
        };
    }

    /** Returns the SQL that computes the token of an expression. */
    public String tokenSql(String expression) {
        return "pg_catalog." + hashFunction + "(" + expression + "::pg_catalog." + sqlType + ")";
    }

    /** Returns the key's token, or throws {@link ShardKeyException}. */
    public int token(@Nullable Object key) {
        if (key == null) {
            throw new ShardKeyException("The shard key is null. Pass the key of the rows that the work is about.");
        }
        return switch (this) {
            case INTEGER -> PostgresHash.of(toLong(key));
            case UUID -> PostgresHash.of(toUuid(key));
            case TEXT -> hashText(toText(key));
        };
    }

    /** Returns a key that has a token as PostgreSQL would print it, for an operator. */
    public String text(Object key) {
        String text = switch (this) {
            case INTEGER -> Long.toString(toLong(key));
            case UUID -> toUuid(key).toString();
            case TEXT -> toText(key);
        };
        return text.substring(
                0, text.offsetByCodePoints(0, Math.min(SHOWN_LENGTH, text.codePointCount(0, text.length()))));
    }

    /** Returns the name that messages use. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    private long toLong(Object key) {
        if (key instanceof Long || key instanceof Integer || key instanceof Short || key instanceof Byte) {
            return ((Number) key).longValue();
        }
        try {
            if (key instanceof BigDecimal decimal) {
                return decimal.longValueExact();
            }
            if (key instanceof BigInteger || key instanceof CharSequence) {
                String text = key.toString().strip();
                if (WHOLE_NUMBER.matcher(text).matches()) {
                    return new BigInteger(text).longValueExact();
                }
            }
        } catch (ArithmeticException e) {
            // Reported below, like any other value that is no 64-bit whole number.
        }
        throw unconvertible(key, "a whole number that fits 64 bits");
    }

    private java.util.UUID toUuid(Object key) {
        if (key instanceof java.util.UUID uuid) {
            return uuid;
        }
        if (!(key instanceof CharSequence text) || !UUID_TEXT.matcher(text).matches()) {
            throw unconvertible(key, "a java.util.UUID or its 32 hexadecimal digits");
        }
        String digits = text.toString().replace("-", "");
        return new java.util.UUID(
                HexFormat.fromHexDigitsToLong(digits, 0, 16), HexFormat.fromHexDigitsToLong(digits, 16, 32));
    }

    private String toText(Object key) {
        if (key instanceof CharSequence
                || key instanceof Character
                || key instanceof java.util.UUID
                || key instanceof Long
                || key instanceof Integer
                || key instanceof Short
                || key instanceof BigInteger) {
            return key.toString();
        }
        throw unconvertible(key, "the String that the key column holds");
    }

    private int hashText(String text) {
        boolean ascii = true;
        for (int i = 0; i < text.length() && ascii; i++) {
            ascii = text.charAt(i) > 0 && text.charAt(i) < 0x80;
        }
        if (ascii) {
            return PostgresHash.ofAscii(text);
        }
        for (int i = 0; i < text.length(); ) {
            int point = text.codePointAt(i);
            if (point == 0 || (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE)) {
                throw unconvertible(text, "text that PostgreSQL can store: no NUL and no half of a surrogate pair");
            }
            i += Character.charCount(point);
        }
        return PostgresHash.of(text.getBytes(StandardCharsets.UTF_8));
    }

    private ShardKeyException unconvertible(Object key, String wanted) {
        return new ShardKeyException("The shard key, a %s, does not convert to this cluster's %s keys. Pass %s."
                .formatted(key.getClass().getName(), label(), wanted));
    }
}
