package dev.ringshard.catalog;

import dev.ringshard.SetupException;
import dev.ringshard.jdbc.Session;
import dev.ringshard.jdbc.Sql;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;

/**
 * One of the two versioned sets of objects that Ringshard keeps in schema {@code ringshard}. Its history table has a row
 * for each migration that was applied. The row's {@code version} is null if older releases can go on using the database,
 * so the highest {@code version} is the format that a release must know.
 */
public final class StoredFormat {
    private static final Pattern CREATE = Pattern.compile(
            "^CREATE (?:UNLOGGED )?(TABLE|VIEW|SEQUENCE|FUNCTION|TYPE) ringshard\\.(\\w+)", Pattern.MULTILINE);

    /** A script {@code V<version>__<description>.sql}, with the kind of each object that it creates, by name. */
    private record Migration(int version, String fileName, String sql, Map<String, String> objects) {}

    private final String historyTable;
    private final int requiredVersion;
    private final List<Migration> migrations;

    /**
     * @param owner a class whose package holds the migrations in {@code format/}
     * @param requiredVersion the last migration that locks out the releases that do not have it
     */
    public StoredFormat(Class<?> owner, String historyTable, int requiredVersion) {
        this.historyTable = Sql.name("ringshard", historyTable);
        this.requiredVersion = requiredVersion;
        this.migrations = loadMigrations(owner);
    }

    /** Returns whether the database has any version of the format. Refuses one that this release cannot use. */
    public boolean existsOn(Session session) {
        return readVersion(session) > 0;
    }

    /** Returns whether the database has the format, and lacks some of this release's migrations. */
    public boolean isOutdatedOn(Session session) {
        int storedVersion = readVersion(session);
        return storedVersion > 0 && storedVersion < migrations.getLast().version();
    }

    /** Like {@link #existsOn}, but false too if an object of the stored version has been dropped. */
    public boolean isWholeOn(Session session) {
        int storedVersion = readVersion(session);
        String[] objectNames = migrations.stream()
                .filter(migration -> migration.version() <= storedVersion)
                .flatMap(migration -> migration.objects().keySet().stream())
                .toArray(String[]::new);
        return storedVersion > 0 && session.isTrue("""
                SELECT ?::name[] <@ ARRAY(SELECT relname FROM pg_class WHERE relnamespace = 'ringshard'::regnamespace
                                          UNION ALL SELECT proname FROM pg_proc WHERE pronamespace = 'ringshard'::regnamespace)
                """, (Object) objectNames);
    }

    /** Drops what is left of the format, and whatever depends on that, so that it can be installed afresh. */
    public void erase(Session session) {
        session.transaction(
                "DROP TABLE IF EXISTS " + historyTable,
                () -> migrations.forEach(migration -> migration
                        .objects()
                        .forEach((name, kind) -> session.execute(
                                "DROP " + kind + " IF EXISTS " + Sql.name("ringshard", name) + " CASCADE"))));
    }

    /** Creates or upgrades the format in one transaction. Any number of processes may call it at once. */
    public void install(Session session) {
        if (readVersion(session) >= migrations.getLast().version()) {
            return;
        }
        session.politely(() -> {
            session.execute("SELECT pg_advisory_xact_lock(1380537172, 20); SET LOCAL search_path = pg_catalog");
            int storedVersion = readVersion(session);
            if (storedVersion == 0) {
                createHistory(session);
            }
            migrations.stream()
                    .filter(migration -> migration.version() > storedVersion)
                    .forEach(migration -> apply(session, migration));
        });
    }

    private void createHistory(Session session) {
        // CREATE SCHEMA IF NOT EXISTS needs the CREATE privilege on the database even if the schema exists.
        if (!session.hasRow("SELECT FROM pg_namespace WHERE nspname = 'ringshard'")) {
            session.execute("CREATE SCHEMA ringshard");
        }
        session.execute("""
                CREATE TABLE IF NOT EXISTS %s (
                    installed_rank integer PRIMARY KEY, version text, description text NOT NULL, type text NOT NULL,
                    script text NOT NULL, checksum integer, installed_by text NOT NULL,
                    installed_on timestamp NOT NULL DEFAULT now(), execution_time integer NOT NULL, success boolean NOT NULL)
                """.formatted(historyTable));
    }

    private void apply(Session session, Migration migration) {
        session.execute(migration.sql());
        session.update(
                """
                INSERT INTO %1$s (installed_rank, version, description, type, script, installed_by, execution_time, success)
                SELECT coalesce(max(installed_rank), 0) + 1, ?::text, '', 'SQL', ?, current_user, 0, true FROM %1$s
                """.formatted(historyTable),
                migration.version() <= requiredVersion ? String.valueOf(migration.version()) : null,
                migration.fileName());
    }

    private int readVersion(Session session) {
        // A query, unlike to_regclass, sees a table that was created while this transaction waited for its lock.
        if (!session.isTrue("""
                SELECT true FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
                WHERE nspname = 'ringshard' AND relname = (pg_catalog.parse_ident(?))[2]::name
                """, historyTable)) {
            return 0;
        }
        int knownVersion = migrations.getLast().version();
        return session.first(
                        "SELECT max(version::int), max(substring(script FROM '^V([0-9]+)__')::int) FROM " + historyTable
                                + " WHERE success",
                        (row, _) -> {
                            if (row.getInt(1) > knownVersion) {
                                throw new SetupException(
                                        "Shard %s holds Ringshard's format %d, and this release knows only format %d."
                                                .formatted(session.shard(), row.getInt(1), knownVersion),
                                        "Upgrade Ringshard.");
                            }
                            return row.getInt(2);
                        })
                .orElseThrow();
    }

    private static List<Migration> loadMigrations(Class<?> owner) {
        List<Migration> migrations = new ArrayList<>();
        try {
            for (Resource file : new PathMatchingResourcePatternResolver(owner.getClassLoader())
                    .getResources("classpath:" + owner.getPackageName().replace('.', '/') + "/format/V*__*.sql")) {
                String fileName = Objects.requireNonNull(file.getFilename());
                String sql = file.getContentAsString(StandardCharsets.UTF_8);
                Map<String, String> objects = new LinkedHashMap<>();
                CREATE.matcher(sql).results().forEach(match -> objects.put(match.group(2), match.group(1)));
                migrations.add(new Migration(
                        Integer.parseInt(fileName, 1, fileName.indexOf('_'), 10), fileName, sql, objects));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        migrations.sort(Comparator.comparingInt(Migration::version));
        return List.copyOf(migrations);
    }
}
