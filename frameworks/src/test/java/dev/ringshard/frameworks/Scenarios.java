package dev.ringshard.frameworks;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.DynamicContainer.dynamicContainer;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.ringshard.Shards;
import dev.ringshard.StatementRefusedException;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.spring.RingshardProperties;
import java.lang.reflect.Method;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.DynamicContainer;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.function.Executable;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.commons.support.HierarchyTraversalMode;
import org.junit.platform.commons.support.ReflectionSupport;
import org.springframework.beans.factory.annotation.Autowired;

/** Runs each {@link Scenario} of a class on an idle cluster, and then at each stage of a job that moves every key. */
public abstract class Scenarios {
    @Autowired
    protected Shards shards;

    @Autowired
    private Connector connector;

    @Autowired
    private RingshardProperties properties;

    private Rebalance rebalance;
    private volatile String announced;

    protected abstract TestShards databases();

    @TestFactory
    Stream<DynamicContainer> holdsAtEveryStageOfARebalance() {
        return Stream.of(
                stage("idle", () -> {}),
                stage("while rows are copied", () -> {
                    rebalance = Rebalance.crawling(connector, databases());
                    rebalance.holdInCopy();
                }),
                stage("while a move is announced", () -> announced = rebalance.holdAnnounced()),
                dynamicContainer(
                        "across hand-overs",
                        List.of(
                                dynamicTest("all at once", this::runAcrossHandOvers),
                                dynamicTest("each row is on its owner, once", this::audit))));
    }

    @AfterEach
    void endTheJob() {
        if (rebalance != null) {
            rebalance.close();
        }
    }

    /** Returns whether the key would take the checked path, or true if none would. */
    protected boolean isMovingNext(Object key) {
        String source = announced;
        return source == null || source.equals(shards.shardOf(key));
    }

    protected void moveEveryKey() {
        Rebalance.run(connector, databases());
    }

    protected static void assertRefused(ThrowingCallable work, String cause) {
        assertThatThrownBy(work)
                .rootCause()
                .isInstanceOf(StatementRefusedException.class)
                .hasMessageContaining(cause);
    }

    private DynamicContainer stage(String name, Executable reach) {
        return dynamicContainer(
                name,
                Stream.concat(
                        Stream.of(dynamicTest("gets there", reach)),
                        scenarios().stream().map(scenario -> dynamicTest(scenario.getName(), () -> run(scenario)))));
    }

    private void runAcrossHandOvers() {
        announced = null;
        AtomicBoolean moved = new AtomicBoolean();
        ExecutorService threads = Executors.newCachedThreadPool();
        List<Future<?>> loops = scenarios().stream()
                .<Future<?>>map(scenario -> threads.submit(() -> {
                    while (!moved.get()) {
                        run(scenario);
                    }
                    run(scenario);
                }))
                .toList();
        threads.shutdown();
        try {
            rebalance.close();
            moveEveryKey();
        } finally {
            moved.set(true);
        }
        assertAll(loops.stream().map(loop -> () -> loop.get(2, TimeUnit.MINUTES)));
    }

    private void audit() {
        databases().audit(databases().names(), properties.tables(), shards);
    }

    private List<Method> scenarios() {
        return AnnotationSupport.findAnnotatedMethods(getClass(), Scenario.class, HierarchyTraversalMode.TOP_DOWN);
    }

    private void run(Method scenario) {
        ReflectionSupport.invokeMethod(scenario, this);
    }
}
