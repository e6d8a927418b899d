package dev.ringshard.frameworks.shop.threads;

import dev.ringshard.ShardKey;
import java.util.concurrent.CompletableFuture;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.scheduling.annotation.Async;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Its statements hide the key in a sum, and use a ctid, so they run only if the thread has a key. */
@Service
class Mailer {
    private final JdbcClient jdbc;

    Mailer(JdbcClient jdbc) {
        this.jdbc = jdbc;
    }

    String addressOf(long customerId) {
        return jdbc.sql("SELECT email FROM customers WHERE id + 0 = ? AND ctid IS NOT NULL")
                .param(customerId)
                .query(String.class)
                .single();
    }

    @Async
    CompletableFuture<String> underTheCallersKey(long customerId) {
        return CompletableFuture.completedFuture(addressOf(customerId));
    }

    @Async
    @Transactional
    CompletableFuture<String> underItsOwnKey(@ShardKey long customerId) {
        return CompletableFuture.completedFuture(addressOf(customerId));
    }
}
