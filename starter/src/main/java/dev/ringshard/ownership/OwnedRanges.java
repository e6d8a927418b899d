package dev.ringshard.ownership;

import dev.ringshard.ring.Ranges;
import java.sql.Array;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** What each shard last said that it owns. The ranges may be thousands, so a shard sends them only when they have changed. */
public final class OwnedRanges {

    private static final String HOLDINGS = "FROM ringshard.transfer WHERE state = 'open' AND last_word <> '{}'";

    /** The query for a shard's answer in the asker's snapshot. Its parameter is the stamp of the answer before. */
    public static final String QUERY = """
            SELECT stamp, CASE WHEN stamp <> ? THEN ARRAY(SELECT concat_ws(' ', move, planned_on, last_word) %s) END AS holdings
            FROM (SELECT coalesce(sum(hashtextextended(move::text || state, 0)), 0)::text AS stamp
                  FROM ringshard.transfer WHERE state IN ('open', 'gone')) hand_overs""".formatted(HOLDINGS);

    /**
     * What a shard owns.
     *
     * @param stamp stands for the hand-overs that the shard has been through, and so for the rest of the answer
     * @param ranges those of all the holdings together
     */
    public record Answer(String stamp, List<Holding> holdings, Ranges ranges) {
        private static final Answer NONE = new Answer("", List.of(), Ranges.NONE);
    }

    private final Map<String, Answer> answers = new ConcurrentHashMap<>();

    /** Returns what a shard owns in the connection's snapshot. */
    public Answer ask(String shard, Connection connection) throws SQLException {
        Answer last = last(shard);
        try (PreparedStatement statement = connection.prepareStatement(QUERY)) {
            statement.setString(1, last.stamp());
            ResultSet row = statement.executeQuery();
            row.next();
            return read(shard, last, row);
        }
    }

    /**
     * Enters the gate first, so that the shard keeps what it owns until the transaction ends. The row lock makes
     * PostgreSQL refuse a snapshot in which it still owns something that has left.
     */
    public Answer askThroughGate(String shard, Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.setFetchSize(0); // A cursor would lock only the rows that it has fetched.
            statement.execute(Holding.ENTER_GATE + "; SELECT " + HOLDINGS + " FOR SHARE");
        }
        return ask(shard, connection);
    }

    public Answer last(String shard) {
        return answers.getOrDefault(shard, Answer.NONE);
    }

    /** Reads a row of {@link #QUERY}, which was given the stamp of {@code last}. */
    public Answer read(String shard, Answer last, ResultSet row) throws SQLException {
        Array sent = row.getArray("holdings");
        if (sent == null) {
            return last;
        }
        List<Holding> holdings =
                Arrays.stream((String[]) sent.getArray()).map(Holding::parse).toList();
        Ranges all = new Ranges(holdings.stream()
                .flatMap(holding -> holding.ranges().list().stream())
                .toList());
        Answer answer = new Answer(row.getString("stamp"), holdings, all);
        answers.put(shard, answer);
        return answer;
    }
}
