package dev.ringshard.benchmarks.startup;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.simple.JdbcClient;

/** The application of every contender. Only its class path and its properties differ. */
@EnableAutoConfiguration
public final class FirstQuery {
    static final String ANSWERED = "answered";

    private FirstQuery() {}

    public static void main(String[] arguments) {
        try (ConfigurableApplicationContext application = SpringApplication.run(FirstQuery.class, arguments)) {
            application
                    .getBean(JdbcClient.class)
                    .sql("SELECT id, total FROM orders WHERE customer_id = ?")
                    .param(42L)
                    .query()
                    .listOfRows();
            System.out.println(ANSWERED);
        }
    }
}
