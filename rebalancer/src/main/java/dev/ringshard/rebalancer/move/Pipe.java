package dev.ringshard.rebalancer.move;

import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.ShardException;
import dev.ringshard.schema.Column;
import dev.ringshard.schema.Table;
import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyManager;
import org.postgresql.copy.CopyOut;

/** Streams rows of one table from a source into a target with COPY, through one small buffer. */
final class Pipe {

    private static final int BUFFER_BYTES = 32 * 1024;

    /** Hears of each buffer that was sent. */
    interface Meter {
        void sent(long rows, int bytes);
    }

    private Pipe() {}

    /** Copies the rows of the table, called {@code t}, that meet the condition, and returns their number. Both ends are in transactions. */
    static long copy(Session source, Session target, Table table, String condition, Meter meter) {
        List<Column> columns = table.storedColumns();
        String format = columns.stream().allMatch(Column::portable) ? "(FORMAT binary)" : "(FORMAT text)";
        String read = "COPY (SELECT %s FROM %s t WHERE %s) TO STDOUT %s"
                .formatted(Column.join(columns, column -> "t." + column.sql()), table.sql(), condition, format);
        String write = "COPY %s (%s) FROM STDIN %s".formatted(table.sql(), Column.join(columns, Column::sql), format);
        try {
            CopyOut out = source.jdbc(connection -> api(connection).copyOut(read));
            CopyIn in = target.jdbc(connection -> api(connection).copyIn(write));
            return pump(source, out, target, in, meter);
        } catch (RuntimeException | Error e) {
            // The driver would wait for the end of a COPY before it rolled back.
            source.close();
            target.close();
            if (e instanceof ShardException failure && !failure.isTransient()) {
                throw new MoveFailure("Table " + table + " cannot be copied. " + failure.getMessage());
            }
            throw e;
        }
    }

    private static long pump(Session source, CopyOut out, Session target, CopyIn in, Meter meter) {
        ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES);
        long reported = 0;
        long rows = 0;
        for (byte[] row = next(source, out); row != null; row = next(source, out)) {
            if (row.length > buffer.remaining() && buffer.position() > 0) {
                send(target, in, buffer.array(), buffer.position());
                meter.sent(rows - reported, buffer.position());
                reported = rows;
                buffer.clear();
            }
            if (row.length > buffer.remaining()) {
                send(target, in, row, row.length);
                meter.sent(0, row.length);
            } else {
                buffer.put(row);
            }
            rows++;
        }
        send(target, in, buffer.array(), buffer.position());
        long stored = target.jdbc(connection -> in.endCopy());
        meter.sent(stored - reported, buffer.position());
        return stored;
    }

    private static byte @Nullable [] next(Session source, CopyOut out) {
        try {
            return out.readFromCopy();
        } catch (SQLException e) {
            throw new ShardException(source.shard(), e);
        }
    }

    private static void send(Session target, CopyIn in, byte[] bytes, int length) {
        try {
            in.writeToCopy(bytes, 0, length);
        } catch (SQLException e) {
            throw new ShardException(target.shard(), e);
        }
    }

    private static CopyManager api(Connection connection) throws SQLException {
        return connection.unwrap(PGConnection.class).getCopyAPI();
    }
}
