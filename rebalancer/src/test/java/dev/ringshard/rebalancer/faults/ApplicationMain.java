package dev.ringshard.rebalancer.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ringshard.catalog.Shard;
import dev.ringshard.cluster.Migrations;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Threads;
import dev.ringshard.rebalancer.Instance;
import dev.ringshard.router.View;
import dev.ringshard.schema.TableSettings;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** An application process. It runs the ledger's statements for each {@link Teller} that connects, and judges nothing. */
final class ApplicationMain {

    static final Duration LEASE = Duration.ofMillis(1500);

    private static final Pattern PARAMETER = Pattern.compile(":account|:posting");

    private final Instance instance;
    private Connection connection;
    private View began;
    private boolean beganLeased;

    private ApplicationMain(Instance instance) {
        this.instance = instance;
    }

    public static void main(String[] arguments) throws IOException {
        Parent parent = new Parent();
        Threads.named("parent").execute(() -> parent.obey(command -> {}));
        Connector connector = parent.connector();
        try (Instance instance = new Instance(
                        connector,
                        Migrations.NONE,
                        new TableSettings(Ledger.TABLES, List.of()),
                        List.of(Shard.wanted(Connector.HOME, connector.homeUrl(), 1)),
                        LEASE);
                ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
            parent.say("port " + listener.getLocalPort());
            while (!listener.isClosed()) {
                Socket teller = listener.accept();
                Threads.named("teller").execute(() -> new ApplicationMain(instance).serve(teller));
            }
        }
    }

    private void serve(Socket teller) {
        try (teller) {
            teller.setTcpNoDelay(true);
            PrintStream out = new PrintStream(teller.getOutputStream(), true, UTF_8);
            new BufferedReader(new InputStreamReader(teller.getInputStream(), UTF_8))
                    .lines()
                    .forEach(request -> out.print(answer(List.of(request.split(" ", -1))) + "\n"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A failure ends the transaction, and says whether the lease broke while that ran. */
    private String answer(List<String> request) {
        try {
            return "ok " + run(request);
        } catch (SQLException | RuntimeException e) {
            boolean leaseBroke = beganLeased && !began.isLeased();
            try {
                connection.close();
            } catch (SQLException closing) {
                e.addSuppressed(closing);
            }
            if (!leaseBroke) {
                e.printStackTrace(System.err);
            }
            return (leaseBroke ? "lapsed " : "error ") + e.toString().replace('\n', ' ');
        }
    }

    private String run(List<String> request) throws SQLException {
        switch (request.getFirst()) {
            case "begin" -> begin(Integer.parseInt(request.get(1)));
            case "commit" -> commit();
            default -> {
                long account = Long.parseLong(request.get(1));
                Ledger.Step step = Ledger.Step.valueOf(request.getFirst());
                return execute(step, account, Long.parseLong(request.get(2)));
            }
        }
        return "";
    }

    private void begin(int isolation) throws SQLException {
        began = instance.router.view();
        beganLeased = began.isLeased();
        connection = instance.dataSource.getConnection();
        if (isolation != Connection.TRANSACTION_NONE) {
            connection.setTransactionIsolation(isolation);
            connection.setAutoCommit(false);
        }
    }

    private void commit() throws SQLException {
        if (!connection.getAutoCommit()) {
            connection.commit();
        }
        connection.close();
    }

    /** Returns the rows, or the update count. */
    private String execute(Ledger.Step step, long account, long posting) {
        try (PreparedStatement statement =
                connection.prepareStatement(PARAMETER.matcher(step.sql).replaceAll("?"))) {
            int index = 1;
            for (MatchResult parameter : PARAMETER.matcher(step.sql).results().toList()) {
                statement.setLong(index++, parameter.group().equals(":account") ? account : posting);
            }
            if (!statement.execute()) {
                return Integer.toString(statement.getUpdateCount());
            }
            List<String> rows = new ArrayList<>();
            for (ResultSet row = statement.getResultSet(); row.next(); ) {
                rows.add(row.getString(1));
            }
            return String.join(" ", rows);
        } catch (SQLException e) {
            throw new IllegalStateException(e.getSQLState() + " " + e, e);
        }
    }
}
