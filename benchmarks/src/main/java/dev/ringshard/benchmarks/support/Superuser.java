package dev.ringshard.benchmarks.support;

import dev.ringshard.jdbc.Session;
import dev.ringshard.testkit.PostgresServer;

/** Runs SQL that is for a whole server. */
public final class Superuser {
    private Superuser() {}

    public static void execute(PostgresServer server, String sql) {
        try (Session session = new Session(server.toString(), server.connectAsSuperuser("postgres"))) {
            session.execute(sql);
        }
    }
}
