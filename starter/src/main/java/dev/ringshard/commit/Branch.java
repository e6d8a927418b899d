package dev.ringshard.commit;

import java.sql.Connection;

/** A transaction's part on one shard. The connection is not in autocommit mode. */
public record Branch(String shard, Connection connection) {}
