package dev.ringshard;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.testkit.Database;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.env.PropertiesPropertySourceLoader;
import org.springframework.boot.env.PropertySourceLoader;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.boot.flyway.autoconfigure.FlywayConnectionDetails;
import org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.PropertySource;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.core.io.ByteArrayResource;

class ConfigurationTest {

    private static final String SCHEMA = """
            CREATE SCHEMA back_office;
            CREATE TABLE orders (customer_id bigint);
            CREATE TABLE order_items (customer_id bigint, n int);
            CREATE TABLE back_office.order_notes (customer_id bigint);
            CREATE TABLE "Größe 2" ("CustomerId" bigint);
            CREATE TABLE "Orders" (buyer bigint)
            """;
    private static final List<String> PLAIN = List.of(
            "back_office.order_notes customer_id",
            "public.order_items customer_id",
            "public.orders customer_id",
            "eu_west 2",
            "home 1");

    private final Cluster cluster = Cluster.of(2).execute(SCHEMA);
    private final String url = cluster.database("s1").url();

    private App.Builder app(PropertySource<?>... sources) {
        return cluster.app()
                .property("ringshard.shards.s1.url", null)
                .with(context ->
                        Arrays.stream(sources).forEach(context.getEnvironment().getPropertySources()::addLast));
    }

    private List<String> catalogAfter(App.Builder app) {
        app.start().close();
        return cluster.on("home").sql("""
                SELECT schema_name || '.' || table_name || ' ' || key_column FROM ringshard.sharded_table
                UNION ALL SELECT name || ' ' || weight FROM ringshard.shard
                """).query(String.class).list();
    }

    private static PropertySource<?> file(PropertySourceLoader loader, String text) throws IOException {
        return loader.load("file", new ByteArrayResource(text.getBytes(UTF_8))).getFirst();
    }

    private static PropertySource<?> variables(Map<String, Object> variables) {
        return new SystemEnvironmentPropertySource("systemEnvironment", variables);
    }

    private static List<String> withQuotedNames() {
        return Stream.concat(PLAIN.stream(), Stream.of("public.Größe 2 CustomerId", "public.Orders buyer"))
                .toList();
    }

    @Test
    void yaml() throws IOException {
        assertThat(catalogAfter(app(file(new YamlPropertySourceLoader(), """
                ringshard:
                  tables:
                    ORDERS: Customer_Id
                    order_items: customer_id
                    back_office.order_notes: customer_id
                    '"Größe 2"': '"CustomerId"'
                    '["Orders"]': buyer
                  shards:
                    eu_west: { url: "%s", weight: 2 }
                """.formatted(url)))))
                .containsExactlyInAnyOrderElementsOf(withQuotedNames());
    }

    @Test
    void propertiesFile() throws IOException {
        assertThat(catalogAfter(app(file(new PropertiesPropertySourceLoader(), """
                ringshard.tables.orders=customer_id\s
                ringshard.tables.order_items=${key:customer_id}
                ringshard.tables[back_office.order_notes]=customer_id
                ringshard.tables."Gr\\u00f6\\u00dfe\\ 2"="CustomerId"
                ringshard.tables."Orders"=buyer
                ringshard.shards.eu_west.url=%s
                ringshard.shards.eu_west.weight=2
                """.formatted(url)))))
                .containsExactlyInAnyOrderElementsOf(withQuotedNames());
    }

    @Test
    void propertiesFileWithByteOrderMark() throws IOException {
        assertThat(catalogAfter(app(
                        file(new PropertiesPropertySourceLoader(), "\uFEFFringshard.tables.orders=customer_id"),
                        new MapPropertySource("utf8", Map.of("\uFEFFringshard.tables.order_items", "customer_id")),
                        new MapPropertySource("comment", Map.of("\uFEFF#ringshard.tables.gone", "id")))))
                .containsExactlyInAnyOrder("public.orders customer_id", "public.order_items customer_id", "home 1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"\u00A0ringshard.tables.order_items", "ring-shard.tables.order_items"})
    void entryThatOnlyRelaxedBindingReadsIsRefused(String name) {
        Starts.assertRefused(
                app().table("orders", "customer_id").property(name, "customer_id"), "not a valid entry", "UTF-8");
    }

    @Test
    void shardsOutsideThePrefixAreRefused() throws IOException {
        Starts.assertRefusedUnchanged(
                cluster,
                app(file(new YamlPropertySourceLoader(), """
                        ringshard:
                          tables: { orders: customer_id }
                        shards:
                          s1: { url: "%s" }
                        """.formatted(url))),
                "would be ignored: shards.s1.url.",
                "indentation");
    }

    @Test
    void environmentVariables() {
        assertThat(catalogAfter(app(variables(Map.of(
                        "RINGSHARD_TABLES_ORDERS", "customer_id",
                        "RINGSHARD_TABLES_ORDER_ITEMS", "customer_id",
                        "RINGSHARD_TABLES_BACK_OFFICE_ORDER_NOTES", "customer_id",
                        "RINGSHARD_SHARDS_EU_WEST_URL", url,
                        "RINGSHARD_SHARDS_EU_WEST_WEIGHT", "2")))))
                .containsExactlyInAnyOrderElementsOf(PLAIN);
    }

    @Test
    void aVariableOverridesTheFilesEntryOfTheSameLetters() throws IOException {
        PropertySource<?> variables = variables(Map.of(
                "RINGSHARD_TABLES_ORDER_ITEMS", "customer_id",
                "RINGSHARD_SHARDS_EUWEST_WEIGHT", "3",
                "RINGSHARD_SHARDS_EU_WEST_PASSWORD", cluster.database("s1").password()));
        assertThat(catalogAfter(app(variables, file(new YamlPropertySourceLoader(), """
                ringshard.tables.order_items: n
                ringshard.shards.eu-west: { url: "%s", password: wrong }
                """.formatted(url)))))
                .containsExactlyInAnyOrder("public.order_items customer_id", "home 1", "eu-west 3");
    }

    @Test
    void aVariableThatCouldMeanTwoTablesIsRefused() {
        cluster.execute("CREATE TABLE back_office_order_notes (customer_id bigint)");
        Starts.assertRefusedUnchanged(
                cluster,
                app(variables(Map.of("RINGSHARD_TABLES_BACK_OFFICE_ORDER_NOTES", "customer_id"))),
                "could mean any of",
                "configuration file");
    }

    /** {@code @ServiceConnection} on a container registers both kinds of details. */
    record Container(String getJdbcUrl, String getUsername, String getPassword) implements JdbcConnectionDetails {}

    record ContainerForFlyway(String getJdbcUrl, String getUsername, String getPassword)
            implements FlywayConnectionDetails {}

    @Test
    void homeMayComeFromAServiceConnection() {
        Database home = cluster.database("home");
        assertThat(catalogAfter(new App.Builder()
                        .table("orders", "customer_id")
                        .property("ringshard.shards.s1.url", url)
                        .bean(JdbcConnectionDetails.class, new Container(home.url(), home.username(), home.password()))
                        .bean(
                                FlywayConnectionDetails.class,
                                new ContainerForFlyway(home.url(), home.username(), home.password()))))
                .containsExactlyInAnyOrder("public.orders customer_id", "home 1", "s1 1");
    }
}
