package dev.ringshard.rebalancer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.schema.TableSettings;
import dev.ringshard.testkit.Database;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** What cannot be moved is named by a dry run, all at once, and fails a job before it has copied anything. */
class RefusalsTest {

    private static final String PLAIN = "CREATE TABLE plain (k bigint PRIMARY KEY);";

    @Test
    void everyProblemOfTheSourceIsNamedAtOnce() throws Exception {
        String schema = """
                CREATE TABLE countries (code text PRIMARY KEY);
                CREATE TABLE people (id bigserial PRIMARY KEY, k bigint, country text CONSTRAINT lives_in REFERENCES countries,
                                     friend bigint CONSTRAINT knows REFERENCES people);
                CREATE DOMAIN picture AS oid;
                CREATE TABLE albums (k bigint, cover oid DEFAULT lo_creat(-1), pictures picture[]);
                CREATE UNLOGGED TABLE scratch (k bigint, n int);
                CREATE TABLE secrets (k bigint);
                ALTER TABLE secrets ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
                CREATE TRIGGER insistent BEFORE INSERT ON people FOR EACH ROW EXECUTE FUNCTION nothing();
                ALTER TABLE people ENABLE ALWAYS TRIGGER insistent;
                """;
        String lateCheck = "ALTER TABLE scratch ADD CONSTRAINT small CHECK (n < 10) NOT VALID";
        try (TestCluster cluster =
                new TestCluster(schema, Map.of("people", "k", "albums", "k", "scratch", "k", "secrets", "k"))) {
            cluster.databases.get("home").execute("""
                    INSERT INTO people VALUES (1, 1, NULL, NULL), (2, 2, NULL, 1), (3, NULL, NULL, NULL);
                    INSERT INTO scratch VALUES (1, 10);
                    """ + lateCheck);
            cluster.startInstance();
            cluster.addShard("s1");

            assertRefused(
                    cluster,
                    "sharded table albums uses large objects",
                    "people has rows on shard home whose shard key k is NULL",
                    "lives_in from people to countries would be split",
                    "knows from people to people would be split",
                    "scratch on shard home is unlogged",
                    "NOT VALID constraint small",
                    "secrets on shard home forces row-level security",
                    "trigger insistent enabled as ALWAYS");
        }
    }

    @Test
    void everyProblemOfTheTargetsIsNamedAtOnceAndTheirRowsAreKept() throws Exception {
        String schema =
                PLAIN + "CREATE TYPE size AS (width int, height int); CREATE TABLE boxes (k bigint, sizes size[]);";
        try (TestCluster cluster = new TestCluster(schema, Map.of("plain", "k", "boxes", "k"))) {
            cluster.startInstance();
            Database drifted = cluster.addShard("drifted");
            cluster.awaitReady("drifted");
            drifted.execute("""
                    ALTER TABLE plain ADD extra int;
                    ALTER TYPE size DROP ATTRIBUTE width, ADD ATTRIBUTE width int;
                    SET session_replication_role = replica; SET ringshard.mover = on;
                    INSERT INTO plain VALUES (8)
                    """);
            cluster.addShard("latin", database("latin", "ENCODING 'LATIN1'", schema));
            cluster.addShard("swedish", database("swedish", "LOCALE_PROVIDER icu ICU_LOCALE 'sv'", schema));
            cluster.addShard("used", database("used", "", schema + "INSERT INTO plain VALUES (7)"));

            assertRefused(
                    cluster,
                    "latin has encoding LATIN1",
                    "swedish has collation sv",
                    "used is not empty: table plain",
                    "drifted already holds rows of table plain",
                    "column extra integer on shard drifted",
                    "type size (height integer, width integer) on shard drifted");
            assertThat(cluster.everywhere("SELECT k FROM plain")).containsExactlyInAnyOrder("7", "8");
        }
    }

    @Test
    void aMissingPrivilegeIsNamedWithItsGrant() throws Exception {
        Database home = Servers.shared().createDatabase();
        Database s1 = Servers.shared().createDatabase();
        try (Psql admin = new Psql(Servers.shared().connectAsSuperuser("postgres"))) {
            admin.run(
                    "CREATE ROLE modest LOGIN PASSWORD '%s'; ALTER DATABASE %s OWNER TO modest; ALTER DATABASE %s OWNER TO modest"
                            .formatted(home.password(), home.name(), s1.name()));
        }
        try (TestCluster cluster =
                new TestCluster(asModest(home), PLAIN, new TableSettings(Map.of("plain", "k"), List.of()))) {
            cluster.startInstance();
            asModest(s1).execute(PLAIN);
            cluster.addShard("s1", s1);

            String grant = ". Run there, as a superuser: GRANT SET ON PARAMETER session_replication_role TO modest";
            assertRefused(cluster, "shard home" + grant, "shard s1" + grant);
        }
    }

    @Test
    void aColumnThatTheTargetComputesDifferentlyIsNotHandedOver() throws Exception {
        String schema = "CREATE TABLE prices (k bigint, gross bigint GENERATED ALWAYS AS (k * %d) STORED)";
        try (TestCluster cluster = new TestCluster(schema.formatted(2), Map.of("prices", "k"))) {
            cluster.databases.get("home").execute("INSERT INTO prices SELECT generate_series(1, 20)");
            cluster.startInstance();
            cluster.startRebalancer();
            cluster.addShard("s1", database("other_formula", "", schema.formatted(3)));

            assertThat(cluster.rebalance().error()).contains("table prices");
            assertThat(cluster.everywhere("SELECT gross / k FROM prices"))
                    .hasSize(20)
                    .containsOnly("2");
        }
    }

    private static void assertRefused(TestCluster cluster, String... causes) {
        List<Milestone> passed = new CopyOnWriteArrayList<>();
        cluster.listener = (move, milestone) -> passed.add(milestone);
        cluster.startRebalancer();

        assertThat(String.join("\n", cluster.jobs.preview(null).problems())).contains(causes);
        Job job = cluster.rebalance();

        assertThat(job.state()).isEqualTo(Job.State.FAILED);
        assertThat(job.error()).contains(causes);
        assertThat(passed).isEmpty();
    }

    private static Database database(String name, String options, String sql) {
        Database database = Servers.shared().createDatabase(name, options);
        database.execute(sql);
        return database;
    }

    private static Database asModest(Database database) {
        return new Database(database.name(), database.url(), "modest", database.password());
    }
}
