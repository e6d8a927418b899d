package dev.ringshard.rebalancer.actuator;

import dev.ringshard.SetupException;
import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/** Reads a request's fields from text, so that a bad one gets an answer that names it. */
final class Fields {

    private static final int MAX_LENGTH = 40;

    private Fields() {}

    static @Nullable Double number(String field, @Nullable String text) {
        try {
            if (text == null || text.length() <= MAX_LENGTH) {
                return text == null ? null : new BigDecimal(text.strip()).doubleValue();
            }
        } catch (NumberFormatException e) {
            // Reported below.
        }
        throw new SetupException(field + " is not a number.", "Give one such as 2 or 0.5.");
    }

    static @Nullable Integer wholeNumber(String field, @Nullable String text) {
        if (text != null && !text.strip().matches("-?[0-9]{1,9}")) {
            throw new SetupException(field + " is not a whole number.", "Give one such as 100.");
        }
        return text == null ? null : Integer.valueOf(text.strip());
    }

    /** A flag that is left out is off. */
    static boolean isSet(String field, @Nullable String text) {
        return Boolean.TRUE.equals(flag(field, text));
    }

    static @Nullable Boolean flag(String field, @Nullable String text) {
        if (text != null && !text.matches("(?i)true|false")) {
            throw new SetupException(field + " is neither true nor false.", "Give one of the two.");
        }
        return text == null ? null : Boolean.valueOf(text);
    }
}
