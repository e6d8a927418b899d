package dev.ringshard.routing;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.math.BigDecimal;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.sql.Array;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.Date;
import java.sql.NClob;
import java.sql.PreparedStatement;
import java.sql.Ref;
import java.sql.RowId;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.SQLType;
import java.sql.SQLXML;
import java.sql.Time;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.Calendar;
import org.jspecify.annotations.Nullable;

/** The setters of {@link PreparedStatement}, each of which keeps its value for later. */
abstract class ParameterSetters extends RoutingStatement implements PreparedStatement {

    final Parameters parameters = new Parameters();

    ParameterSetters(RoutingConnection connection, ResultKind kind) {
        super(connection, kind);
    }

    private <V> void put(int index, @Nullable V value, Parameters.Setter<V> setter) throws SQLException {
        requireOpen();
        parameters.put(index, value, setter);
    }

    /** A stream is read at once: its owner may close it, and the statement may run more than once. */
    private static byte @Nullable [] read(@Nullable InputStream stream, long length) throws SQLException {
        try {
            if (stream == null) {
                return null;
            }
            byte[] bytes = stream.readNBytes(length < 0 ? Integer.MAX_VALUE : Math.toIntExact(length));
            if (bytes.length < length) {
                throw new EOFException("It has " + bytes.length + " bytes, not " + length);
            }
            return bytes;
        } catch (IOException | ArithmeticException e) {
            throw new SQLException("Cannot read a parameter's stream: " + e.getMessage(), "22023", e);
        }
    }

    private static @Nullable String read(@Nullable Reader reader, long length) throws SQLException {
        try {
            if (reader == null) {
                return null;
            }
            StringBuilder text = new StringBuilder();
            char[] buffer = new char[4096];
            for (long left = length < 0 ? Long.MAX_VALUE : length; left > 0; ) {
                int count = reader.read(buffer, 0, (int) Math.min(buffer.length, left));
                if (count < 0) {
                    break;
                }
                text.append(buffer, 0, count);
                left -= count;
            }
            return text.toString();
        } catch (IOException e) {
            throw new SQLException("Cannot read a parameter's reader: " + e.getMessage(), "22023", e);
        }
    }

    /**
     * Like the driver, it writes the content to a new large object at once, and binds that object's OID.
     *
     * @param content a {@code Blob}, {@code Clob}, {@code InputStream} or {@code Reader}
     * @param maxLength in bytes or characters, or -1 for all of it
     */
    private void putLargeObject(int index, @Nullable Object content, long maxLength) throws SQLException {
        requireOpen();
        if (content == null) {
            setNull(index, Types.BLOB);
        } else {
            setLong(index, LargeObjectWriter.write(connection.getLargeObjects(), content, maxLength));
        }
    }

    private void putObject(int index, @Nullable Object value, @Nullable Integer type, Parameters.Setter<Object> setter)
            throws SQLException {
        boolean isLargeObject = type == null
                ? value instanceof Blob || value instanceof Clob
                : (type == Types.BLOB && (value instanceof Blob || value instanceof InputStream))
                        || (type == Types.CLOB && value instanceof Clob);
        if (isLargeObject) {
            putLargeObject(index, value, -1);
        } else {
            put(index, value, setter);
        }
    }

    private static long requireLength(long length) throws SQLException {
        if (length < 0) {
            throw new SQLException("The stream's length is " + length + ", and must be 0 or more.", "22023");
        }
        return length;
    }

    private static @Nullable String ascii(byte @Nullable [] bytes) {
        return bytes == null ? null : new String(bytes, StandardCharsets.US_ASCII);
    }

    private static @Nullable Calendar copy(@Nullable Calendar calendar) {
        return calendar == null ? null : (Calendar) calendar.clone();
    }

    @Override
    public void setNull(int index, int type) throws SQLException {
        put(index, null, new Parameters.Typed<>(type, (statement, i, none) -> statement.setNull(i, type)));
    }

    @Override
    public void setNull(int index, int type, String typeName) throws SQLException {
        put(
                index,
                null,
                new Parameters.Typed<>(
                        type + " " + typeName, (statement, i, none) -> statement.setNull(i, type, typeName)));
    }

    @Override
    public void setArray(int index, @Nullable Array value) throws SQLException {
        if (value == null) {
            setNull(index, Types.ARRAY);
        } else {
            put(index, KeptArray.of(value), PreparedStatement::setArray);
        }
    }

    @Override
    @Deprecated
    @SuppressWarnings("InlineMeSuggester")
    public void setUnicodeStream(int index, InputStream value, int length) throws SQLException {
        throw new SQLFeatureNotSupportedException("Use setCharacterStream.");
    }

    @Override
    public void setBoolean(int index, boolean value) throws SQLException {
        put(index, value, PreparedStatement::setBoolean);
    }

    @Override
    public void setByte(int index, byte value) throws SQLException {
        put(index, value, PreparedStatement::setByte);
    }

    @Override
    public void setShort(int index, short value) throws SQLException {
        put(index, value, PreparedStatement::setShort);
    }

    @Override
    public void setInt(int index, int value) throws SQLException {
        put(index, value, PreparedStatement::setInt);
    }

    @Override
    public void setLong(int index, long value) throws SQLException {
        put(index, value, PreparedStatement::setLong);
    }

    @Override
    public void setFloat(int index, float value) throws SQLException {
        put(index, value, PreparedStatement::setFloat);
    }

    @Override
    public void setDouble(int index, double value) throws SQLException {
        put(index, value, PreparedStatement::setDouble);
    }

    @Override
    public void setBigDecimal(int index, @Nullable BigDecimal value) throws SQLException {
        put(index, value, PreparedStatement::setBigDecimal);
    }

    @Override
    public void setString(int index, @Nullable String value) throws SQLException {
        put(index, value, PreparedStatement::setString);
    }

    @Override
    public void setNString(int index, @Nullable String value) throws SQLException {
        put(index, value, PreparedStatement::setNString);
    }

    @Override
    public void setBytes(int index, byte @Nullable [] value) throws SQLException {
        put(index, value, PreparedStatement::setBytes);
    }

    @Override
    public void setDate(int index, @Nullable Date value) throws SQLException {
        put(index, value, PreparedStatement::setDate);
    }

    @Override
    public void setTime(int index, @Nullable Time value) throws SQLException {
        put(index, value, PreparedStatement::setTime);
    }

    @Override
    public void setTimestamp(int index, @Nullable Timestamp value) throws SQLException {
        put(index, value, PreparedStatement::setTimestamp);
    }

    @Override
    public void setObject(int index, @Nullable Object value) throws SQLException {
        putObject(index, value, null, PreparedStatement::setObject);
    }

    @Override
    public void setRef(int index, @Nullable Ref value) throws SQLException {
        put(index, value, PreparedStatement::setRef);
    }

    @Override
    public void setBlob(int index, @Nullable Blob value) throws SQLException {
        putLargeObject(index, value, -1);
    }

    @Override
    public void setClob(int index, @Nullable Clob value) throws SQLException {
        putLargeObject(index, value, -1);
    }

    @Override
    public void setNClob(int index, @Nullable NClob value) throws SQLException {
        put(index, value, PreparedStatement::setNClob);
    }

    @Override
    public void setURL(int index, @Nullable URL value) throws SQLException {
        put(index, value, PreparedStatement::setURL);
    }

    @Override
    public void setRowId(int index, @Nullable RowId value) throws SQLException {
        put(index, value, PreparedStatement::setRowId);
    }

    @Override
    public void setSQLXML(int index, @Nullable SQLXML value) throws SQLException {
        put(index, value, PreparedStatement::setSQLXML);
    }

    @Override
    public void setBlob(int index, @Nullable InputStream value) throws SQLException {
        putLargeObject(index, value, -1);
    }

    @Override
    public void setClob(int index, @Nullable Reader value) throws SQLException {
        putLargeObject(index, value, -1);
    }

    @Override
    public void setNClob(int index, @Nullable Reader value) throws SQLException {
        put(index, value, PreparedStatement::setNClob);
    }

    @Override
    public void setNCharacterStream(int index, @Nullable Reader value) throws SQLException {
        put(index, value, PreparedStatement::setNCharacterStream);
    }

    @Override
    public void setBlob(int index, @Nullable InputStream value, long length) throws SQLException {
        putLargeObject(index, value, requireLength(length));
    }

    @Override
    public void setClob(int index, @Nullable Reader value, long length) throws SQLException {
        putLargeObject(index, value, requireLength(length));
    }

    @Override
    public void setNClob(int index, @Nullable Reader value, long length) throws SQLException {
        put(index, value, (statement, i, kept) -> statement.setNClob(i, kept, length));
    }

    @Override
    public void setNCharacterStream(int index, @Nullable Reader value, long length) throws SQLException {
        put(index, value, (statement, i, kept) -> statement.setNCharacterStream(i, kept, length));
    }

    @Override
    public void setDate(int index, @Nullable Date value, @Nullable Calendar calendar) throws SQLException {
        Calendar zone = copy(calendar);
        put(index, value, (statement, i, kept) -> statement.setDate(i, kept, zone));
    }

    @Override
    public void setTime(int index, @Nullable Time value, @Nullable Calendar calendar) throws SQLException {
        Calendar zone = copy(calendar);
        put(index, value, (statement, i, kept) -> statement.setTime(i, kept, zone));
    }

    @Override
    public void setTimestamp(int index, @Nullable Timestamp value, @Nullable Calendar calendar) throws SQLException {
        Calendar zone = copy(calendar);
        put(index, value, (statement, i, kept) -> statement.setTimestamp(i, kept, zone));
    }

    @Override
    public void setObject(int index, @Nullable Object value, int type) throws SQLException {
        putObject(
                index,
                value,
                type,
                new Parameters.Typed<>(type, (statement, i, kept) -> statement.setObject(i, kept, type)));
    }

    @Override
    public void setObject(int index, @Nullable Object value, int type, int scale) throws SQLException {
        putObject(
                index,
                value,
                type,
                new Parameters.Typed<>(type, (statement, i, kept) -> statement.setObject(i, kept, type, scale)));
    }

    @Override
    public void setObject(int index, @Nullable Object value, SQLType type) throws SQLException {
        putObject(
                index,
                value,
                type.getVendorTypeNumber(),
                new Parameters.Typed<>(type, (statement, i, kept) -> statement.setObject(i, kept, type)));
    }

    @Override
    public void setObject(int index, @Nullable Object value, SQLType type, int scale) throws SQLException {
        putObject(
                index,
                value,
                type.getVendorTypeNumber(),
                new Parameters.Typed<>(type, (statement, i, kept) -> statement.setObject(i, kept, type, scale)));
    }

    @Override
    public void setBinaryStream(int index, @Nullable InputStream value) throws SQLException {
        setBytes(index, read(value, -1));
    }

    @Override
    public void setBinaryStream(int index, @Nullable InputStream value, int length) throws SQLException {
        setBytes(index, read(value, length));
    }

    @Override
    public void setBinaryStream(int index, @Nullable InputStream value, long length) throws SQLException {
        setBytes(index, read(value, length));
    }

    @Override
    public void setAsciiStream(int index, @Nullable InputStream value) throws SQLException {
        setString(index, ascii(read(value, -1)));
    }

    @Override
    public void setAsciiStream(int index, @Nullable InputStream value, int length) throws SQLException {
        setString(index, ascii(read(value, length)));
    }

    @Override
    public void setAsciiStream(int index, @Nullable InputStream value, long length) throws SQLException {
        setString(index, ascii(read(value, length)));
    }

    @Override
    public void setCharacterStream(int index, @Nullable Reader value) throws SQLException {
        setString(index, read(value, -1));
    }

    @Override
    public void setCharacterStream(int index, @Nullable Reader value, int length) throws SQLException {
        setString(index, read(value, length));
    }

    @Override
    public void setCharacterStream(int index, @Nullable Reader value, long length) throws SQLException {
        setString(index, read(value, length));
    }
}
