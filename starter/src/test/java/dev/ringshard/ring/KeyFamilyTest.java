package dev.ringshard.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.ShardKeyException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.CharBuffer;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class KeyFamilyTest {

    private static final String ID = "550e8400-e29b-41d4-a716-446655440000";

    static Stream<Arguments> storedTokens() {
        return Stream.of(
                Arguments.of(
                        KeyFamily.INTEGER,
                        1509752520,
                        List.of(
                                42,
                                42L,
                                (short) 42,
                                (byte) 42,
                                "42",
                                " +042",
                                BigInteger.valueOf(42),
                                new BigDecimal("42.0"))),
                Arguments.of(KeyFamily.INTEGER, -487492805, List.of(-42, "-42")),
                Arguments.of(KeyFamily.TEXT, 823404995, List.of("apple", CharBuffer.wrap("apple"))),
                Arguments.of(KeyFamily.TEXT, -44224822, List.of("größe")),
                Arguments.of(
                        KeyFamily.UUID,
                        -379807113,
                        List.of(UUID.fromString(ID), ID, ID.toUpperCase(Locale.ROOT), ID.replace("-", ""))));
    }

    @ParameterizedTest
    @MethodSource("storedTokens")
    void everySpellingOfAKeyHasItsStoredToken(KeyFamily family, int token, List<Object> spellings) {
        assertThat(spellings).extracting(family::token).containsOnly(token);
    }

    @ParameterizedTest
    @EnumSource
    void aNullKeyIsRefused(KeyFamily family) {
        assertThatThrownBy(() -> family.token(null))
                .isInstanceOf(ShardKeyException.class)
                .hasMessageContaining("is null");
    }

    static Stream<Arguments> unconvertible() {
        return Stream.of(
                Arguments.of(KeyFamily.INTEGER, "secret"),
                Arguments.of(KeyFamily.INTEGER, "9223372036854775808"),
                Arguments.of(KeyFamily.INTEGER, new BigDecimal("4.2")),
                Arguments.of(KeyFamily.INTEGER, 42.0),
                Arguments.of(KeyFamily.INTEGER, UUID.fromString(ID)),
                Arguments.of(KeyFamily.UUID, "1-1-1-1-1"),
                Arguments.of(KeyFamily.UUID, 42),
                Arguments.of(KeyFamily.TEXT, "nul\0"),
                Arguments.of(KeyFamily.TEXT, "half\ud83d"),
                Arguments.of(KeyFamily.TEXT, List.of("apple")));
    }

    @ParameterizedTest(name = "{index}: {0}")
    @MethodSource("unconvertible")
    void aKeyThatDoesNotConvertIsRefusedWithoutItsValue(KeyFamily family, Object key) {
        assertThatThrownBy(() -> family.token(key))
                .isInstanceOf(ShardKeyException.class)
                .hasMessageContainingAll(key.getClass().getName(), family.label())
                .hasMessageNotContaining(key.toString());
    }
}
