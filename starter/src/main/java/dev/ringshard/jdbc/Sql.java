package dev.ringshard.jdbc;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import org.springframework.core.io.ClassPathResource;

/** Puts names and text into SQL, and loads the SQL that lives in files. */
public final class Sql {

    private Sql() {}

    /** Quotes an identifier. */
    public static String name(String identifier) {
        return '"' + identifier.replace("\"", "\"\"") + '"';
    }

    public static String name(String schema, String identifier) {
        return name(schema) + "." + name(identifier);
    }

    /** Quotes a string in the form that does not depend on {@code standard_conforming_strings}. */
    public static String literal(String text) {
        return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'";
    }

    /** Returns the text of a file in the package of {@code owner}. */
    public static String resource(Class<?> owner, String file) {
        try {
            return new ClassPathResource(file, owner).getContentAsString(StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
