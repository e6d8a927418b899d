package dev.ringshard.testkit;

import java.util.Map;

/** The databases of {@link AutoConfigureShards}, home first, and the server that holds them. */
public record ShardDatabases(Map<String, Database> byName, PostgresServer server) {}
