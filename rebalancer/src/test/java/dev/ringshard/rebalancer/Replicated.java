package dev.ringshard.rebalancer;

import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import dev.ringshard.testkit.PostgresServer;
import java.util.List;

/** A primary with two asynchronous standbys, which tests share. Each must leave them running and replaying. */
public final class Replicated {

    public static final PostgresServer PRIMARY =
            PostgresCluster.builder().durable(false).start().server(0);
    public static final List<PostgresServer> STANDBYS = List.of(PRIMARY.startStandby(), PRIMARY.startStandby());

    private Replicated() {}

    public static List<String> standbysOf(Database database) {
        return STANDBYS.stream().map(standby -> standby.copyOf(database).url()).toList();
    }

    public static void catchUp() {
        for (PostgresServer standby : STANDBYS) {
            standby.resumeReplay();
            standby.awaitReplayOf(PRIMARY);
        }
    }
}
