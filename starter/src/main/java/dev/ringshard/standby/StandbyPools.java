package dev.ringshard.standby;

import dev.ringshard.jdbc.Session;
import dev.ringshard.ownership.Identity;
import java.util.function.Consumer;
import org.springframework.jdbc.datasource.SimpleDriverDataSource;

/** Where a router keeps the pools of its standbys. */
public interface StandbyPools {

    /** Opens a pool, each of whose connections must pass {@code check}. Returns a name that no other pool ever has. */
    String open(Identity shard, SimpleDriverDataSource database, Consumer<Session> check);

    /** Lends no more. With {@code gently}, the borrowers may finish. */
    void close(String name, boolean gently);
}
