package dev.ringshard.frameworks.shop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.frameworks.Scenarios;
import dev.ringshard.frameworks.TestShards;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.test.context.ActiveProfiles;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.transaction.support.TransactionTemplate;

/** What the shop's tests share. Its helpers give their keys, so that they do not depend on what is being tested. */
@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT)
@ActiveProfiles("shop")
public abstract class ShopScenarios extends Scenarios {
    private static final TestShards DATABASES = new TestShards();

    /** Counts down, away from the ids that the database generates. */
    private static final AtomicLong IDS = new AtomicLong();

    @Autowired
    protected JdbcClient jdbc;

    @Autowired
    protected TransactionTemplate transaction;

    @DynamicPropertySource
    static void configure(DynamicPropertyRegistry properties) {
        DATABASES.configure(properties);
    }

    @Override
    protected TestShards databases() {
        return DATABASES;
    }

    protected long newCustomer() {
        return newCustomer(this::isMovingNext);
    }

    /** Returns a customer on another shard than this one's. */
    protected long newCustomerApartFrom(long other) {
        return newCustomer(id -> !shards.shardOf(id).equals(shards.shardOf(other)));
    }

    /** Returns a customer on the same shard as this one. */
    protected long newCustomerBeside(long other) {
        return newCustomer(id -> shards.shardOf(id).equals(shards.shardOf(other)));
    }

    private long newCustomer(Predicate<Long> suits) {
        long id =
                Stream.generate(IDS::decrementAndGet).filter(suits).findFirst().orElseThrow();
        shards.run(
                id,
                () -> jdbc.sql("INSERT INTO customers VALUES (?, ?, 'Ada')")
                        .params(id, emailOf(id))
                        .update());
        return id;
    }

    protected static String emailOf(long customer) {
        return "ada" + customer + "@example.com";
    }

    /** Returns the first column of a query on the key's shard, whose one parameter is the key. */
    protected List<String> stored(long key, String query) {
        return shards.call(
                key, () -> jdbc.sql(query).param(key).query(String.class).list());
    }

    protected List<String> notesOf(long customer) {
        return stored(customer, "SELECT body FROM notes WHERE customer_id = ? ORDER BY body");
    }

    /** Checks that generated keys differ, and that each leads to its row. Enough are drawn to reach every shard. */
    protected void assertGeneratesKeys(String table, Function<String, Long> insertNamed) {
        Set<Long> ids = new HashSet<>();
        while (ids.size() < 3 || ids.stream().map(shards::shardOf).distinct().count() < 2) {
            String name = UUID.randomUUID().toString();
            long id = insertNamed.apply(name);
            assertThat(ids.add(id)).as("the id is new").isTrue();
            assertThat(stored(id, "SELECT name FROM " + table + " WHERE id = ?"))
                    .containsExactly(name);
        }
    }
}
