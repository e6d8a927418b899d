package dev.ringshard.benchmarks.rebalance;

import static java.util.Objects.requireNonNull;

import dev.ringshard.benchmarks.support.Application;
import dev.ringshard.benchmarks.support.Sample;
import dev.ringshard.catalog.Moves;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Pause;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.job.Job;
import dev.ringshard.rebalancer.job.JobDesk;
import dev.ringshard.rebalancer.move.Milestone;
import dev.ringshard.rebalancer.plan.Planner;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.context.ConfigurableApplicationContext;

/**
 * One job on a freshly reset cluster, after one plain copy of the rows that it will move.
 *
 * @param published seconds from the request until the last ring version
 * @param before the purchases before the job, and {@code during} those that fell due while it ran
 */
record Round(
        double plainCopy,
        double published,
        double done,
        List<Double> pauses,
        List<Traffic.Purchase> before,
        List<Traffic.Purchase> during) {

    /** Lets the compiler and the disk finish what the warm-up gave them. */
    private static final Duration SETTLING = Duration.ofSeconds(1);

    /** The reset and the plain copy cause stalls for some seconds more, which would flatter a job that is compared with them. */
    private static final Duration SETTLING_BEFORE_BASELINE = Duration.ofSeconds(10);

    private static final long STALL_MILLIS = 10;

    /** With a throttle, {@code before} is long enough for a 99.9th percentile. */
    record Conditions(boolean traffic, @Nullable Double megabytesPerSecond, Duration before) {}

    static Round run(ShopCluster cluster, Conditions conditions) throws IOException {
        cluster.reset();
        try (ConfigurableApplicationContext application = cluster.startApplication();
                RebalancerProcess rebalancer = new RebalancerProcess(cluster.shard(Connector.HOME))) {
            Connector connector = application.getBean(Connector.class);
            double plainCopy = PlainCopy.seconds(cluster, Planner.transfers(Application.state(connector)));
            cluster.dropScratch();

            Traffic traffic = new Traffic(application, cluster.shape().shop());
            CompletableFuture<List<Traffic.Purchase>> purchases = CompletableFuture.completedFuture(List.of());
            if (conditions.traffic()) {
                traffic.warmUp();
                purchases = traffic.start();
            }
            Pause.sleep(conditions.before().isZero() ? SETTLING : SETTLING_BEFORE_BASELINE);
            long settled = System.nanoTime();
            Pause.sleep(conditions.before());
            long started = System.nanoTime();
            Job job;
            try {
                job = runJob(connector, conditions.megabytesPerSecond());
            } finally {
                traffic.stop();
            }
            List<Traffic.Purchase> all = purchases.join();

            Map<Milestone, RebalancerProcess.Span> timeline = rebalancer.finish();
            cluster.audit(Application.state(connector).ring(), traffic.purchases());
            Round round = new Round(
                    plainCopy,
                    seconds(
                            job,
                            requireNonNull(timeline.get(Milestone.PUBLISHED)).last()),
                    seconds(job, requireNonNull(job.endedAt())),
                    job.moves().stream()
                            .map(move -> requireNonNull(move.pauseMillis()))
                            .toList(),
                    all.stream()
                            .filter(each -> each.due() >= settled && each.due() < started)
                            .toList(),
                    all.stream().filter(each -> each.due() >= started).toList());
            round.print(job, timeline, started);
            return round;
        }
    }

    List<Traffic.Purchase> untilPublished() {
        long first = during.stream().mapToLong(Traffic.Purchase::due).min().orElseThrow();
        return during.stream()
                .filter(each -> each.due() - first <= published * 1e9)
                .toList();
    }

    static double tail(List<Traffic.Purchase> purchases) {
        return Sample.of(purchases, Traffic.Purchase::millis).percentile(99.9);
    }

    private static Job runJob(Connector connector, @Nullable Double megabytesPerSecond) {
        JobDesk desk = new JobDesk(connector);
        try (Session home = connector.openHome()) {
            long id = desk.start(null, megabytesPerSecond).id();
            while (new Moves(home).runningJob().isPresent()) {
                Pause.sleep(Duration.ofMillis(100));
            }
            Job job = desk.find(id).orElseThrow();
            if (job.state() != Job.State.DONE) {
                throw new IllegalStateException("The job ended as " + job.state() + ": " + job.error());
            }
            return job;
        }
    }

    /** Shows where the time went, and when the traffic felt it. */
    private void print(Job job, Map<Milestone, RebalancerProcess.Span> timeline, long started) {
        System.out.printf(
                Locale.ROOT,
                "  plain copy %.2f s; %d rows, %d MB; pauses %s ms%n   ",
                plainCopy,
                job.rowsCopied(),
                job.bytesCopied() / 1_000_000,
                pauses);
        for (Milestone milestone : List.of(
                Milestone.CAPTURED,
                Milestone.TABLE_COPIED,
                Milestone.DRAIN_APPLIED,
                Milestone.VERIFIED,
                Milestone.PUBLISHED,
                Milestone.CLEANING)) {
            RebalancerProcess.Span span = requireNonNull(timeline.get(milestone));
            System.out.printf(
                    Locale.ROOT, " %s %.2f to %.2f,", milestone, seconds(job, span.first()), seconds(job, span.last()));
        }
        System.out.printf(Locale.ROOT, " DONE %.2f s%n", done);
        if (!before.isEmpty()) {
            System.out.println("    stalls, as second of the job=ms: before " + stalls(before, started) + ", during "
                    + stalls(during, started));
        }
    }

    private static Map<Long, Long> stalls(List<Traffic.Purchase> purchases, long started) {
        Map<Long, Long> bySecond = new TreeMap<>();
        purchases.forEach(each -> bySecond.merge(
                Math.floorDiv(each.due() - started, 1_000_000_000), Math.round(each.millis()), Math::max));
        bySecond.values().removeIf(millis -> millis < STALL_MILLIS);
        return bySecond;
    }

    private static double seconds(Job job, Instant until) {
        return Duration.between(job.startedAt(), until).toNanos() / 1e9;
    }
}
