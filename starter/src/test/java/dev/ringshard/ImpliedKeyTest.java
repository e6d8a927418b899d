package dev.ringshard;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.springframework.core.task.AsyncTaskExecutor;

/** An entity parameter says nothing of the other keys that its method's SQL may be about. */
class ImpliedKeyTest {

    record Customer(@ShardKey long id) {}

    static class Service {
        <T> T with(Customer customer, Supplier<T> work) {
            return work.get();
        }
    }

    @Test
    void aStatementsOwnKeyCountsBeforeAnImpliedOne() throws Exception {
        Cluster cluster = Cluster.of(2);
        try (App app = cluster.app().shop().beans(Service.class).start()) {
            Customer here = new Customer(app.keyOn("s1"));
            long there = app.keyOn("home");
            app.jdbc()
                    .sql("INSERT INTO orders (id, customer_id, note) VALUES (5, ?, 'there')")
                    .param(there)
                    .update();
            Service service = app.bean(Service.class);

            for (String condition : List.of("customer_id = " + there, "id = 5")) {
                Supplier<List<String>> read = () -> app.jdbc()
                        .sql("SELECT note FROM orders WHERE " + condition)
                        .query(String.class)
                        .list();
                assertThat(service.with(here, read)).containsExactly("there");
                AsyncTaskExecutor executor = app.context().getBean("applicationTaskExecutor", AsyncTaskExecutor.class);
                assertThat(app.shards()
                                .call(here.id(), () -> executor.submit(read::get))
                                .get())
                        .containsExactly("there");
            }
            assertThat(service.with(
                            here,
                            () -> app.jdbc()
                                    .sql("SELECT max(current_database()) FROM (SELECT count(*) FROM orders) o")
                                    .query(String.class)
                                    .single()))
                    .isEqualTo(cluster.database("s1").name());
        }
    }
}
