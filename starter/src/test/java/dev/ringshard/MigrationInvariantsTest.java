package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.testkit.Database;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.stream.Stream;
import org.flywaydb.core.api.migration.BaseJavaMigration;
import org.flywaydb.core.api.migration.Context;
import org.flywaydb.core.api.migration.JavaMigration;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.jdbc.core.simple.JdbcClient;

/** A later migration gives one database's result, or is refused with nothing changed. */
class MigrationInvariantsTest {

    private static final String SCHEMA = """
            CREATE TABLE customers (id int PRIMARY KEY, name text, total bigint);
            CREATE TABLE orders (id bigserial PRIMARY KEY, customer_id int NOT NULL, cents int);
            CREATE TABLE events (customer_id int NOT NULL, day int) PARTITION BY RANGE (day);
            CREATE TABLE early_events PARTITION OF events FOR VALUES FROM (0) TO (10);
            CREATE TABLE imported_events (LIKE events);
            INSERT INTO imported_events VALUES (1, 15), (2, 15);
            CREATE TABLE totals (id serial, total bigint);
            CREATE FUNCTION run(sql text) RETURNS void LANGUAGE plpgsql AS 'BEGIN EXECUTE sql; END'
            """;

    /** The definitions, and the rows of the unsharded tables. A refused migration may leave a sequence block unused. */
    private static final String STATE = """
            SELECT concat_ws(' ', oid, relname, relnatts, relfilenode, relispartition) FROM pg_class
            WHERE relnamespace = 'public'::regnamespace AND relkind <> 'S'
            UNION ALL SELECT t::text FROM totals t UNION ALL SELECT c::text FROM customers c ORDER BY 1
            """;

    /** Home has no sharded rows and has used no sequence, so no refusal can depend on what it holds. */
    private static final Cluster EMPTY_HOME = Cluster.of(2);

    @BeforeAll
    static void fillOtherShard() {
        try (App app = createApp(EMPTY_HOME).start()) {
            EMPTY_HOME.database("s1").execute("""
                    INSERT INTO customers VALUES (%1$d);
                    INSERT INTO orders (customer_id) VALUES (%1$d);
                    INSERT INTO events VALUES (%1$d, 1)
                    """.formatted(app.keyOn("s1")));
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            ALTER TABLE events DETACH PARTITION early_events | leave rows
            SELECT run(concat('ALTER TABLE events DE', 'TACH PARTITION early_events')) | leave rows
            ALTER TABLE events ATTACH PARTITION imported_events FOR VALUES FROM (10) TO (20) | cannot seed
            ALTER TABLE orders RENAME TO old_orders; CREATE TABLE orders (LIKE old_orders) | leave rows
            DROP TABLE events; ALTER TABLE imported_events RENAME TO events | cannot seed
            SELECT * INTO backup FROM orders | leave rows
            CREATE TABLE backup (LIKE orders); INSERT INTO backup TABLE orders; ALTER TABLE backup RENAME TO b | leave rows
            CREATE MATERIALIZED VIEW backup AS SELECT * FROM orders | leave rows
            EXPLAIN (ANALYZE, COSTS off) CREATE TABLE backup AS SELECT * FROM orders | leave rows
            SELECT run(concat('CREATE TABLE backup AS ', 'TABLE orders')) | leave rows
            SELECT run(concat('INSERT INTO totals (total) ', 'SELECT sum(cents) FROM orders')) | move data
            SELECT run('UPDATE customers SET total = (SELECT sum(cents) FROM orders)') | different shard keys
            SELECT run(concat('UPDATE customers SET total = ', '(SELECT max(total) FROM totals)')) | move data
            CREATE TEMP TABLE t AS TABLE totals; UPDATE customers SET total = t.total FROM t | move data
            DO $$ DECLARE n int; BEGIN SELECT total INTO n FROM totals; UPDATE orders SET cents = n; END $$ | move data
            UPDATE customers SET total = (SELECT sum(cents) FROM orders) | different shard keys
            DELETE FROM customers a USING customers b WHERE a.name = b.name AND a.id > b.id | different shard keys
            UPDATE orders o SET cents = n FROM (SELECT id, row_number() OVER () n FROM orders) r WHERE r.id = o.id | different shard keys
            DO $$ DECLARE n int; BEGIN SELECT count(*) INTO n FROM orders; UPDATE customers SET total = n; END $$ | different shard keys
            DO $$ BEGIN EXECUTE format('UPDATE %I SET cents = (SELECT max(cents) FROM %1$I)', 'orders'); END $$ | statement on sharded table orders
            CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM orders'; UPDATE customers SET total = f() | different shard keys
            ALTER TABLE orders ALTER customer_id TYPE bigint USING customer_id + 1 | new values for the shard key
            ALTER TABLE orders DROP customer_id, ADD customer_id int | new values for the shard key
            ALTER TABLE orders ALTER customer_id TYPE text | family
            UPDATE customers SET total = lo_create(0) | large objects
            ALTER TABLE customers ALTER name TYPE oid USING lo_create(0) | large objects
            CREATE UNIQUE INDEX ON customers (name) | lacks the shard key
            SELECT setval(pg_get_serial_sequence('orders', 'id'), max(id)) FROM orders | generate duplicates
            ALTER SEQUENCE orders_id_seq RESTART | generate duplicates
            TRUNCATE orders RESTART IDENTITY | generate duplicates
            CREATE SEQUENCE other; ALTER TABLE orders ALTER id SET DEFAULT nextval('other') | generate duplicates
            ALTER SEQUENCE orders_id_seq MAXVALUE 1000 | narrow its bounds
            DO $$ BEGIN UPDATE orders SET cents = 1; IF FOUND THEN UPDATE customers SET total = 1; END IF; END $$ | different shard keys
            DO $$ DECLARE n int; BEGIN DELETE FROM orders; GET DIAGNOSTICS n = ROW_COUNT; INSERT INTO totals VALUES (1, n); END $$ | move data
            DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM orders LOOP UPDATE customers SET total = 1 WHERE id = r.cents; END LOOP; END $$ | different shard keys
            DO $$ DECLARE r record; n int := 0; BEGIN FOR r IN SELECT * FROM orders LOOP n := n + 1; UPDATE orders SET cents = n WHERE id = r.id; END LOOP; END $$ | different shard keys
            CREATE TABLE t (n int); DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM orders LOOP UPDATE t SET n = n + r.cents; END LOOP; END $$ | leave rows
            SELECT set_config('app.n', max(total)::text, true) FROM totals; UPDATE orders SET cents = current_setting('app.n')::int | move data
            CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM orders'; ALTER TABLE customers ALTER total TYPE int USING f() | different shard keys
            CREATE TABLE t (id uuid DEFAULT gen_random_uuid()); INSERT INTO t DEFAULT VALUES; UPDATE customers SET name = t.id FROM t | move data
            CREATE TEMP SEQUENCE s; UPDATE customers SET total = nextval('s') | same values on every shard
            ALTER TABLE customers ADD number int DEFAULT nextval('totals_id_seq') | same values on every shard
            UPDATE customers SET total = lastval() | currval or lastval
            CREATE TABLE child () INHERITS (orders) | inheritance
            """)
    void aMigrationThatOneShardCannotComputeIsRefused(String sql, String problem) {
        assertRefusedUnchanged(createApp(EMPTY_HOME).migration("V2__change.sql", sql), problem);
    }

    @ParameterizedTest
    @CsvSource({
        "ALTER TABLE events DETACH PARTITION early_events CONCURRENTLY",
        "CREATE TABLE backup AS TABLE orders",
    })
    void aMigrationOutsideATransactionIsRefused(String sql) {
        try {
            assertRefusedUnchanged(
                    createApp(EMPTY_HOME)
                            .property("spring.flyway.postgresql.transactional-lock", false)
                            .migration("V2__change.sql", sql)
                            .migration("V2__change.sql.conf", "executeInTransaction=false"),
                    "leave rows");
        } finally {
            EMPTY_HOME.execute("DELETE FROM flyway_schema_history WHERE NOT success");
        }
    }

    @Test
    void aCallbackAndAJavaMigrationAreRefused() {
        assertRefusedUnchanged(
                createApp(EMPTY_HOME).migration("afterMigrate.sql", "ALTER TABLE events DETACH PARTITION early_events"),
                "leave rows");
        assertRefusedUnchanged(
                createApp(EMPTY_HOME).bean(JavaMigration.class, new V2__Count()), "different shard keys");
    }

    static final class V2__Count extends BaseJavaMigration {
        @Override
        public void migrate(Context context) throws SQLException {
            Connection connection = context.getConnection();
            try (Statement statement = connection.createStatement();
                    ResultSet count = statement.executeQuery("SELECT count(*) FROM orders")) {
                count.next();
                statement.execute("UPDATE customers SET total = " + count.getLong(1));
            }
        }
    }

    @Test
    void ordinaryMigrationsGiveOneDatabasesResult() {
        String rows = """
                INSERT INTO customers SELECT g, 'name ' || g FROM generate_series(1, 20) g;
                INSERT INTO orders SELECT 1000 + g, g % 20 + 1, g FROM generate_series(1, 60) g;
                INSERT INTO events SELECT g, 1 FROM generate_series(1, 20) g
                """;
        String changes = """
                UPDATE customers c SET total = (SELECT sum(cents) FROM orders WHERE customer_id = c.id);
                UPDATE customers c SET name = name || o.cents
                FROM (SELECT DISTINCT ON (customer_id) * FROM orders ORDER BY customer_id, cents DESC) o WHERE o.customer_id = c.id;
                UPDATE orders o SET cents = cents + n
                FROM (SELECT id, row_number() OVER (PARTITION BY customer_id ORDER BY id) n FROM orders) r WHERE r.id = o.id;
                DELETE FROM orders WHERE customer_id IN (SELECT id FROM customers WHERE total % 7 = 0);
                CREATE TABLE sums AS SELECT customer_id, sum(cents) AS total FROM orders GROUP BY 1;
                MERGE INTO customers c USING sums s ON s.customer_id = c.id WHEN MATCHED THEN UPDATE SET total = s.total;
                DROP TABLE sums;
                CREATE FUNCTION count_orders(who int) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM orders WHERE customer_id = who';
                UPDATE customers SET total = total + count_orders(id);
                DO $$ DECLARE c record; n int; t text; BEGIN
                    IF EXISTS (SELECT FROM orders WHERE cents < 0) THEN RAISE EXCEPTION 'negative'; END IF;
                    SELECT count(*) INTO n FROM orders;
                    RAISE NOTICE '% orders', n;
                    FOR c IN SELECT id FROM customers LOOP
                        UPDATE customers SET total = total + (SELECT count(*) FROM events WHERE customer_id = c.id) WHERE id = c.id;
                    END LOOP;
                END $$;
                DO $$ DECLARE t text; BEGIN FOREACH t IN ARRAY '{orders, totals}'::text[] LOOP
                    EXECUTE format('ALTER TABLE %I ADD flag boolean', t);
                    EXECUTE 'UPDATE ' || t || ' SET flag = true';
                END LOOP; END $$;
                CREATE TABLE late_events (LIKE events);
                ALTER TABLE events ATTACH PARTITION late_events FOR VALUES FROM (10) TO (100);
                WITH moved AS (DELETE FROM orders WHERE cents > 55 RETURNING *) INSERT INTO events SELECT customer_id, cents FROM moved;
                DELETE FROM orders WHERE id NOT IN (SELECT min(id) FROM orders GROUP BY customer_id, cents / 40);
                DO $$ DECLARE r record; n int := 0; changed int; BEGIN
                    FOR r IN SELECT * FROM orders LOOP
                        UPDATE customers SET total = total + r.cents WHERE id = r.customer_id;
                        GET DIAGNOSTICS changed = ROW_COUNT;
                        n := n + changed;
                    END LOOP;
                    RAISE NOTICE '% changes', n;
                END $$;
                ALTER TABLE events DETACH PARTITION early_events;
                CREATE TABLE first_events PARTITION OF events FOR VALUES FROM (0) TO (5);
                INSERT INTO events SELECT * FROM early_events WHERE customer_id % 2 = 0;
                DROP TABLE early_events;
                ALTER TABLE orders ALTER customer_id TYPE bigint USING customer_id::bigint;
                ALTER SEQUENCE orders_id_seq INCREMENT 50;
                CREATE TABLE new_customers (LIKE customers INCLUDING ALL);
                INSERT INTO new_customers SELECT * FROM customers;
                DROP TABLE customers;
                ALTER TABLE new_customers RENAME TO customers;
                INSERT INTO totals VALUES (7, 7);
                SELECT setval(pg_get_serial_sequence('totals', 'id'), (SELECT max(id) FROM totals));
                DO $$ BEGIN INSERT INTO totals (total) SELECT count(*) FROM totals; END $$;
                SET ringshard.shard_local = on;
                DO $$ BEGIN LOOP
                    UPDATE orders SET flag = false WHERE id IN (SELECT id FROM orders WHERE flag LIMIT 7);
                    EXIT WHEN NOT FOUND;
                END LOOP; END $$
                """;
        Database twin = Cluster.SERVER.createDatabase();
        twin.execute(String.join(";", SCHEMA, rows, changes));
        Cluster cluster = Cluster.of(3);
        try (App app = createApp(cluster).start()) {
            Stream.of(rows.split(";")).forEach(insert -> app.jdbc().sql(insert).update());
        }

        try (App app = createApp(cluster).migration("V2__changes.sql", changes).start()) {
            for (String table : List.of("customers", "orders", "events", "totals")) {
                String query = "SELECT * FROM " + table + " ORDER BY 1, 2";
                assertThat(app.jdbc().sql(query).query().listOfRows())
                        .isNotEmpty()
                        .isEqualTo(JdbcClient.create(twin.dataSource())
                                .sql(query)
                                .query()
                                .listOfRows());
            }
        }
    }

    private static App.Builder createApp(Cluster cluster) {
        return cluster.app()
                .schema(SCHEMA)
                .table("customers", "id")
                .table("orders", "customer_id")
                .table("events", "customer_id");
    }

    private static void assertRefusedUnchanged(App.Builder app, String problem) {
        List<String> before = EMPTY_HOME.everywhere(STATE);
        assertThatThrownBy(() -> app.start().close()).hasMessageContainingAll("Flyway failed on shard home", problem);
        assertThat(EMPTY_HOME.everywhere(STATE)).isEqualTo(before);
    }
}
