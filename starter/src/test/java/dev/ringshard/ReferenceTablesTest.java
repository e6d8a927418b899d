package dev.ringshard;

import static dev.ringshard.Starts.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import org.flywaydb.core.api.migration.BaseJavaMigration;
import org.flywaydb.core.api.migration.Context;
import org.flywaydb.core.api.migration.JavaMigration;
import org.junit.jupiter.api.Test;

/** Reference tables through configuration and migrations. The rebalancer's tests cover writes and new shards. */
class ReferenceTablesTest {

    private static final String SCHEMA = """
            CREATE TABLE plans (id serial PRIMARY KEY, token uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(), name text UNIQUE,
                                slug text NOT NULL, made timestamptz DEFAULT clock_timestamp());
            CREATE FUNCTION slug() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.slug := md5(random()::text); RETURN NEW; END $$;
            CREATE TRIGGER slug BEFORE INSERT ON plans FOR EACH ROW EXECUTE FUNCTION slug();
            CREATE TABLE colors (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), name text UNIQUE);
            CREATE TABLE shades (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), color uuid REFERENCES colors ON DELETE CASCADE);
            CREATE TABLE countries (code text PRIMARY KEY, name text);
            CREATE TABLE themes (color uuid REFERENCES colors);
            CREATE TABLE customers (id bigint PRIMARY KEY, plan uuid REFERENCES plans (token),
                                    color uuid REFERENCES colors ON DELETE CASCADE, country text, note text);
            INSERT INTO plans (name) VALUES ('free');
            INSERT INTO colors (name) VALUES ('red');
            INSERT INTO shades (color) SELECT id FROM colors;
            INSERT INTO themes SELECT id FROM colors;
            INSERT INTO countries VALUES ('DE', 'seeded'), ('XX', 'seeded');
            """;

    private final Cluster cluster = Cluster.of(3);
    private final App.Builder builder = cluster.app()
            .schema(SCHEMA)
            .table("customers", "id")
            .property("ringshard.reference-tables", "Plans, public.colors,\"shades\"");

    @Test
    void seedsAndLaterChangesComeOutTheSameOnEveryShardAndBackfillsUseThem() {
        try (App app = builder.start()) {
            assertAllEqual("plans", "colors", "shades");
            addCustomers(app);
            app.jdbc()
                    .sql("INSERT INTO plans (name) VALUES ('by the application')")
                    .update();
            app.jdbc()
                    .sql("UPDATE customers SET color = (SELECT id FROM colors) WHERE id = ?")
                    .param(app.keyOn("s1"))
                    .update();
        }
        builder.migration("V2__more.sql", """
                        INSERT INTO plans (name) VALUES ('gold');
                        INSERT INTO colors (name) VALUES ('blue');
                        INSERT INTO shades (color) SELECT id FROM colors;
                        UPDATE customers SET plan = (SELECT token FROM plans WHERE name = 'gold');
                        ALTER TABLE plans ADD secret float8 DEFAULT random();
                        """)
                .migration("V3__copy.sql", "COPY plans (name) FROM stdin;\nsilver\n\\.\n")
                .migration("R__touch.sql", "UPDATE plans SET made = now();")
                .migration("afterMigrate.sql", "UPDATE plans SET secret = random();");
        try (App app = builder.start()) {
            assertAllEqual("plans", "colors", "shades");
            assertThat(cluster.everywhere("SELECT name || p.id FROM customers JOIN plans p ON token = plan"))
                    .containsExactly("home:gold3", "s1:gold3", "s2:gold3");
            assertThat(cluster.everywhere("SELECT name FROM customers JOIN colors c ON c.id = color"))
                    .containsExactly("s1:red");
            assertThat(app.jdbc()
                            .sql("INSERT INTO plans (name) VALUES ('later') RETURNING id")
                            .query(int.class)
                            .single())
                    .isEqualTo(5);
            assertAllEqual("plans");
        }
        builder.migration(
                        "afterMigrate.sql",
                        "INSERT INTO plans (name) VALUES ('by a callback') ON CONFLICT (name) DO NOTHING;")
                .start()
                .close();
        assertThat(cluster.everywhere("SELECT id FROM plans WHERE name = 'by a callback'"))
                .containsExactly("home:6", "s1:6", "s2:6");
        assertAllEqual("plans");
    }

    @Test
    void aDeploymentThatStopsPartWayHoldsWritesBackAndTheNextFinishesIt() {
        try (App old = builder.start()) {
            addCustomers(old);
            cluster.on("s2").sql("UPDATE customers SET note = 'bad'").update();
            builder.migration("V2__gold.sql", "INSERT INTO plans (name) VALUES ('gold');")
                    .migration("V3__use.sql", """
                            UPDATE customers SET plan = (SELECT token FROM plans WHERE name = 'gold');
                            UPDATE plans SET name = 'premium', made = now() WHERE name = 'gold';
                            ALTER TABLE customers ADD CHECK (note <> 'bad');
                            """);
            assertRefused(builder, "Flyway failed on shard s2", "start again");
            String write = "UPDATE plans SET made = now()";
            assertThatThrownBy(() -> old.jdbc().sql(write).update())
                    .hasStackTraceContaining("a deployment is changing the reference tables");

            // The previous version must not give s2 rows that its migrations are yet to insert.
            cluster.app().schema(SCHEMA).table("customers", "id").start().close();
            assertThat(cluster.on("s2")
                            .sql("SELECT name FROM plans")
                            .query(String.class)
                            .list())
                    .contains("gold");

            cluster.on("s2").sql("UPDATE customers SET note = NULL").update();
            builder.start().close();
            assertThat(cluster.everywhere("SELECT name FROM customers JOIN plans ON token = plan"))
                    .containsExactly("home:premium", "s1:premium", "s2:premium");
            assertThat(old.jdbc().sql(write).update()).isEqualTo(2);
            assertAllEqual("plans");
        }
    }

    @Test
    void anExistingTableCanBeListedStaysListedAndCanBeReleased() {
        try (App old = builder.start()) {
            addCustomers(old);
            old.jdbc()
                    .sql("DELETE FROM countries WHERE code = 'XX'; INSERT INTO countries VALUES ('FR', 'France')")
                    .update();
            builder.property("ringshard.reference-tables", "plans,colors,shades,countries")
                    .migration("V2__countries.sql", """
                    UPDATE customers SET country = (SELECT code FROM countries WHERE name = 'France');
                    ALTER TABLE customers ADD CONSTRAINT lives_in FOREIGN KEY (country) REFERENCES countries;
                    """);
            builder.start().close();
            assertThat(cluster.everywhere("SELECT country FROM customers"))
                    .containsExactly("home:FR", "s1:FR", "s2:FR");
            await().ignoreExceptions()
                    .until(() -> old.jdbc()
                                    .sql("UPDATE countries SET name = random()")
                                    .update()
                            == 2);
        }
        builder.property("ringshard.reference-tables", "themes");
        try (App app = builder.start()) {
            app.jdbc().sql("INSERT INTO countries VALUES ('JP', now())").update();
            assertAllEqual("countries", "themes");
        }
        builder.migration("V3__release.sql", """
                ALTER TABLE customers DROP CONSTRAINT lives_in;
                DROP TRIGGER IF EXISTS ringshard_reference ON countries;
                """);
        try (App app = builder.start()) {
            app.jdbc().sql("INSERT INTO countries VALUES ('BR', 'Brazil')").update();
            assertThat(cluster.everywhere("SELECT code FROM countries WHERE code = 'BR'"))
                    .containsExactly("home:BR");
            assertThat(app.shards()
                            .call(
                                    app.keyOn("s1"),
                                    () -> app.jdbc()
                                            .sql("SELECT code FROM countries")
                                            .query(String.class)
                                            .list()))
                    .contains("BR");
        }
    }

    @Test
    void aMigrationThatWouldDifferFromShardToShardIsRefusedOnHome() {
        builder.start().close();
        builder.property("ringshard.reference-tables", "plans,colors,shades,notes");
        Map.of(
                        "INSERT INTO plans (name) SELECT DISTINCT note FROM customers;",
                                "cannot write reference table plans and also use sharded rows",
                        "CREATE TABLE notes AS SELECT DISTINCT note FROM customers;",
                                "cannot write reference table notes",
                        "DO $$ DECLARE t uuid; BEGIN INSERT INTO plans (name) VALUES ('x') RETURNING token INTO t; UPDATE customers SET plan = t; END $$;",
                                "Use one statement for each",
                        "DELETE FROM colors WHERE id NOT IN (SELECT color FROM themes);",
                                "rows of reference table colors by themes, whose rows are on home alone")
                .forEach((sql, problem) -> {
                    assertRefused(builder.migration("V2__bad.sql", sql), problem, "start again");
                    assertThat(cluster.everywhere("SELECT differs::text FROM ringshard.reference_state"))
                            .containsExactly("home:false", "s1:false", "s2:false");
                });
    }

    @Test
    void aJavaMigrationMayPassOnAValueThatItReadsButNotOneThatAWriteReturned() {
        try (App app = builder.start()) {
            addCustomers(app);
        }
        V2__Backfill migration = new V2__Backfill();
        builder.bean(JavaMigration.class, migration);
        assertRefused(builder, "a write to reference table plans has returned values", "start again");

        migration.asksForKeys = false;
        builder.start().close();
        assertThat(cluster.everywhere("SELECT name FROM customers JOIN plans ON token = plan"))
                .containsExactly("home:gold", "s1:gold", "s2:gold");
    }

    static final class V2__Backfill extends BaseJavaMigration {
        boolean asksForKeys = true;

        @Override
        public void migrate(Context context) throws SQLException {
            Statement statement = context.getConnection().createStatement();
            statement.execute(
                    "INSERT INTO plans (name) VALUES ('gold')",
                    asksForKeys ? Statement.RETURN_GENERATED_KEYS : Statement.NO_GENERATED_KEYS);
            ResultSet gold = asksForKeys
                    ? statement.getGeneratedKeys()
                    : statement.executeQuery("SELECT token FROM plans WHERE name = 'gold'");
            gold.next();
            statement.execute("UPDATE customers SET plan = '" + gold.getString("token") + "'");
        }
    }

    @Test
    void badConfigurationNamesEveryCauseAndChangesNothing() {
        builder.schema(SCHEMA + """
                        CREATE TABLE "Regions" (id int);
                        CREATE TABLE tax_rates (id int);
                        CREATE VIEW cheap AS TABLE plans;
                        CREATE TABLE vips (customer bigint REFERENCES customers);
                        """)
                .property(
                        "ringshard.reference-tables",
                        "customers, nowhere, Regions, taxRates, a b, cheap, vips, shades");
        SetupException refusal =
                assertRefused(builder, "Table customers is both sharded and a reference table", "List it in only one");
        assertThat(refusal.problem())
                .contains(
                        "names table 'nowhere', which does not exist",
                        "names table 'a b'",
                        "Reference table cheap is a view",
                        "Reference table vips has foreign key vips_customer_fkey to sharded table customers",
                        "Reference table shades has foreign key shades_color_fkey to unsharded table colors");
        assertThat(refusal.action())
                .contains(
                        "Did you mean \"Regions\"?",
                        "Did you mean tax_rates?",
                        "List colors in ringshard.reference-tables too");

        assertRefused(
                builder.property("ringshard.reference-tables", "plans"),
                "from customers to colors would be split",
                "list it in ringshard.reference-tables");

        builder.property("ringshard.reference-tables", "plans,colors").migration("V2__trigger.sql", """
                CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE plans SET made = now(); RETURN NULL; END $$;
                CREATE TRIGGER touch AFTER INSERT ON customers EXECUTE FUNCTION touch();
                """);
        assertRefused(builder, "sharded table customers writes reference table plans", "in the application");
        assertThat(cluster.everywhere("SELECT nspname FROM pg_namespace WHERE nspname = 'ringshard'"))
                .isEmpty();
    }

    private void addCustomers(App app) {
        cluster.names()
                .forEach(shard -> app.jdbc()
                        .sql("INSERT INTO customers VALUES (?)")
                        .param(app.keyOn(shard))
                        .update());
    }

    private void assertAllEqual(String... tables) {
        for (String table : tables) {
            String query = "SELECT t::text FROM " + table + " t ORDER BY 1";
            List<String> home =
                    cluster.on("home").sql(query).query(String.class).list();
            assertThat(home).isNotEmpty();
            cluster.names()
                    .forEach(shard -> assertThat(cluster.on(shard)
                                    .sql(query)
                                    .query(String.class)
                                    .list())
                            .as("%s on %s", table, shard)
                            .isEqualTo(home));
        }
    }
}
