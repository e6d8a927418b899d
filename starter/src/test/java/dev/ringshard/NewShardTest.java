package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class NewShardTest {

    @Test
    void rowsThatAMigrationWouldCarryIntoAShardedTableAreNotTakenForSeeds() {
        Cluster cluster = Cluster.of(2);
        cluster.database("s1").execute("CREATE TABLE purchases (customer_id bigint); INSERT INTO purchases VALUES (1)");
        App.Builder app = cluster.app()
                .schema(
                        "CREATE TABLE IF NOT EXISTS purchases (customer_id bigint); ALTER TABLE purchases RENAME TO orders")
                .property("spring.flyway.baseline-on-migrate", true)
                .property("spring.flyway.baseline-version", 0)
                .table("orders", "customer_id");

        assertThatThrownBy(app::start).hasStackTraceContaining("table purchases holds rows");
        assertThat(cluster.on("s1")
                        .sql("SELECT count(*) FROM purchases")
                        .query(Long.class)
                        .single())
                .isOne();
    }

    @Test
    void homesUrlParametersHoldOnEveryShard() {
        Cluster cluster = Cluster.of(2);
        try (App app = cluster.app()
                .shop()
                .property(
                        "spring.datasource.url",
                        cluster.database("home").url() + "?stringtype=unspecified&options=-c%20work_mem=7MB")
                .start()) {
            assertThat(app.shards()
                            .call(
                                    app.keyOn("s1"),
                                    () -> app.jdbc()
                                            .sql("SELECT current_setting('work_mem') WHERE 1 = ?")
                                            .param("1")
                                            .query(String.class)
                                            .single()))
                    .isEqualTo("7MB");
        }
    }

    @Test
    void aTriggerThatBuildsItsSqlKeepsAClusterFromSpreading() {
        App.Builder app = Cluster.of(2).app().shop().migration("V2__audit.sql", """
                CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN EXECUTE format('INSERT INTO %I DEFAULT VALUES', TG_ARGV[0]); RETURN NULL; END $$;
                CREATE TRIGGER audit AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION audit('countries')
                """);
        assertThatThrownBy(app::start).hasStackTraceContaining("function audit, which may reach unsharded tables");
    }
}
