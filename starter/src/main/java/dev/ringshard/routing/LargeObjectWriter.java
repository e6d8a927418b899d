package dev.ringshard.routing;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ringshard.routing.LargeObjectResolver.Reference;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.SQLException;
import org.postgresql.largeobject.LargeObject;
import org.postgresql.largeobject.LargeObjectManager;

/** Streams a parameter's content into a new large object. A small one takes one round trip. */
final class LargeObjectWriter {
    private static final int CHUNK_SIZE = 256 * 1024;

    private interface ChunkSource {
        /** Returns an empty array at the end. */
        byte[] readChunk() throws IOException;
    }

    private final LargeObjects objects;
    private long remainingLength;

    private LargeObjectWriter(LargeObjects objects, long maxLength) {
        this.objects = objects;
        this.remainingLength = maxLength < 0 ? Long.MAX_VALUE : maxLength;
    }

    /** Returns the new object's OID. {@code maxLength} counts a stream's bytes or characters, and is -1 for no limit. */
    static long write(LargeObjects objects, Object content, long maxLength) throws SQLException {
        try {
            return switch (content) {
                case Blob blob -> {
                    try (InputStream input = blob.getBinaryStream()) {
                        yield write(objects, input, blob.length());
                    }
                }
                case Clob clob -> write(objects, clob.getCharacterStream(), clob.length());
                case Reader input -> new LargeObjectWriter(objects, maxLength).writeCharacters(input);
                default -> new LargeObjectWriter(objects, maxLength).writeBytes((InputStream) content);
            };
        } catch (IOException e) {
            throw new SQLException("Cannot read a large object parameter: " + e.getMessage(), "22023", e);
        }
    }

    private long writeBytes(InputStream input) throws SQLException, IOException {
        return writeChunks(() -> {
            byte[] chunk = input.readNBytes((int) Math.min(CHUNK_SIZE, remainingLength));
            remainingLength -= chunk.length;
            return chunk;
        });
    }

    private long writeCharacters(Reader input) throws SQLException, IOException {
        char[] buffer = new char[4096];
        return writeChunks(() -> {
            StringBuilder chunk = new StringBuilder();
            // A chunk must not end between the two halves of a surrogate pair.
            while (remainingLength > 0
                    && (chunk.length() < CHUNK_SIZE || Character.isHighSurrogate(chunk.charAt(chunk.length() - 1)))) {
                int maxCount = chunk.length() < CHUNK_SIZE ? buffer.length : 1;
                int count = input.read(buffer, 0, (int) Math.min(maxCount, remainingLength));
                remainingLength = count < 0 ? 0 : remainingLength - count;
                chunk.append(buffer, 0, Math.max(0, count));
            }
            return chunk.toString().getBytes(UTF_8);
        });
    }

    private long writeChunks(ChunkSource source) throws SQLException, IOException {
        long oid = objects.create(source.readChunk());
        byte[] chunk = source.readChunk();
        if (chunk.length > 0) {
            try (LargeObject object = objects.open(new Reference(oid, true, null), LargeObjectManager.WRITE, false)) {
                object.seek(0, LargeObject.SEEK_END);
                for (; chunk.length > 0; chunk = source.readChunk()) {
                    object.write(chunk);
                }
            }
        }
        return oid;
    }
}
