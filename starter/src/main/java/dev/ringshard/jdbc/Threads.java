package dev.ringshard.jdbc;

import org.springframework.core.task.SimpleAsyncTaskExecutor;

/** Threads for Ringshard's own work. None keeps the JVM alive. */
public final class Threads {

    private Threads() {}

    /** Returns an executor that starts a thread for each task. */
    public static SimpleAsyncTaskExecutor named(String name) {
        SimpleAsyncTaskExecutor executor = new SimpleAsyncTaskExecutor(name + "-");
        executor.setDaemon(true);
        return executor;
    }
}
