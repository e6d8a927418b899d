package dev.ringshard.ring;

import static java.lang.Integer.rotateLeft;

import java.util.UUID;

/**
 * PostgreSQL's 32-bit hash (Bob Jenkins's lookup3) as a little-endian server computes it. Tokens are a stored format,
 * so no result may ever change.
 */
final class PostgresHash {

    private static final int SEED = 0x9e3779b9 + 3923095;

    private PostgresHash() {}

    /** Equals {@code hashint8}. */
    static int of(long value) {
        int high = (int) (value >>> 32);
        int folded = (int) value ^ (value >= 0 ? high : ~high);
        int start = SEED + Integer.BYTES;
        return finish(start + folded, start, start);
    }

    /** Equals {@code uuid_hash}. */
    static int of(UUID value) {
        return ofBytes(value, 16, (uuid, i) -> {
            long half = i < 8 ? uuid.getMostSignificantBits() : uuid.getLeastSignificantBits();
            return (int) (half >>> (56 - 8 * (i & 7))) & 0xff;
        });
    }

    /** Equals {@code hashtext} for text that is all ASCII. */
    static int ofAscii(String value) {
        return ofBytes(value, value.length(), String::charAt);
    }

    /** Equals {@code hashtext} for the text that these bytes encode. */
    static int of(byte[] value) {
        return ofBytes(value, value.length, (bytes, i) -> bytes[i] & 0xff);
    }

    /** Reads a key's bytes in place, so that a lookup allocates nothing. */
    private interface Bytes<T> {
        int at(T source, int index);
    }

    private static <T> int ofBytes(T source, int length, Bytes<T> bytes) {
        int a = SEED + length;
        int b = a;
        int c = a;
        for (int i = 0; ; i += 12) {
            a += word(source, bytes, i, length);
            b += word(source, bytes, i + 4, length);
            int third = word(source, bytes, i + 8, length);
            if (length - i < 12) {
                return finish(a, b, c + (third << 8));
            }
            c += third;
            a = (a - c) ^ rotateLeft(c, 4);
            c += b;
            b = (b - a) ^ rotateLeft(a, 6);
            a += c;
            c = (c - b) ^ rotateLeft(b, 8);
            b += a;
            a = (a - c) ^ rotateLeft(c, 16);
            c += b;
            b = (b - a) ^ rotateLeft(a, 19);
            a += c;
            c = (c - b) ^ rotateLeft(b, 4);
            b += a;
        }
    }

    private static <T> int word(T source, Bytes<T> bytes, int from, int length) {
        int word = 0;
        for (int i = Math.min(from + 4, length) - 1; i >= from; i--) {
            word = word << 8 | bytes.at(source, i);
        }
        return word;
    }

    private static int finish(int a, int b, int c) {
        c = (c ^ b) - rotateLeft(b, 14);
        a = (a ^ c) - rotateLeft(c, 11);
        b = (b ^ a) - rotateLeft(a, 25);
        c = (c ^ b) - rotateLeft(b, 16);
        a = (a ^ c) - rotateLeft(c, 4);
        b = (b ^ a) - rotateLeft(a, 14);
        return (c ^ b) - rotateLeft(b, 24);
    }
}
