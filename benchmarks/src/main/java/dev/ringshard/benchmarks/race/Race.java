package dev.ringshard.benchmarks.race;

import dev.ringshard.benchmarks.support.Sample;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One operation for each contender. They take turns in short rounds and are compared within each, so that drift cancels
 * out. A contender whose operation has several forms races with the quickest.
 */
public final class Race {
    private static final Duration WARM_UP_STEP = Duration.ofMillis(150);
    private static final Duration LONGEST_WARM_UP = Duration.ofSeconds(15);
    private static final int TRIAL_ROUNDS = 6;

    private final String name;
    private final List<List<Runnable>> contenders;

    public Race(String name, Runnable limit, Runnable ours) {
        this(name, limit, ours, null);
    }

    public Race(String name, Runnable limit, Runnable ours, @Nullable Runnable peer) {
        this(name, List.of(limit), List.of(ours), peer);
    }

    public Race(String name, List<Runnable> limit, List<Runnable> ours, @Nullable Runnable peer) {
        this.name = name;
        this.contenders = peer == null ? List.of(limit, ours) : List.of(limit, ours, List.of(peer));
    }

    /** Runs each contender until the compiler has little left to do for it. */
    public void warmUp() {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        for (Runnable form : allForms()) {
            long began = System.nanoTime();
            for (int quiet = 0; quiet < 2 && System.nanoTime() - began < LONGEST_WARM_UP.toNanos(); ) {
                long compiled = compiler.getTotalCompilationTime();
                Burst.run(form, 2, WARM_UP_STEP);
                quiet = compiler.getTotalCompilationTime() - compiled < WARM_UP_STEP.toMillis() / 10 ? quiet + 1 : 0;
            }
        }
    }

    /** Runs each contender for so long, which the servers need when every connection must plan many statements. */
    public void warmUpServers(int threads, Duration length) {
        allForms().forEach(form -> Burst.run(form, threads, length));
    }

    /** Prints one row of the table. */
    public void run(int threads, int rounds, Duration burst) {
        List<Runnable> quickest = contenders.stream()
                .map(forms -> quickest(forms, threads, burst))
                .toList();
        Results.print(name, threads, inTurns(quickest, threads, rounds, burst));
    }

    /** The trial has rounds of its own, or a form's luck would count in the result. */
    private static Runnable quickest(List<Runnable> forms, int threads, Duration burst) {
        if (forms.size() == 1) {
            return forms.getFirst();
        }
        List<Burst[]> trial = inTurns(forms, threads, TRIAL_ROUNDS, burst);
        return Collections.max(
                forms,
                Comparator.comparingDouble(form -> Sample.of(trial, round -> round[forms.indexOf(form)].perSecond())
                        .median()));
    }

    /** The order is reversed and rotated, so that each has every place and meets what every other leaves in the caches. */
    private static List<Burst[]> inTurns(List<Runnable> runners, int threads, int rounds, Duration burst) {
        List<Burst[]> results = new ArrayList<>();
        for (int round = 0; round < rounds; round++) {
            Burst[] bursts = new Burst[runners.size()];
            for (int turn = 0; turn < bursts.length; turn++) {
                int runner = (round / 2 + (round % 2 == 0 ? turn : bursts.length - 1 - turn)) % bursts.length;
                bursts[runner] = Burst.run(runners.get(runner), threads, burst);
            }
            results.add(bursts);
        }
        return results;
    }

    private List<Runnable> allForms() {
        return contenders.stream().flatMap(List::stream).toList();
    }
}
