package dev.ringshard.routing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.ByteStreamWriter;

/**
 * One column of gathered rows: the concatenation of each server's array literal, in the UTF-8 bytes that the driver
 * received. As a {@code bytea} parameter it is sent without a copy.
 */
final class GatheredArray implements ByteStreamWriter {
    /** A literal with a character outside Latin-1 takes two bytes a character, and three while it is encoded. */
    private static final int NON_ASCII_FACTOR = 3;

    private final List<byte[]> literals;
    private final int length;
    private @Nullable String text;

    /** Each of the {@code literals} has at least one element. */
    GatheredArray(List<byte[]> literals) {
        this.literals = literals;
        this.length = Math.max(
                2, literals.stream().mapToInt(literal -> literal.length - 1).sum() + 1);
    }

    @Override
    public int getLength() {
        return length;
    }

    @Override
    public void writeTo(ByteStreamTarget target) throws IOException {
        write(target.getOutputStream());
    }

    /** Reserves heap for the result of {@link #getText}, and for {@code copyCount} more copies that the caller makes. */
    void reserveText(GatherMemory memory, int copyCount) throws SQLException {
        int decodingCopyCount = text == null ? 2 : 0;
        memory.reserve((long) length * (decodingCopyCount + copyCount) * (isAscii() ? 1 : NON_ASCII_FACTOR));
    }

    synchronized String getText() {
        if (text == null) {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream(length);
            try {
                write(bytes);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            text = bytes.toString(UTF_8);
        }
        return text;
    }

    private boolean isAscii() {
        for (byte[] literal : literals) {
            for (byte value : literal) {
                if (value < 0) {
                    return false;
                }
            }
        }
        return true;
    }

    private void write(OutputStream output) throws IOException {
        output.write('{');
        for (int i = 0; i < literals.size(); i++) {
            if (i > 0) {
                output.write(',');
            }
            output.write(literals.get(i), 1, literals.get(i).length - 2);
        }
        output.write('}');
    }
}
