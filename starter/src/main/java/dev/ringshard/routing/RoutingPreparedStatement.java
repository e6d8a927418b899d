package dev.ringshard.routing;

import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.sql.ParameterMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A prepared statement that is prepared on a shard only when it is executed, and again if its key leads elsewhere. */
final class RoutingPreparedStatement extends ParameterSetters {

    /** Registers an OUT parameter of a callable statement. */
    interface Registration {
        void run(Statement statement) throws SQLException;
    }

    private final String sql;
    private final Preparer preparer;
    private List<Registration> registrations = List.of();

    /** The text that shards prepare. It differs from {@link #sql} by a parameter for a generated key. */
    private String prepared;

    RoutingPreparedStatement(RoutingConnection connection, String sql, ResultKind kind, Preparer preparer) {
        super(connection, kind);
        this.sql = sql;
        this.prepared = sql;
        this.preparer = preparer;
    }

    void register(Registration registration) {
        registrations =
                Stream.concat(registrations.stream(), Stream.of(registration)).toList();
    }

    @Override
    Statement create(Connection shard) throws SQLException {
        return preparer.prepare(shard, prepared);
    }

    @Override
    Statement ready(Link link, Call call) throws SQLException {
        prepareAs(call.sql());
        Statement statement = on(link);
        requireNonNull(call.parameters()).bind((PreparedStatement) statement);
        for (int i = 0; i < registrations.size(); i++) {
            registrations.get(i).run(statement);
        }
        return statement;
    }

    @Override
    void addToBatch(Statement statement, Call call) throws SQLException {
        requireNonNull(call.parameters()).bind((PreparedStatement) statement);
        ((PreparedStatement) statement).addBatch();
    }

    @Override
    Statement create(Connection shard, String text) throws SQLException {
        return preparer.prepare(shard, text);
    }

    @Override
    RoutingStatement sibling() {
        return new RoutingPreparedStatement(connection, sql, kind, preparer);
    }

    @Override
    long executeEntry(Call call) throws SQLException {
        return resolveAndRun(call, preparer, (statement, text) -> ((PreparedStatement) statement).executeLargeUpdate());
    }

    private <T> T run(Execution<T> execution) throws SQLException {
        return run(new Call(sql, parameters, connection.keyInScope()), preparer, execution);
    }

    private void prepareAs(String text) throws SQLException {
        if (!text.equals(prepared)) {
            detach();
            prepared = text;
        }
    }

    @Override
    <T> T runText(String text, Preparer other, Execution<T> execution) throws SQLException {
        throw takesNoText();
    }

    @Override
    public void addBatch(String text) throws SQLException {
        throw takesNoText();
    }

    private static SQLException takesNoText() {
        return new SQLException("A prepared statement cannot be given other SQL.", "42809");
    }

    @Override
    public ResultSet executeQuery() throws SQLException {
        return wrap(run((statement, text) -> ((PreparedStatement) statement).executeQuery()));
    }

    @Override
    public int executeUpdate() throws SQLException {
        return run((statement, text) -> ((PreparedStatement) statement).executeUpdate());
    }

    @Override
    public long executeLargeUpdate() throws SQLException {
        return run((statement, text) -> ((PreparedStatement) statement).executeLargeUpdate());
    }

    @Override
    public boolean execute() throws SQLException {
        return run((statement, text) -> ((PreparedStatement) statement).execute());
    }

    @Override
    public void addBatch() throws SQLException {
        addCall(sql, parameters.copy());
    }

    @Override
    public void clearParameters() throws SQLException {
        requireOpen();
        parameters.clear();
    }

    @Override
    public @Nullable ResultSetMetaData getMetaData() throws SQLException {
        PreparedStatement statement = (PreparedStatement) current();
        return isCombined()
                ? statement.getMetaData()
                : StatementDescriptions.readDescription(statement.getConnection(), statement::getMetaData);
    }

    @Override
    public ParameterMetaData getParameterMetaData() throws SQLException {
        prepareAs(sql);
        PreparedStatement statement = (PreparedStatement) onAnyShard();
        parameters.bind(statement);
        return StatementDescriptions.readDescription(statement.getConnection(), statement::getParameterMetaData);
    }

    @Override
    public String toString() {
        return sql;
    }
}
