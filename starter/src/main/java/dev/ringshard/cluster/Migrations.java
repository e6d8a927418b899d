package dev.ringshard.cluster;

import dev.ringshard.jdbc.Session;
import dev.ringshard.schema.MigrationScreen;
import java.util.Optional;

/** The application's own migrations, as they can be run on any shard. */
public interface Migrations {

    /** For an application whose schema something else makes. */
    Migrations NONE = new Migrations() {
        @Override
        public Standing standing(String shard, String url) {
            return Standing.CURRENT;
        }

        @Override
        public void run(String shard, String url) {}
    };

    /** How a shard's schema stands to this instance's migrations. */
    enum Standing {
        BEHIND,
        CURRENT,
        /** A newer version of the application has migrated it. */
        AHEAD
    }

    Standing standing(String shard, String url);

    /**
     * Returns a text that is equal on shards that have the same standing, and on which a run would do the same. Returns
     * nothing if the migrations must run on this shard in any case. It may be called for several shards at once, after
     * {@link #standing} has been for one.
     */
    default Optional<String> history(Session shard) {
        return Optional.empty();
    }

    /** Throws a {@link SetupException} that names the shard if a migration fails. */
    void run(String shard, String url);

    /** Runs them under a screen, if their statements can be shown to one. */
    default void run(String shard, String url, MigrationScreen screen) {
        run(shard, url);
    }
}
