package dev.ringshard.frameworks.shop.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.frameworks.Scenario;
import dev.ringshard.frameworks.shop.ShopScenarios;
import java.sql.JDBCType;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.jdbc.BadSqlGrammarException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.namedparam.NamedParameterJdbcTemplate;
import org.springframework.jdbc.core.namedparam.SqlParameterSourceUtils;
import org.springframework.jdbc.core.simple.SimpleJdbcInsert;
import org.springframework.jdbc.datasource.ShardingKeyDataSourceAdapter;
import org.springframework.jdbc.support.GeneratedKeyHolder;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.jdbc.support.KeyHolder;
import org.springframework.transaction.support.TransactionTemplate;

class SpringJdbcTest extends ShopScenarios {
    private static final String INSERT = "INSERT INTO notes (customer_id, body) VALUES (?, ?)";

    record Note(long id, long customerId, String body) {}

    @Autowired
    JdbcTemplate template;

    @Autowired
    NamedParameterJdbcTemplate named;

    @Autowired
    DataSource dataSource;

    @Scenario
    void jdbcClientFindsTheKeyInNamedParametersAndObjects() {
        long customer = newCustomer();
        KeyHolder key = new GeneratedKeyHolder();

        jdbc.sql("INSERT INTO notes (customer_id, body) VALUES (:customerId, :body)")
                .paramSource(new Note(0, customer, "a"))
                .update(key, "id");

        Note note = new Note(key.getKeyAs(Long.class), customer, "a");
        assertThat(jdbc.sql("SELECT * FROM notes WHERE customer_id = :id")
                        .param("id", customer)
                        .query(Note.class)
                        .list())
                .containsExactly(note);
        assertThat(jdbc.sql("SELECT * FROM notes WHERE id IN (:ids)")
                        .param("ids", List.of(note.id(), -1L))
                        .query(Note.class)
                        .list())
                .containsExactly(note);
        assertThat(notesOf(customer)).containsExactly("a");
    }

    @Scenario
    void jdbcTemplateRunsBatchesLiteralsAndStreams() {
        long customer = newCustomer();

        assertThat(template.batchUpdate(INSERT, List.of(new Object[] {customer, "a"}, new Object[] {customer, "b"})))
                .containsExactly(1, 1);
        named.batchUpdate(
                "INSERT INTO notes (customer_id, body) VALUES (:customerId, :body)",
                SqlParameterSourceUtils.createBatch(new Note(0, customer, "c"), new Note(0, customer, "d")));
        assertThat(template.update("DELETE FROM notes WHERE body = 'd' AND customer_id = " + customer))
                .isEqualTo(1);

        try (Stream<String> bodies = template.queryForStream(
                "SELECT body FROM notes WHERE customer_id = ? ORDER BY 1", (row, n) -> row.getString(1), customer)) {
            assertThat(bodies).containsExactly("a", "b", "c");
        }
    }

    @Scenario
    void aGeneratedKeyComesBackInEveryWay() {
        assertGeneratesKeys(
                "customers",
                name -> jdbc.sql("INSERT INTO customers (name) VALUES (?) RETURNING id")
                        .param(name)
                        .query(Long.class)
                        .single());
        assertGeneratesKeys(
                "customers",
                name -> template.queryForObject(
                        "INSERT INTO customers VALUES (DEFAULT, NULL, '" + name + "') RETURNING id", Long.class));
        assertGeneratesKeys(
                "sellers",
                name -> template.queryForObject(
                        "INSERT INTO sellers VALUES (nextval('sellers_seq'), ?) RETURNING id", Long.class, name));
    }

    @Scenario
    void simpleJdbcInsertReadsTheTablesMetadata() {
        SimpleJdbcInsert insert =
                new SimpleJdbcInsert(template).withTableName("customers").usingGeneratedKeyColumns("id");

        assertGeneratesKeys(
                "customers",
                name -> insert.executeAndReturnKey(Map.of("name", name)).longValue());
    }

    @Scenario
    void errorsAreTranslatedAsOnOneDatabase() {
        long customer = newCustomer();

        assertThatThrownBy(() -> template.update("INSERT INTO customers (id, name) VALUES (?, 'Eve')", customer))
                .isInstanceOf(DuplicateKeyException.class);
        assertThatThrownBy(() -> template.update(INSERT, customer, null))
                .isInstanceOf(DataIntegrityViolationException.class);
        assertThatThrownBy(() -> template.queryForList("SELECT nothing FROM notes WHERE customer_id = ?", customer))
                .isInstanceOf(BadSqlGrammarException.class);
    }

    @Scenario
    void anUnshardedTableIsReadOnHomeAlsoUnderAKey() {
        long customer = newCustomer();
        template.update("INSERT INTO products VALUES (?, 'cake')", customer);

        assertThat(stored(customer, "SELECT name FROM products WHERE id = ?")).containsExactly("cake");
        assertThat(stored(customer, "SELECT p.name FROM products p JOIN customers c USING (id) WHERE c.id = ?"))
                .containsExactly("cake");
    }

    @Scenario
    void theShardingKeyAdapterRoutesByItsProvidersKey() {
        long ada = newCustomer();
        long bob = newCustomerApartFrom(ada);
        AtomicReference<Long> current = new AtomicReference<>();
        DataSource adapter = new ShardingKeyDataSourceAdapter(
                dataSource,
                () -> current.get() == null
                        ? null
                        : dataSource
                                .createShardingKeyBuilder()
                                .subkey(current.get(), JDBCType.BIGINT)
                                .build());
        JdbcTemplate keyed = new JdbcTemplate(adapter);
        String opaque = "INSERT INTO notes (customer_id, body) VALUES (? + 0, 'a') RETURNING ctid";

        assertRefused(() -> keyed.queryForList(opaque, ada), "not held to one key");
        current.set(ada);
        keyed.queryForList(opaque, ada);
        current.set(bob);
        new TransactionTemplate(new JdbcTransactionManager(adapter))
                .executeWithoutResult(status -> keyed.queryForList(opaque, bob));
        current.set(null);
        keyed.update(INSERT, bob, "b");

        assertThat(notesOf(ada)).containsExactly("a");
        assertThat(notesOf(bob)).containsExactly("a", "b");
    }
}
