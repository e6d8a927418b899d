package dev.ringshard.frameworks.shop.transactions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.frameworks.Scenario;
import dev.ringshard.frameworks.shop.ShopScenarios;
import java.util.EnumSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.dao.QueryTimeoutException;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionTimedOutException;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.support.DefaultTransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

/** Each scenario runs under JPA's transaction manager, which the shop has, and under JDBC's. */
class TransactionsTest extends ShopScenarios {
    @Autowired
    PlatformTransactionManager jpaManager;

    @Autowired
    DataSource dataSource;

    @Scenario
    void anInnerCallThatJoinsIsRolledBackWithItsCaller() {
        underEachManager(manager -> {
            for (Propagation joins : List.of(Propagation.REQUIRED, Propagation.SUPPORTS, Propagation.MANDATORY)) {
                long customer = newCustomer();
                in(manager, Propagation.REQUIRED).executeWithoutResult(status -> {
                    write(customer, "outer");
                    in(manager, joins).executeWithoutResult(inner -> write(customer, "inner"));
                    assertThat(notesOf(customer)).containsExactly("inner", "outer");
                    status.setRollbackOnly();
                });
                assertThat(notesOf(customer)).isEmpty();
            }
        });
    }

    @Scenario
    void anInnerCallThatSuspendsItsCallerWritesUnderAnotherKey() {
        underEachManager(manager -> {
            for (Propagation suspends : List.of(Propagation.REQUIRES_NEW, Propagation.NOT_SUPPORTED)) {
                long ada = newCustomer();
                long bob = newCustomerApartFrom(ada);
                in(manager, Propagation.REQUIRED).executeWithoutResult(status -> {
                    write(ada, "before");
                    in(manager, suspends).executeWithoutResult(inner -> {
                        assertThat(notesOf(ada)).isEmpty();
                        write(bob, "inner");
                    });
                    write(ada, "after");
                    status.setRollbackOnly();
                });
                assertThat(notesOf(ada)).isEmpty();
                assertThat(notesOf(bob)).containsExactly("inner");
            }
        });
    }

    /** Spring keeps one connection for such a scope, though there is no transaction. */
    @Scenario
    void withoutATransactionEachStatementCommitsUnderItsOwnKey() {
        underEachManager(manager -> {
            for (Propagation none : List.of(Propagation.SUPPORTS, Propagation.NOT_SUPPORTED, Propagation.NEVER)) {
                long ada = newCustomer();
                long bob = newCustomerApartFrom(ada);
                in(manager, none).executeWithoutResult(status -> {
                    write(ada, "a");
                    write(bob, "b");
                    status.setRollbackOnly();
                });
                assertThat(notesOf(ada)).containsExactly("a");
                assertThat(notesOf(bob)).containsExactly("b");
            }
        });
    }

    /** Spring has no savepoints for JPA on Hibernate. */
    @Scenario
    void aNestedTransactionIsUndoneAloneEvenIfItRanTheFirstStatement() {
        long customer = newCustomer();
        PlatformTransactionManager manager = new JdbcTransactionManager(dataSource);
        TransactionTemplate nested = in(manager, Propagation.NESTED);

        in(manager, Propagation.REQUIRED).executeWithoutResult(status -> {
            assertThatThrownBy(() -> nested.executeWithoutResult(inner -> {
                        write(customer, "undone");
                        write(customer, null);
                    }))
                    .isInstanceOf(DataIntegrityViolationException.class);
            write(customer, "outer");
            nested.executeWithoutResult(inner -> write(customer, "kept"));
        });

        assertThat(notesOf(customer)).containsExactly("kept", "outer");
    }

    @Scenario
    void aReadOnlyTransactionReadsUnderManyKeysAndWritesUnderNone() {
        underEachManager(manager -> {
            long ada = newCustomer();
            long bob = newCustomerApartFrom(ada);
            TransactionTemplate readOnly = new TransactionTemplate(manager);
            readOnly.setReadOnly(true);

            assertThatThrownBy(() -> readOnly.executeWithoutResult(status -> {
                        assertThat(List.of(
                                        setting(ada, "transaction_read_only"), setting(bob, "transaction_read_only")))
                                .containsOnly("on");
                        write(ada, "refused");
                    }))
                    .rootCause()
                    .hasMessageContaining("read-only transaction");
            write(ada, "later");
            assertThat(notesOf(ada)).containsExactly("later");
        });
    }

    @Scenario
    void eachIsolationLevelReachesTheShardAndEndsWithItsTransaction() {
        underEachManager(manager -> {
            long customer = newCustomer();
            for (Isolation level : EnumSet.complementOf(EnumSet.of(Isolation.DEFAULT))) {
                TransactionTemplate isolated = new TransactionTemplate(manager);
                isolated.setIsolationLevel(level.value());
                isolated.executeWithoutResult(status -> {
                    assertThat(setting(customer, "transaction_isolation"))
                            .isEqualToIgnoringCase(level.name().replace('_', ' '));
                    write(customer, level.name());
                });
                assertThat(setting(customer, "transaction_isolation")).isEqualTo("read committed");
            }
            assertThat(notesOf(customer)).hasSize(4);
        });
    }

    @Scenario
    void repeatableReadKeepsItsSnapshotAlsoForRowsNamedByTheirId() {
        underEachManager(manager -> {
            long customer = newCustomer();
            long id = write(customer, "old");
            TransactionTemplate repeatable = new TransactionTemplate(manager);
            repeatable.setIsolationLevel(Isolation.REPEATABLE_READ.value());
            Supplier<List<String>> read = () -> jdbc.sql("SELECT body FROM notes WHERE id = ?")
                    .param(id)
                    .query(String.class)
                    .list();

            repeatable.executeWithoutResult(status -> {
                assertThat(read.get()).containsExactly("old");
                in(manager, Propagation.REQUIRES_NEW)
                        .executeWithoutResult(inner -> jdbc.sql("DELETE FROM notes WHERE id = ?")
                                .param(id)
                                .update());
                assertThat(read.get()).containsExactly("old");
            });
            assertThat(read.get()).isEmpty();
        });
    }

    @Scenario
    void settingsDoNotReachTheNextBorrower() {
        underEachManager(manager -> {
            long customer = newCustomer();
            in(manager, Propagation.REQUIRED).executeWithoutResult(status -> {
                jdbc.sql("SET work_mem = '5MB'").update();
                jdbc.sql("SET LOCAL lock_timeout = '77s'").update();
                assertThat(List.of(setting(customer, "work_mem"), setting(customer, "lock_timeout")))
                        .containsExactly("5MB", "77s");
            });
            assertThat(List.of(setting(customer, "work_mem"), setting(customer, "lock_timeout")))
                    .containsExactly("4MB", "0");
        });
    }

    /** One manager is enough, since each try takes a second, and both leave the timeout to the statement. */
    @Scenario
    void aTimeoutCancelsTheStatementAndUndoesTheTransaction() {
        long customer = newCustomer();
        TransactionTemplate brief = new TransactionTemplate(jpaManager);
        brief.setTimeout(1);

        assertThatThrownBy(() -> brief.executeWithoutResult(status -> {
                    write(customer, "undone");
                    jdbc.sql("SELECT pg_sleep(60) FROM customers WHERE id = ?")
                            .param(customer)
                            .query()
                            .listOfRows();
                }))
                .isInstanceOfAny(QueryTimeoutException.class, TransactionTimedOutException.class);
        assertThat(notesOf(customer)).isEmpty();
    }

    /** On one database each would need one connection. Here each holds one that the other half is waiting for. */
    @Test
    void transactionsThatFillTwoPoolsAndThenCrossOverAllFinish(
            @Value("${spring.datasource.hikari.maximum-pool-size}") int poolSize) {
        long ada = newCustomer();
        long bob = newCustomerApartFrom(ada);
        Phaser poolsAreFull = new Phaser(2 * poolSize);
        SimpleAsyncTaskExecutor threads = new SimpleAsyncTaskExecutor();
        write(ada, "a");
        write(bob, "b");

        List<CompletableFuture<String>> reads = IntStream.range(0, 2 * poolSize)
                .mapToObj(i -> threads.submitCompletable(() -> transaction.execute(status -> {
                    List<String> first = notesOf(i % 2 == 0 ? ada : bob);
                    poolsAreFull.arriveAndAwaitAdvance();
                    return first.getFirst() + notesOf(i % 2 == 0 ? bob : ada).getFirst();
                })))
                .toList();

        assertThat(reads).map(read -> read.get(2, TimeUnit.MINUTES)).containsOnly("ab", "ba");
    }

    private void underEachManager(Consumer<PlatformTransactionManager> scenario) {
        List.of(jpaManager, new JdbcTransactionManager(dataSource)).forEach(scenario);
    }

    private static TransactionTemplate in(PlatformTransactionManager manager, Propagation propagation) {
        return new TransactionTemplate(manager, new DefaultTransactionDefinition(propagation.value()));
    }

    private long write(long customer, String body) {
        return jdbc.sql("INSERT INTO notes (customer_id, body) VALUES (?, ?) RETURNING id")
                .params(customer, body)
                .query(Long.class)
                .single();
    }

    private String setting(long customer, String name) {
        return jdbc.sql("SELECT current_setting(?) FROM customers WHERE id = ?")
                .params(name, customer)
                .query(String.class)
                .single();
    }
}
