package dev.ringshard;

import static dev.ringshard.Starts.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;

import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.flywaydb.core.api.MigrationVersion;
import org.flywaydb.core.api.migration.Context;
import org.flywaydb.core.api.migration.JavaMigration;
import org.junit.jupiter.api.Test;
import org.springframework.boot.flyway.autoconfigure.FlywayMigrationStrategy;
import org.springframework.jdbc.core.JdbcTemplate;

class FlywayTest {

    /** A Java migration that prepares and runs one statement. */
    record InJava(String version, String sql) implements JavaMigration {
        @Override
        public MigrationVersion getVersion() {
            return MigrationVersion.fromVersion(version);
        }

        @Override
        public String getDescription() {
            return "in Java";
        }

        @Override
        public Integer getChecksum() {
            return 1;
        }

        @Override
        public boolean canExecuteInTransaction() {
            return true;
        }

        @Override
        public void migrate(Context context) throws SQLException {
            try (PreparedStatement statement = context.getConnection().prepareStatement(sql)) {
                statement.execute();
            }
        }
    }

    private final Cluster cluster = Cluster.of(2);

    @Test
    void ordinarySettingsApplyToEveryShard() {
        App.Builder app = cluster.app()
                .schema("CREATE TABLE orders (customer_id bigint, ${column} text); CREATE TABLE log (line text)")
                .migration("afterMigrate.sql", "INSERT INTO log VALUES ('callback')")
                .migration("R__view.sql", "CREATE OR REPLACE VIEW edition AS SELECT 1 AS n")
                .bean(JavaMigration.class, new InJava("2", "ALTER TABLE orders ADD total int"))
                .bean(FlywayMigrationStrategy.class, flyway -> {
                    flyway.migrate();
                    new JdbcTemplate(flyway.getConfiguration().getDataSource())
                            .update("INSERT INTO shop.log VALUES ('strategy')");
                })
                .table("shop.orders", "customer_id")
                .property("spring.flyway.placeholders.column", "remark")
                .property("spring.flyway.schemas", "shop")
                .property("spring.flyway.table", "history");
        app.start().close();
        assertThat(cluster.everywhere("SELECT line FROM shop.log"))
                .containsExactly("home:callback", "home:strategy", "s1:callback", "s1:strategy");

        app.migration("R__view.sql", "CREATE OR REPLACE VIEW edition AS SELECT 2 AS n")
                .start()
                .close();
        assertThat(cluster.everywhere("SELECT n FROM shop.edition")).containsExactly("home:2", "s1:2");
        assertThat(cluster.everywhere("SELECT count(remark) + count(total) FROM shop.orders"))
                .containsExactly("home:0", "s1:0");
        assertThat(cluster.everywhere("SELECT max(version) FROM shop.history")).containsExactly("home:2", "s1:2");
    }

    @Test
    void aSchemaMadeElsewhereNeedsNoMigrations() {
        cluster.execute(App.SHOP);
        App.Builder app = cluster.app().table("orders", "customer_id");
        app.start().close();
        app.schema("not SQL").property("spring.flyway.enabled", false).start().close();
        assertThat(cluster.everywhere("SELECT to_regclass('flyway_schema_history') IS NULL"))
                .containsExactly("home:t", "s1:t");
    }

    @Test
    void aMigrationThatFailsOnOneShardNamesItAndTheNextStartCarriesOn() {
        App.Builder app = cluster.app().shop();
        try (App first = app.start()) {
            cluster.database("s1").execute("INSERT INTO customers VALUES (" + first.keyOn("s1") + ", NULL)");
        }
        app.migration(
                        "V2__names.sql",
                        "ALTER TABLE customers ALTER name SET NOT NULL; CREATE TABLE notes (customer_id bigint)")
                .table("notes", "customer_id");
        assertThat(assertRefused(app, "failed on shard s1", "carries on"))
                .hasMessageContainingAll("V2__names.sql", "contains null values");

        cluster.database("s1").execute("UPDATE customers SET name = ''");
        app.start().close();
        assertThat(cluster.everywhere("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'notes'::regclass"))
                .containsExactly("home:4", "s1:4");
    }
}
