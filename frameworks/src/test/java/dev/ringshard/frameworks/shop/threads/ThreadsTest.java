package dev.ringshard.frameworks.shop.threads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ringshard.frameworks.Scenario;
import dev.ringshard.frameworks.shop.ShopScenarios;
import io.micrometer.context.ContextExecutorService;
import io.micrometer.context.ContextSnapshotFactory;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.core.task.AsyncTaskExecutor;
import org.springframework.core.task.VirtualThreadTaskExecutor;
import org.springframework.dao.EmptyResultDataAccessException;

/** The shop's executor has one thread, so a key that stayed behind would meet the next task. */
class ThreadsTest extends ShopScenarios {
    private static final String NO_KEY = "not held to one key";

    @Autowired
    Mailer mailer;

    @Autowired
    @Qualifier("applicationTaskExecutor")
    AsyncTaskExecutor executor;

    @Scenario
    void theKeyFollowsAnAsyncCallAndDoesNotStayBehind() {
        long customer = newCustomer();

        assertThat(shards.call(customer, () -> mailer.underTheCallersKey(customer))
                        .join())
                .isEqualTo(emailOf(customer));
        assertRefused(() -> mailer.underTheCallersKey(customer).join(), NO_KEY);
    }

    @Scenario
    void anAsyncMethodsOwnKeyCountsBeforeItsCallers() {
        long ada = newCustomer();
        long bob = newCustomerApartFrom(ada);

        assertThat(mailer.underItsOwnKey(bob).join()).isEqualTo(emailOf(bob));
        assertThat(shards.call(ada, () -> mailer.underItsOwnKey(bob)).join()).isEqualTo(emailOf(bob));
    }

    @Scenario
    void theKeyFollowsATaskAndLeavesWithItEvenIfItFails() {
        long customer = newCustomer();

        assertThat(shards.call(customer, () -> executor.submitCompletable(() -> mailer.addressOf(customer)))
                        .join())
                .isEqualTo(emailOf(customer));
        assertThatThrownBy(shards.call(customer, () -> executor.submitCompletable(() -> mailer.addressOf(0)))::join)
                .hasCauseInstanceOf(EmptyResultDataAccessException.class);
        assertRefused(
                () -> executor.submitCompletable(() -> mailer.addressOf(customer))
                        .join(),
                NO_KEY);
    }

    @Scenario
    void anExecutorOfOnesOwnCarriesTheKeyOnlyThroughContextPropagation() {
        long customer = newCustomer();
        ExecutorService plain = Executors.newSingleThreadExecutor();
        Executor carrying = ContextExecutorService.wrap(
                plain, ContextSnapshotFactory.builder().build());
        Function<Executor, String> ask =
                on -> shards.call(customer, () -> CompletableFuture.supplyAsync(() -> mailer.addressOf(customer), on))
                        .join();
        try {
            assertThat(ask.apply(carrying)).isEqualTo(emailOf(customer));
            assertRefused(() -> ask.apply(plain), NO_KEY);
        } finally {
            plain.shutdown();
        }
    }

    @Test
    void virtualThreadsAreNotPinnedThroughARebalance(@TempDir Path folder) throws IOException {
        startSocketPollers();
        // Waiting for a class to load pins too. The texts differ, so the recorded statements are still planned afresh.
        workUntil(CompletableFuture.completedFuture(null), " ");
        Path file = folder.resolve("pinned.jfr");
        try (Recording recording = new Recording()) {
            recording.enable("jdk.VirtualThreadPinned").withoutThreshold().withStackTrace();
            recording.start();
            CompletableFuture<Void> moved = CompletableFuture.runAsync(this::moveEveryKey);
            VirtualThreadTaskExecutor virtual = new VirtualThreadTaskExecutor();
            // There are more of them than connections, so that some wait for the pool.
            Stream.generate(() -> virtual.submitCompletable(() -> workUntil(moved, "")))
                    .limit(80)
                    .toList()
                    .forEach(CompletableFuture::join);
            moved.join();
            recording.dump(file);
        }

        assertThat(RecordingFile.readAllEvents(file))
                .map(event -> event.getStackTrace().getFrames().stream()
                        .map(frame -> frame.getMethod().getType().getName())
                        .toList())
                .isEmpty();
    }

    /** The JDK's socket pollers are virtual threads too, and can be pinned while they start. This uses no Ringshard code. */
    private static void startSocketPollers() throws IOException {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        for (int round = 0; round < 8; round++) {
            try (ServerSocket server = new ServerSocket(0, 1, loopback)) {
                CompletableFuture<Socket> accepted = new VirtualThreadTaskExecutor().submitCompletable(server::accept);
                LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
                try (Socket _ = new Socket(loopback, server.getLocalPort())) {
                    accepted.join().close();
                }
            }
        }
    }

    private void workUntil(Future<?> end, String sqlSuffix) {
        do {
            long id = transaction.execute(status -> jdbc.sql(
                            "INSERT INTO customers (name, email) VALUES ('Eve', gen_random_uuid()) RETURNING id"
                                    + sqlSuffix)
                    .query(Long.class)
                    .single());
            String email = mailer.underItsOwnKey(id).join();
            assertThat(jdbc.sql("SELECT id FROM customers WHERE email = ?" + sqlSuffix)
                            .param(email)
                            .query(Long.class)
                            .single())
                    .isEqualTo(id);
        } while (!end.isDone());
    }
}
