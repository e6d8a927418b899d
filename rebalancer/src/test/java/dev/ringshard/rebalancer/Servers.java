package dev.ringshard.rebalancer;

import dev.ringshard.testkit.PostgresCluster;
import dev.ringshard.testkit.PostgresServer;

/** The PostgreSQL server that tests share when they crash nothing. Each shard is a database of its own on it. */
public final class Servers {

    private static final PostgresServer SHARED = PostgresCluster.builder()
            .servers(1)
            .durable(false)
            .setting("max_connections", "300")
            .start()
            .server(0);

    private Servers() {}

    public static PostgresServer shared() {
        return SHARED;
    }
}
