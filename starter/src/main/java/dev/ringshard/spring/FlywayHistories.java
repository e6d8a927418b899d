package dev.ringshard.spring;

import dev.ringshard.jdbc.Session;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.flywaydb.core.api.callback.Event;
import org.flywaydb.core.api.configuration.Configuration;
import org.flywaydb.core.api.migration.Context;
import org.flywaydb.core.api.resolver.MigrationResolver;
import org.flywaydb.core.api.resolver.ResolvedMigration;
import org.flywaydb.core.api.resource.LoadableResource;
import org.springframework.util.FileCopyUtils;
import org.springframework.util.StringUtils;

/**
 * Reads Flyway's history of a shard, where that alone decides what Flyway would do there. It joins a run of Flyway as a
 * resolver that finds nothing, in order to see the same files.
 */
final class FlywayHistories implements MigrationResolver {
    /** Flyway would create a missing schema or history table. */
    private static final String TABLE = """
            SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
            WHERE nspname = coalesce(?, current_schema) AND relname = ?
              AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
              AND ?::text[] <@ ARRAY(SELECT nspname::text FROM pg_namespace)
            """;

    private final Configuration flyway;
    private volatile boolean filesAreAlikeEverywhere;

    FlywayHistories(Configuration flyway) {
        this.flyway = flyway;
    }

    /** Returns nothing if Flyway must run on the shard whatever its history, or has not shown its files yet. */
    Optional<String> of(Session shard) {
        if (!filesAreAlikeEverywhere || runsCode()) {
            return Optional.empty();
        }
        String[] schemas = flyway.getSchemas();
        String schema =
                flyway.getDefaultSchema() != null || schemas.length == 0 ? flyway.getDefaultSchema() : schemas[0];
        return shard.strings(TABLE, schema, flyway.getTable(), schemas).stream()
                .findFirst()
                .map(table -> String.join(
                        "\n",
                        shard.strings("SELECT (version, description, type, script, checksum, success)::text FROM "
                                + table + " ORDER BY installed_rank")));
    }

    private boolean runsCode() {
        return flyway.getCallbacks().length + flyway.getCallbackLocations().length + flyway.getResolvers().length > 0
                || flyway.getInitSql() != null;
    }

    @Override
    public Collection<ResolvedMigration> resolveMigrations(Context context) {
        filesAreAlikeEverywhere = context.resourceProvider.getResources("", new String[] {""}).stream()
                .noneMatch(file -> isCallback(file) || mayDependOnShard(file));
        return List.of();
    }

    private static boolean isCallback(LoadableResource file) {
        return Arrays.stream(Event.values())
                .anyMatch(event -> StringUtils.startsWithIgnoreCase(file.getFilename(), event.getId()));
    }

    /** A placeholder such as flyway:database is part of a repeatable migration's checksum, and can be a script's condition. */
    private boolean mayDependOnShard(LoadableResource file) {
        String name = file.getFilename();
        try {
            return (name.startsWith(flyway.getRepeatableSqlMigrationPrefix() + flyway.getSqlMigrationSeparator())
                            || name.endsWith(".conf"))
                    && FileCopyUtils.copyToString(file.read())
                            .toLowerCase(Locale.ROOT)
                            .contains("flyway" + flyway.getPlaceholderSeparator());
        } catch (IOException unreadable) {
            return true;
        }
    }
}
