package dev.ringshard.benchmarks.race;

import com.sun.management.ThreadMXBean;
import dev.ringshard.jdbc.Threads;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** What some threads did in a short time at full speed. CPU time and bytes are those of all Java threads, helpers included. */
record Burst(long operations, double perSecond, long cpuNanos, long bytes) {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    private static final ExecutorService CALLERS = Executors.newCachedThreadPool(Threads.named("caller")::createThread);

    private record Use(long cpuNanos, long bytes) {}

    static Burst run(Runnable operation, int threads, Duration length) {
        Map<Long, Use> before = useByThread();
        long started = System.nanoTime();
        long operations = IntStream.range(0, threads)
                .mapToObj(thread ->
                        CompletableFuture.supplyAsync(() -> repeat(operation, started + length.toNanos()), CALLERS))
                .toList()
                .stream()
                .mapToLong(CompletableFuture::join)
                .sum();
        long elapsed = System.nanoTime() - started;
        long cpu = 0;
        long bytes = 0;
        for (Map.Entry<Long, Use> after : useByThread().entrySet()) {
            Use earlier = before.getOrDefault(after.getKey(), new Use(0, 0));
            cpu += Math.max(0, after.getValue().cpuNanos() - earlier.cpuNanos());
            bytes += Math.max(0, after.getValue().bytes() - earlier.bytes());
        }
        return new Burst(operations, operations * 1e9 / elapsed, cpu, bytes);
    }

    double cpuMicrosEach() {
        return cpuNanos / 1e3 / operations;
    }

    double bytesEach() {
        return (double) bytes / operations;
    }

    private static long repeat(Runnable operation, long until) {
        long operations = 0;
        do {
            operation.run();
            operations++;
        } while (System.nanoTime() - until < 0);
        return operations;
    }

    private static Map<Long, Use> useByThread() {
        return Arrays.stream(THREADS.getAllThreadIds())
                .filter(id -> id != Thread.currentThread().getId())
                .boxed()
                .collect(Collectors.toMap(
                        id -> id, id -> new Use(THREADS.getThreadCpuTime(id), THREADS.getThreadAllocatedBytes(id))));
    }
}
