package dev.ringshard.routing;

import dev.ringshard.App;
import dev.ringshard.Cluster;
import dev.ringshard.testkit.Database;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import javax.sql.DataSource;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.core.simple.JdbcClient;

/** The rows of the cases, once on three shards and once in one plain database. Tests roll back what they write. */
final class Shop {

    private static final List<String> SHARDED = List.of("customers", "orders", "invoices", "lines", "\"Notes\"");

    static final Cluster CLUSTER = Cluster.of(3);
    static final Database PLAIN = Cluster.SERVER.createDatabase();
    static final App APP = start();

    private Shop() {}

    static String read(String file) {
        try {
            return new ClassPathResource("cases/" + file).getContentAsString(StandardCharsets.UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static App start() {
        List<String> scripts = List.of(read("shop.sql"), read("more.sql"));
        scripts.forEach(PLAIN::execute);
        scripts.forEach(script -> CLUSTER.execute(script.substring(0, script.indexOf("\nINSERT"))));
        App.Builder builder = CLUSTER.app()
                .property("spring.flyway.enabled", false)
                .property("spring.datasource.hikari.maximum-pool-size", 2)
                .property("spring.datasource.hikari.connection-timeout", 3000);
        SHARDED.forEach(table -> builder.table(table, "customer_id"));
        App app = builder.start();
        JdbcClient plain = JdbcClient.create(PLAIN.dataSource());
        for (String table : SHARDED) {
            plain.sql("SELECT customer_id, jsonb_agg(t) FROM " + table + " t GROUP BY 1")
                    .query(row -> {
                        String rows = row.getString(2);
                        app.shards()
                                .run(
                                        row.getLong(1),
                                        () -> app.jdbc()
                                                .sql("INSERT INTO " + table
                                                        + " SELECT * FROM jsonb_populate_recordset(NULL::" + table
                                                        + ", ?::jsonb)")
                                                .param(rows)
                                                .update());
                    });
        }
        app.jdbc().sql("INSERT INTO countries VALUES ('US', 1), ('DE', 2)").update();
        return app;
    }

    /** Runs a statement in a transaction that is rolled back, and returns its results as text. */
    static List<String> outcome(DataSource source, String sql, List<String> parameters) throws SQLException {
        try (Connection connection = source.getConnection()) {
            connection.setAutoCommit(false);
            return outcome(connection, sql, parameters);
        }
    }

    static List<String> outcome(Connection connection, String sql, List<String> parameters) throws SQLException {
        List<String> lines = new ArrayList<>();
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < parameters.size(); i++) {
                statement.setObject(i + 1, value(connection, parameters.get(i)));
            }
            for (boolean rows = statement.execute();
                    rows || statement.getUpdateCount() >= 0;
                    rows = statement.getMoreResults()) {
                if (!rows) {
                    lines.add("count " + statement.getUpdateCount());
                }
                for (ResultSet row = statement.getResultSet(); rows && row.next(); ) {
                    StringJoiner line = new StringJoiner(" | ");
                    for (int i = 1; i <= row.getMetaData().getColumnCount(); i++) {
                        line.add(row.getMetaData().getColumnLabel(i) + "=" + row.getString(i));
                    }
                    lines.add(line.toString());
                }
            }
        }
        return lines;
    }

    private static Object value(Connection connection, String text) throws SQLException {
        if (text.startsWith("s:")) {
            return text.substring(2);
        }
        if (!text.contains(":")) {
            return Long.valueOf(text);
        }
        long[] numbers = Arrays.stream(text.substring(2).split(","))
                .mapToLong(Long::parseLong)
                .toArray();
        return text.startsWith("l:")
                ? numbers
                : connection.createArrayOf(
                        "bigint", Arrays.stream(numbers).boxed().toArray());
    }
}
