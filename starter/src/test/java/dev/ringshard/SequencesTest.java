package dev.ringshard;

import static dev.ringshard.Starts.assertRefused;
import static dev.ringshard.Starts.assertRefusedUnchanged;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SequencesTest {

    private static final Cluster CLUSTER = Cluster.of(3);
    private static final App.Builder APP =
            CLUSTER.app().table("things", "owner").schema("""
            CREATE TABLE things (owner bigint, big bigserial UNIQUE, small serial UNIQUE, ident bigint GENERATED ALWAYS AS IDENTITY UNIQUE);
            CREATE SEQUENCE standalone START 1000;
            CREATE SEQUENCE pooled INCREMENT 50;
            CREATE SEQUENCE spent;
            CREATE TABLE settings (id serial)
            """);

    @BeforeAll
    static void start() {
        APP.start().close();
        APP.migration("V2__later.sql", "CREATE SEQUENCE later AS integer")
                .start()
                .close();
    }

    @ParameterizedTest
    @CsvSource({
        "things_big_seq, 1",
        "things_small_seq, 1",
        "things_ident_seq, 1",
        "standalone, 1",
        "pooled, 50",
        "later, 1"
    })
    void eachShardCountsInABlockOfItsOwn(String sequence, long increment) {
        long highest = -increment;
        for (String shard : CLUSTER.names()) {
            Map<String, Object> found = CLUSTER.on(shard)
                    .sql(
                            "SELECT nextval(seqrelid), seqmin, seqmax, seqincrement FROM pg_sequence WHERE seqrelid = ?::regclass")
                    .param(sequence)
                    .query()
                    .singleRow();
            assertThat(found).containsEntry("seqincrement", increment);
            assertThat((long) found.get("seqmin"))
                    .as("clear of a pooled optimizer's values")
                    .isGreaterThan(highest + increment);
            highest = (long) found.get("seqmax");
            assertThat((long) found.get("nextval")).isBetween((long) found.get("seqmin"), highest - 1_000_000);
        }
        assertThat(highest).isLessThan(1L << 53);
    }

    @Test
    void anUnshardedTablesSequenceIsLeftAlone() {
        assertThat(CLUSTER.everywhere("SELECT max_value FROM pg_sequences WHERE sequencename = 'settings_id_seq'"))
                .contains("home:" + Integer.MAX_VALUE);
    }

    @Test
    void aNearlySpentBlockIsReplacedAtTheNextStart() {
        String limit = "(SELECT seqmax FROM pg_sequence WHERE seqrelid = 'spent'::regclass)";
        CLUSTER.database("s1").execute("SELECT setval('spent', " + limit + ")");
        APP.start().close();
        assertThat(CLUSTER.on("s1")
                        .sql("SELECT nextval('spent')")
                        .query(Long.class)
                        .single())
                .isGreaterThan(CLUSTER.on("s2")
                        .sql("SELECT " + limit)
                        .query(Long.class)
                        .single());
    }

    @Test
    void aSerialColumnAddedToAFilledTableIsRefusedAndASeparateSequenceIsNot() {
        Cluster cluster = Cluster.of(2);
        App.Builder builder = cluster.app().shop();
        try (App app = builder.start()) {
            cluster.names()
                    .forEach(shard ->
                            cluster.database(shard).execute("INSERT INTO customers VALUES (" + app.keyOn(shard) + ")"));
        }
        assertRefusedUnchanged(
                cluster,
                builder.migration("V2__number.sql", "ALTER TABLE customers ADD number bigserial"),
                "the same values on every shard",
                "start again");

        builder.migration("V2__number.sql", """
                        CREATE SEQUENCE numbers;
                        ALTER TABLE customers ADD number int DEFAULT nextval('numbers')
                        """).start().close();
        assertThat(cluster.everywhere("SELECT number FROM customers"))
                .extracting(row -> row.replaceAll(".*:", ""))
                .hasSize(2)
                .doesNotHaveDuplicates();

        cluster.execute("ALTER TABLE customers ADD by_hand bigserial");
        assertRefused(builder, "the same values on every shard", "Drop that column");
        cluster.execute("ALTER TABLE customers DROP by_hand");
        builder.start().close();
    }
}
