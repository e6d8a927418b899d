package dev.ringshard;

import static dev.ringshard.Starts.assertRefused;
import static dev.ringshard.Starts.assertRefusedUnchanged;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.flywaydb.core.api.migration.JavaMigration;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Migrations that write rows. In the SQL, HERE stands for a key that home owns, so that no guard would object to it. */
class SeedsTest {

    private static final String NOTES = "CREATE TABLE notes (id bigserial PRIMARY KEY, customer_id bigint); ";
    private static final Cluster SPREAD = Cluster.of(2);
    private static long keyOnHome;

    @BeforeAll
    static void found() {
        keyOnHome = fill(SPREAD);
    }

    /** Gives each shard three customers, and returns one of home's. */
    private static long fill(Cluster cluster) {
        try (App app = cluster.app().shop().start()) {
            cluster.names()
                    .forEach(shard -> app.keysOn(shard)
                            .skip(5)
                            .limit(3)
                            .forEach(key -> cluster.database(shard)
                                    .execute("INSERT INTO customers VALUES (" + key + ", 'old')")));
            return app.keysOn("home").skip(5).findFirst().orElseThrow();
        }
    }

    private static App.Builder deploy(Cluster cluster, String sql) {
        return cluster.app()
                .shop()
                .table("notes", "customer_id")
                .migration("V2__rows.sql", NOTES + sql.replaceAll("\\bHERE\\b", String.valueOf(keyOnHome)));
    }

    @Test
    void aNewClustersSeedsAreOnTheirOwnerOnce() {
        Cluster cluster = Cluster.of(3);
        App.Builder builder =
                cluster.app().shop().migration("V2__seeds.sql", """
                INSERT INTO customers VALUES (1, 'fixed'), (2, 'fixed'), (3, 'fixed');
                CREATE TABLE tenants (id bigserial PRIMARY KEY);
                INSERT INTO tenants DEFAULT VALUES
                """).table("tenants", "id");
        builder.start().close();
        try (App app = builder.start()) {
            assertThat(cluster.everywhere("SELECT id FROM customers UNION ALL SELECT id FROM tenants"))
                    .containsExactlyElementsOf(Stream.of(1, 2, 3, 1)
                            .map(key -> app.shards().shardOf(key) + ":" + key)
                            .toList());
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INSERT INTO orders (customer_id) VALUES (HERE)",
                "INSERT INTO public.customers VALUES (HERE, 'new') ON CONFLICT DO NOTHING",
                "INSERT INTO customers SELECT HERE, 'new' WHERE NOT EXISTS (SELECT FROM customers WHERE id = HERE)",
                "INSERT INTO customers VALUES (nextval('orders_id_seq'), 'generated')",
                "INSERT INTO notes (customer_id) VALUES ((SELECT min(id) FROM customers))",
                "UPDATE customers SET name = 'new'; WITH k AS (SELECT HERE AS id) INSERT INTO notes (customer_id) SELECT id FROM k",
                "MERGE INTO customers c USING (VALUES (HERE)) v(id) ON c.id = v.id WHEN NOT MATCHED THEN INSERT VALUES (v.id)",
                "DO $$ BEGIN IF NOT EXISTS (SELECT FROM customers) THEN INSERT INTO customers VALUES (HERE); END IF; END $$",
                "CREATE FUNCTION seed() RETURNS void LANGUAGE sql AS 'INSERT INTO notes (customer_id) VALUES (HERE)'; SELECT seed()",
                "\nCOPY notes (customer_id) FROM stdin;\nHERE\n\\.\n"
            })
    void aLaterSeedIsRefusedBeforeAnyShardChanges(String sql) {
        assertRefusedUnchanged(SPREAD, deploy(SPREAD, sql), "Insert those rows from the application", "start again");
        assertThat(SPREAD.everywhere("SELECT count(*) FROM customers WHERE name = 'old'"))
                .containsExactly("home:3", "s1:3");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE customers SET name = lo_from_bytea(0, name::bytea)",
                "ALTER TABLE customers ALTER name TYPE bytea USING lo_get(name::oid)"
            })
    void usingLargeObjectsWithAShardedTableIsRefused(String sql) {
        assertRefusedUnchanged(SPREAD, deploy(SPREAD, sql), "cannot use large objects", "start again");
    }

    @Test
    void aSeedInJavaIsRefused() {
        App.Builder app = SPREAD.app()
                .shop()
                .bean(
                        JavaMigration.class,
                        new FlywayTest.InJava("2", "INSERT INTO orders (customer_id) VALUES (" + keyOnHome + ")"));
        assertRefusedUnchanged(SPREAD, app, "cannot seed sharded table orders", "start again");
    }

    @Test
    void aClusterOfOneRefusesWhatALargerOneWould() {
        Cluster cluster = Cluster.of(1);
        String seed = "INSERT INTO customers VALUES (1) ON CONFLICT DO NOTHING";
        assertRefused(
                cluster.app().shop().migration("afterMigrate.sql", seed),
                "cannot seed sharded table customers",
                "start again");
        fill(cluster);
        assertRefusedUnchanged(cluster, deploy(cluster, seed), "cannot seed sharded table customers", "start again");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "UPDATE customers SET name = (SELECT min(code) FROM countries)",
                "INSERT INTO orders (customer_id, note) SELECT id, code FROM customers, countries",
                "INSERT INTO countries SELECT DISTINCT name FROM customers",
                "CREATE VIEW v AS SELECT min(code) FROM countries; UPDATE customers SET name = (TABLE v)",
                "CREATE FUNCTION f() RETURNS text LANGUAGE sql AS 'SELECT min(code) FROM countries'; UPDATE customers SET name = f()",
                "DO $$ BEGIN EXECUTE 'UPDATE customers SET name = code FROM countries'; END $$"
            })
    void movingDataBetweenShardedAndUnshardedTablesIsRefused(String sql) {
        assertRefusedUnchanged(
                SPREAD, deploy(SPREAD, sql), "and countries, whose rows are on home alone", "start again");
    }

    @Test
    void backfillsFromShardedTablesGiveEachRowOnceWithItsOwnId() {
        Cluster cluster = Cluster.of(2);
        fill(cluster);
        assertRefused(
                deploy(cluster, "INSERT INTO notes (customer_id) SELECT id FROM customers; SELECT 1 / 0"),
                "division by zero",
                "start again");

        deploy(cluster, """
                INSERT INTO countries VALUES ('NP');
                INSERT INTO orders (customer_id) SELECT c.id FROM customers c WHERE NOT EXISTS (SELECT FROM orders WHERE customer_id = c.id);
                INSERT INTO notes (customer_id) (SELECT customer_id FROM (orders o JOIN customers c ON c.id = o.customer_id));
                CREATE TEMP TABLE staged AS SELECT id FROM customers;
                INSERT INTO notes (customer_id) SELECT id FROM staged;
                DO $$ DECLARE c record; BEGIN FOR c IN SELECT id FROM customers LOOP
                    PERFORM 1; INSERT INTO notes (customer_id) VALUES (c.id);
                END LOOP; END $$;
                CREATE FUNCTION later() RETURNS void LANGUAGE sql AS 'INSERT INTO notes (customer_id) VALUES (1)'
                """).start().close();

        assertThat(cluster.everywhere("SELECT count(*) FROM orders")).containsExactly("home:3", "s1:3");
        assertThat(cluster.everywhere("SELECT id FROM notes"))
                .extracting(row -> row.replaceAll(".*:", ""))
                .hasSize(18)
                .doesNotHaveDuplicates();
    }

    @Test
    void aBackfillUnderOtherKeysIsRefusedBeforeAnyShardChanges() {
        assertRefusedUnchanged(
                SPREAD,
                deploy(
                        SPREAD,
                        "INSERT INTO notes (customer_id) SELECT id + n FROM customers, generate_series(1, 20) n"),
                "does not copy each row's shard key unchanged",
                "start again");
    }
}
