package dev.ringshard.ownership;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A router's way through a shard's gate. */
public final class Gate {

    private Gate() {}

    public enum Verdict {
        /** The shard owns the token, and cannot lose it before the transaction ends. */
        OPEN,
        /** A move took the token to another shard. */
        GONE,
        /** The token has never been on this shard. */
        FOREIGN,
        /** The token arrived after the transaction's snapshot, or after the given ring version. */
        LATE
    }

    /** {@code move} brought the token here or took it away, in which case {@code owner} is where it went. */
    public record Answer(Verdict verdict, String move, String owner) {}

    /**
     * Opens a move's ranges on its target, for a router that the source has sent there. The connection must be in
     * autocommit mode. All goes in one message, so a router that freezes cannot keep the lock.
     */
    public static void open(Connection target, String move) throws SQLException {
        try (PreparedStatement open = target.prepareStatement("""
                BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE; SET LOCAL synchronous_commit = on;
                SELECT ringshard.shift(?::uuid, 'incoming', 'open'); COMMIT""")) {
            open.setString(1, move);
            open.execute();
        }
    }

    /** Enters the gate. With {@code since}, the shard must have owned the token ever since that ring version. */
    public static Answer enter(Connection connection, int token, @Nullable Long since) throws SQLException {
        try (PreparedStatement enter = connection.prepareStatement(
                "SELECT fate[1], coalesce(fate[2], ''), coalesce(fate[3], '') FROM ringshard.enter(?, ?) fate")) {
            enter.setInt(1, token);
            enter.setObject(2, since, Types.BIGINT);
            try (ResultSet row = enter.executeQuery()) {
                row.next();
                return new Answer(
                        Verdict.valueOf(row.getString(1).toUpperCase(Locale.ROOT)), row.getString(2), row.getString(3));
            }
        }
    }
}
