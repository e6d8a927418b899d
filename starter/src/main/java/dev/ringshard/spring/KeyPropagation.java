package dev.ringshard.spring;

import dev.ringshard.router.Key;
import dev.ringshard.router.KeyScope;
import io.micrometer.context.ContextRegistry;
import io.micrometer.context.ContextSnapshotFactory;
import io.micrometer.context.ThreadLocalAccessor;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.core.task.TaskDecorator;

/**
 * Lets the key follow work to other threads. It is known to Micrometer's context propagation, for Reactor and for
 * executors that carry every context, and it decorates Spring Boot's own task executors to carry the key alone.
 */
final class KeyPropagation implements TaskDecorator, AutoCloseable {

    private final String name = "ringshard.key." + UUID.randomUUID();
    private final ContextSnapshotFactory snapshots =
            ContextSnapshotFactory.builder().captureKeyPredicate(name::equals).build();

    KeyPropagation(KeyScope scope) {
        ContextRegistry.getInstance().registerThreadLocalAccessor(new Accessor(name, scope));
    }

    @Override
    public Runnable decorate(Runnable task) {
        return snapshots.captureAll().wrap(task);
    }

    @Override
    public void close() {
        ContextRegistry.getInstance().removeThreadLocalAccessor(name);
    }

    /** Work that is handed on gets one key at most, as an implied one. A thread gets back exactly what it had. */
    private record Accessor(String key, KeyScope scope) implements ThreadLocalAccessor<Key> {

        @Override
        public @Nullable Key getValue() {
            Key key = scope.current();
            return key instanceof Key.None ? null : key;
        }

        @Override
        public void setValue(Key value) {
            scope.swap(Key.firm(value) instanceof Key.Token token ? new Key.Implied(token) : Key.NONE);
        }

        @Override
        public void restore(Key previous) {
            scope.swap(previous);
        }

        @Override
        public void setValue() {
            scope.swap(Key.NONE);
        }
    }
}
