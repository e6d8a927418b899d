package dev.ringshard.rebalancer.upgrade;

import java.io.IOException;
import java.util.Random;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * An application that names no Ringshard class, and so runs on any release. It makes transactions on two accounts and
 * a reference table until its standard input has a byte, and then prints their number. Any error ends it with status 1.
 */
@EnableAutoConfiguration
final class TrafficApplication {
    static final int ACCOUNT_COUNT = 100;
    static final String STARTED = "traffic started";
    static final String COUNT_PREFIX = "transactions: ";

    private TrafficApplication() {}

    static void main(String[] arguments) throws IOException {
        try (ConfigurableApplicationContext context = new SpringApplicationBuilder(TrafficApplication.class)
                .web(WebApplicationType.NONE)
                .run(arguments)) {
            JdbcClient jdbc = context.getBean(JdbcClient.class);
            TransactionTemplate transactions = context.getBean(TransactionTemplate.class);
            Random random = new Random(1);
            long transactionCount = 0;
            System.out.println(STARTED);
            for (; System.in.available() == 0; transactionCount++) {
                int account = 1 + random.nextInt(ACCOUNT_COUNT - 1);
                transactions.executeWithoutResult(_ -> {
                    jdbc.sql("UPDATE accounts SET balance = balance + 1 WHERE id = ?")
                            .param(account)
                            .update();
                    jdbc.sql("INSERT INTO tickets (account_id) VALUES (?)")
                            .param(account + 1)
                            .update();
                });
                if (transactionCount % 20 == 0) {
                    jdbc.sql("UPDATE counters SET value = value + 1").update();
                }
            }
            System.out.println(COUNT_PREFIX + transactionCount);
        }
    }
}
