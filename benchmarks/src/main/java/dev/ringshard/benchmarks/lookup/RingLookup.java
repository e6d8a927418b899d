package dev.ringshard.benchmarks.lookup;

import com.google.common.hash.Hashing;
import com.google.common.primitives.Longs;
import dev.ringshard.benchmarks.support.Options;
import dev.ringshard.ring.BalancedPlacement;
import dev.ringshard.ring.KeyFamily;
import dev.ringshard.ring.Ring;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;

/** From a random {@code Long} key to a shard's name, hash included, by three kinds of consistent hashing. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(1)
@Warmup(iterations = 3, time = 300, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 5, time = 300, timeUnit = TimeUnit.MILLISECONDS)
public class RingLookup {

    /** Too many for the branch predictor to learn. */
    private static final int KEYS = 1 << 16;

    private static final int TREE_VNODES_PER_SHARD = 256;

    @Param({"4", "1000"})
    public int shards;

    private final Long[] keys = new SplittableRandom(1).longs(KEYS).boxed().toArray(Long[]::new);
    private final TreeMap<Long, String> tree = new TreeMap<>();
    private final MessageDigest md5 = md5();
    private String[] names = {};
    private Ring ring = Ring.of("s0");
    private int next;

    public static void run(Options options) throws RunnerException {
        options.requireNoOthers();
        new Runner(new OptionsBuilder()
                        .include(RingLookup.class.getName())
                        .addProfiler(GCProfiler.class)
                        .build())
                .run();
    }

    @Setup
    public void build() {
        names = IntStream.range(0, shards).mapToObj(shard -> "s" + shard).toArray(String[]::new);
        Map<String, Double> weights = new HashMap<>();
        for (String name : names) {
            weights.put(name, 1.0);
            // Each step cuts every shard's ranges, so a ring that grew has far more vnodes than a new one.
            if (weights.size() <= 100 || weights.size() % 25 == 0) {
                ring = new BalancedPlacement().place(ring, weights);
            }
            for (int vnode = 0; vnode < TREE_VNODES_PER_SHARD; vnode++) {
                tree.put(digest((name + "#" + vnode).getBytes(StandardCharsets.UTF_8)), name);
            }
        }
        System.out.print("(" + ring.vnodes() + " vnodes) ");
    }

    @Benchmark
    public String ringshard() {
        return ring.ownerOf(KeyFamily.INTEGER.token(nextKey()));
    }

    @Benchmark
    public String treeMapWithMd5() {
        Map.Entry<Long, String> vnode = tree.ceilingEntry(digest(Longs.toByteArray(nextKey())));
        return (vnode == null ? tree.firstEntry() : vnode).getValue();
    }

    /** The key is its own hash, which is the least that jump hash can cost. */
    @Benchmark
    public String jumpHash() {
        return names[Hashing.consistentHash(nextKey(), shards)];
    }

    private static MessageDigest md5() {
        try {
            return MessageDigest.getInstance("MD5");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    private Long nextKey() {
        return keys[next++ & (KEYS - 1)];
    }

    private long digest(byte[] bytes) {
        return Longs.fromByteArray(md5.digest(bytes));
    }
}
