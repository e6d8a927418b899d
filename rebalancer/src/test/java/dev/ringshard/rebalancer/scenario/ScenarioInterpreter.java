package dev.ringshard.rebalancer.scenario;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.rebalancer.scenario.ScenarioSession.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.ListIterator;
import java.util.Map;
import java.util.StringJoiner;
import org.awaitility.core.ConditionTimeoutException;
import org.springframework.core.NestedExceptionUtils;

/** Executes the lines of a {@code .case} file, and asserts that Ringshard's results equal the twin's. */
final class ScenarioInterpreter implements AutoCloseable {

    /** A refusal that the line permits. It ends the scenario successfully. */
    private static final class PermittedRefusal extends Exception {
        private static final long serialVersionUID = 1;

        PermittedRefusal(Exception cause) {
            super(NestedExceptionUtils.getMostSpecificCause(cause).toString(), cause);
        }
    }

    private record SessionPair(ScenarioSession sharded, ScenarioSession twin) {}

    private record ResultPair(Result actual, Result expected) {}

    private final ScenarioCluster cluster;
    private final Map<String, SessionPair> sessions = new HashMap<>();
    private String sessionName = "a";
    private Object shardKey;

    ScenarioInterpreter(ScenarioCluster cluster) {
        this.cluster = cluster;
    }

    void runFile(Path file) throws IOException {
        ListIterator<String> lines = Files.readAllLines(file).listIterator();
        while (lines.hasNext()) {
            String line = lines.next().strip();
            String location = file.getFileName() + ":" + lines.nextIndex() + ": " + line;
            try {
                if (line.equals("@migration")) {
                    cluster.addMigration(readMigration(lines));
                } else if (!line.isEmpty() && !line.startsWith("#")) {
                    executeLine(line);
                }
            } catch (PermittedRefusal refusal) {
                System.out.println(location + " ended the scenario with " + refusal.getMessage());
                return;
            } catch (SQLException | RuntimeException | AssertionError e) {
                throw new AssertionError(location + "\n" + e.getMessage(), e);
            }
        }
    }

    private static String readMigration(ListIterator<String> lines) {
        StringJoiner sql = new StringJoiner("\n");
        for (String line = lines.next(); !line.strip().equals("@end"); line = lines.next()) {
            sql.add(line);
        }
        return sql.toString();
    }

    private void executeLine(String markedLine) throws SQLException, PermittedRefusal {
        boolean permitsRefusal = markedLine.startsWith("? ");
        boolean permitsSerializationFailure = markedLine.startsWith("?? ");
        String line = markedLine.replaceFirst("^\\?\\?? +", "");
        String[] parts = line.split(" +", 2);
        String argument = parts.length > 1 ? parts[1] : "";
        List<String> words = argument.isEmpty() ? List.of() : List.of(argument.split(" +"));
        switch (parts[0]) {
            case "@shards" -> cluster.configureShards(Integer.parseInt(argument));
            case "@tables" -> words.forEach(table -> setProperty("ringshard.tables." + table));
            case "@property" -> setProperty(argument);
            case "@start" -> {
                closeSessions();
                cluster.stopApplication();
                cluster.startTwin();
                try {
                    cluster.startApplication();
                } catch (RuntimeException e) {
                    throwRefusal(e, permitsRefusal);
                }
            }
            case "@add" -> {
                try {
                    cluster.addShards(words);
                } catch (ConditionTimeoutException e) {
                    throw e;
                } catch (RuntimeException e) {
                    throwRefusal(e, permitsRefusal);
                }
            }
            case "@key" -> shardKey = parseKey(argument);
            case "@session" -> sessionName = argument;
            case "@on", "@superuser" -> {
                String[] serversAndSql = argument.split(" +", 2);
                for (String serverName : serversAndSql[0].split(",", -1)) {
                    cluster.executeDirectly(serverName, serversAndSql[1], parts[0].equals("@superuser"));
                }
            }
            case "@spread" -> assertThat(cluster.findShardsWithRows(argument)).hasSizeGreaterThan(1);
            case "@attempt" -> executeOnBoth(argument);
            case "@fails" -> {
                ResultPair results = executeOnBoth(argument);
                assertThat((Throwable) results.expected().error())
                        .as("the twin's error")
                        .isNotNull();
                assertThat((Throwable) results.actual().error())
                        .as("Ringshard's error")
                        .isNotNull();
            }
            default -> {
                ResultPair results = executeOnBoth(line);
                Result actual = results.actual();
                if ((permitsRefusal && actual.hasSqlStatePrefix("RS"))
                        || (permitsSerializationFailure && actual.hasSqlStatePrefix("40001"))) {
                    throw new PermittedRefusal(actual.error());
                }
                assertThat(actual.toComparableValue())
                        .as(
                                "Ringshard's error: %s; the twin's: %s",
                                actual.error(), results.expected().error())
                        .isEqualTo(results.expected().toComparableValue());
            }
        }
    }

    private static void throwRefusal(RuntimeException failure, boolean permitsRefusal) throws PermittedRefusal {
        if (permitsRefusal) {
            throw new PermittedRefusal(failure);
        }
        throw failure;
    }

    private static Object parseKey(String text) {
        if (text.matches("-?[0-9]+")) {
            return Long.valueOf(text);
        }
        return text.isEmpty() ? null : text.replaceFirst("^s:", "");
    }

    private void setProperty(String assignment) {
        String[] nameAndValue = assignment.split("=", 2);
        cluster.setProperty(nameAndValue[0], nameAndValue[1]);
    }

    private ResultPair executeOnBoth(String line) throws SQLException {
        if (!sessions.containsKey(sessionName)) {
            sessions.put(
                    sessionName,
                    new SessionPair(
                            new ScenarioSession(cluster.getShardedDataSource().getConnection()),
                            new ScenarioSession(cluster.getTwinDataSource().getConnection())));
        }
        SessionPair session = sessions.get(sessionName);
        Result expected = session.twin().executeLine(line);
        Result actual = shardKey == null
                ? session.sharded().executeLine(line)
                : cluster.getShards().call(shardKey, () -> session.sharded().executeLine(line));
        return new ResultPair(actual, expected);
    }

    private void closeSessions() throws SQLException {
        for (SessionPair session : sessions.values()) {
            session.sharded().close();
            session.twin().close();
        }
        sessions.clear();
    }

    @Override
    public void close() throws SQLException {
        closeSessions();
    }
}
