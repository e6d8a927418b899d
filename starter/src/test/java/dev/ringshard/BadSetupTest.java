package dev.ringshard;

import static dev.ringshard.Starts.assertRefused;
import static dev.ringshard.Starts.assertRefusedUnchanged;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class BadSetupTest {

    private static final String SCHEMA = App.SHOP + """
            CREATE TABLE prices (amount numeric);
            CREATE TABLE devices (id uuid);
            CREATE TABLE coupons (customer_id bigint, code text UNIQUE);
            CREATE TABLE visits (customer_id bigint, country text REFERENCES countries);
            CREATE VIEW names AS SELECT id FROM customers;
            """;

    private static final Cluster FRESH = Cluster.of(2).execute(SCHEMA);
    private static final Cluster FOUNDED = Cluster.of(2).execute(SCHEMA);
    private static final Cluster STRANGER = Cluster.of(2).execute(SCHEMA);

    @BeforeAll
    static void found() {
        shop(FOUNDED).start().close();
        shop(STRANGER).start().close();
    }

    private static App.Builder shop(Cluster cluster) {
        return cluster.app()
                .table("customers", "id")
                .table("orders", "customer_id")
                .property("spring.flyway.enabled", false);
    }

    private static void assertAlwaysRefused(BiConsumer<Cluster, App.Builder> fault, String problem, String action) {
        for (Cluster cluster : List.of(FRESH, FOUNDED)) {
            App.Builder app = shop(cluster);
            fault.accept(cluster, app);
            assertRefusedUnchanged(cluster, app, problem, action);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ordres  | customer_id | table ordres, which does not exist            | Create it in a migration
            orders  | customer    | key column 'customer', which does not exist   | customer_id, id, note
            prices  | amount      | prices.amount has the unsupported type        | Use smallint
            devices | id          | of the uuid family                            | one family
            coupons | customer_id | coupons_code_key on table coupons lacks       | ringshard.globally-unique
            visits  | customer_id | visits_country_fkey from visits to countries  | drop the foreign key
            names   | id          | names is not an ordinary or partitioned table | List only plain
            """)
    void aTableThatCannotBeShardedIsRefused(String table, String key, String problem, String action) {
        assertAlwaysRefused((cluster, app) -> app.table(table, key), problem, action);
    }

    @Test
    void aChangedKeyColumnIsRefused() {
        assertRefusedUnchanged(
                FOUNDED, shop(FOUNDED).table("orders", "id"), "changes its key column to id", "Change it back");
    }

    @ParameterizedTest
    @ValueSource(strings = {"home", "s1"})
    void oneDatabaseUnderTwoNamesIsRefused(String shard) {
        assertAlwaysRefused(
                (cluster, app) -> app.property(
                        "ringshard.shards.twin.url", cluster.database(shard).url() + "?connectTimeout=9"),
                "is the same database as shard",
                "a database of its own");
    }

    @Test
    void aShardOfAnotherClusterIsRefused() {
        assertAlwaysRefused(
                (cluster, app) -> app.property(
                        "ringshard.shards.s1.url", STRANGER.database("s1").url()),
                "of another cluster",
                "Correct the URL");
    }

    @Test
    void aShardGivenAsHomeIsRefused() {
        assertRefusedUnchanged(
                FOUNDED,
                shop(FOUNDED)
                        .property(
                                "spring.datasource.url", FOUNDED.database("s1").url()),
                "leads to shard s1",
                "home database");
    }

    @Test
    void anEmptyDatabaseInPlaceOfAShardIsRefused() {
        assertRefusedUnchanged(
                FOUNDED,
                shop(FOUNDED)
                        .property(
                                "ringshard.shards.s1.url", FRESH.database("s1").url()),
                "is no shard",
                "Correct the URL");
    }

    @Test
    void aWrongPasswordIsRefusedAndNotShown() {
        App.Builder app = shop(FOUNDED).property("ringshard.shards.s1.password", "hunter2");
        assertThat(assertRefused(app, "Shard s1", "credentials")).hasMessageNotContaining("hunter2");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ringshard.shards.s1.weight | -1                | has weight -1                | Give 0, or
            ringshard.shards.s1.url    | postgres://db/app | is not a PostgreSQL JDBC URL | Write it as
            ringshard.shards.s2.weight | 2                 | s2 has no url                | Give its JDBC URL
            ringshard.lease            | 10                | is 10 ms                     | with the unit
            """)
    void aBadPropertyIsRefused(String property, String value, String problem, String action) {
        assertRefusedUnchanged(FRESH, shop(FRESH).property(property, value), problem, action);
    }

    @Test
    void aMisspelledPropertyIsRefused() {
        assertThatThrownBy(shop(FRESH).property("ringshard.shards.s1.wieght", 2)::start)
                .hasStackTraceContaining("ringshard.shards.s1.wieght");
    }

    @Test
    void aNewShardThatHoldsRowsIsRefused() {
        Cluster cluster = Cluster.of(2).execute(App.SHOP);
        cluster.database("s1").execute("INSERT INTO customers VALUES (1, 'kept')");
        assertRefusedUnchanged(cluster, shop(cluster), "s1 is not empty", "Give an empty database");
        assertThat(cluster.everywhere("SELECT name FROM customers")).containsExactly("s1:kept");
    }

    @Test
    void aUniqueConstraintThatIsVouchedForIsAccepted() {
        try (App app = shop(STRANGER)
                .table("coupons", "customer_id")
                .property("ringshard.globally-unique", "coupons_code_key")
                .start()) {
            assertThatThrownBy(() ->
                            STRANGER.database("home").execute("INSERT INTO coupons VALUES (" + app.keyOn("s1") + ")"))
                    .hasStackTraceContaining("does not own");
        }
    }
}
