package dev.ringshard.rebalancer.job;

import dev.ringshard.SetupException;
import dev.ringshard.catalog.Catalog;
import dev.ringshard.catalog.Moves;
import dev.ringshard.catalog.StandbyWaits;
import dev.ringshard.cluster.Sessions;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.placement.Request;
import dev.ringshard.rebalancer.plan.Choices;
import dev.ringshard.rebalancer.plan.Comparison;
import dev.ringshard.rebalancer.plan.Planner;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What operators do with jobs. It changes nothing but the catalog, so any instance can serve it. */
public final class JobDesk {

    /** A job is running, or the one that was named has ended. */
    public static final class Conflict extends RuntimeException {

        private static final long serialVersionUID = 1;

        Conflict(String message) {
            super(message);
        }
    }

    private final Connector connector;
    private final boolean namesKeys;
    private final boolean showsRanges;

    public JobDesk(Connector connector) {
        this(connector, false, false);
    }

    private JobDesk(Connector connector, boolean namesKeys, boolean showsRanges) {
        this.connector = connector;
        this.namesKeys = namesKeys;
        this.showsRanges = showsRanges;
    }

    /** Returns a desk whose refusals name the key that is in the way, or do not. */
    public JobDesk namingKeys(boolean names) {
        return new JobDesk(connector, names, showsRanges);
    }

    /** Returns a desk that lists the ranges of each move when it previews or finds a job, or does not. */
    public JobDesk showingRanges(boolean shows) {
        return new JobDesk(connector, namesKeys, shows);
    }

    public Comparison compare(Request request) {
        try (Session home = connector.openHome()) {
            return Comparison.of(planner(home), request);
        }
    }

    public Preview preview(@Nullable Request request) {
        try (Sessions sessions = new Sessions(connector)) {
            Planner planner = planner(sessions.home());
            return Preview.of(
                    sessions,
                    planner.cluster(),
                    planner.rebalance(Objects.requireNonNullElse(request, Request.NONE))
                            .transfers(),
                    showsRanges);
        }
    }

    /** Refuses the options that {@link #start} would refuse, and then previews. */
    public Preview preview(@Nullable Request request, @Nullable Double megabytesPerSecond) {
        throttle(megabytesPerSecond);
        return preview(request);
    }

    public Job start(@Nullable Request request, @Nullable Double megabytesPerSecond) {
        return start(
                planner -> planner.rebalance(Objects.requireNonNullElse(request, Request.NONE)),
                megabytesPerSecond,
                home -> {});
    }

    /** Planning may scan the shards, so it holds no lock, and starts over if the catalog has changed meanwhile. */
    Job start(
            Function<Planner, Planner.Plan> planning,
            @Nullable Double megabytesPerSecond,
            Consumer<Session> alongWith) {
        Double throttle = throttle(megabytesPerSecond);
        return onCatalog(home -> {
            Optional<Long> id;
            do {
                requireNoJob(home);
                Planner planner = planner(home);
                Planner.Plan plan = planning.apply(planner);
                id = home.transaction("", () -> {
                    Catalog catalog = new Catalog(home);
                    catalog.lock();
                    requireNoJob(home);
                    if (catalog.revision() != planner.cluster().revision()) {
                        return Optional.empty();
                    }
                    alongWith.accept(home);
                    return Optional.of(
                            create(home, plan, planner.cluster().ring().version(), throttle));
                });
            } while (id.isEmpty());
            return new Jobs(home).find(id.get()).orElseThrow();
        });
    }

    private static long create(Session home, Planner.Plan plan, long ringVersion, @Nullable Double throttle) {
        long job = new Jobs(home).create(plan.choice().algorithm().toString(), throttle);
        new Choices(home).store(job, plan.choice());
        plan.transfers().forEach(transfer -> new Moves(home).plan(job, transfer, ringVersion));
        return job;
    }

    private Planner planner(Session home) {
        return new Planner(connector, home, new Catalog(home).require(), namesKeys);
    }

    private static void requireNoJob(Session home) {
        new Moves(home).runningJob().ifPresent(running -> {
            throw new Conflict(Jobs.busy(running));
        });
    }

    public List<Job> list() {
        return list(null);
    }

    /** Returns the newest jobs, or with null as many as are ever listed. */
    public List<Job> list(@Nullable Integer limit) {
        if (limit != null && (limit < 1 || limit > Jobs.LISTED)) {
            throw new SetupException("limit is " + limit + ".", "Give 1 to " + Jobs.LISTED + ".");
        }
        return onCatalog(home -> new Jobs(home).newestFirst(Objects.requireNonNullElse(limit, Jobs.LISTED)));
    }

    public Optional<Job> find(long id) {
        return onCatalog(home -> new Jobs(home, showsRanges).find(id));
    }

    /** Changes what is not null. A throttle of 0 means none. */
    public Optional<Job> steer(long id, @Nullable Boolean paused, @Nullable Double megabytesPerSecond) {
        return steer(id, paused, megabytesPerSecond, Set.of());
    }

    /** The same, and the job stops waiting for the standbys in {@code skippedStandbys}. */
    public Optional<Job> steer(
            long id, @Nullable Boolean paused, @Nullable Double megabytesPerSecond, Set<String> skippedStandbys) {
        return onCatalog(home -> {
            Jobs jobs = new Jobs(home);
            jobs.find(id).filter(Job::hasEnded).ifPresent(job -> {
                throw new Conflict("Job " + id + " has ended as " + job.state() + ", so it cannot be changed.");
            });
            if (megabytesPerSecond != null) {
                jobs.setThrottle(id, throttle(megabytesPerSecond));
            }
            if (paused != null) {
                jobs.setPaused(id, paused);
            }
            Optional<Job> job = jobs.find(id);
            job.ifPresent(_ -> new StandbyWaits(home).addSkipped(id, skippedStandbys));
            return job;
        });
    }

    /** Cancels what has not been handed over. A job that has ended stays as it is. */
    public Optional<Job> cancel(long id) {
        return onCatalog(home -> {
            new Jobs(home).cancel(id);
            return new Jobs(home).find(id);
        });
    }

    private <T> T onCatalog(Function<Session, T> work) {
        try (Session home = connector.openHome()) {
            new Catalog(home).require();
            return work.apply(home);
        }
    }

    private static @Nullable Double throttle(@Nullable Double megabytesPerSecond) {
        if (megabytesPerSecond != null && !(megabytesPerSecond >= 0 && Double.isFinite(megabytesPerSecond))) {
            throw new SetupException(
                    "maxMegabytesPerSecond is " + megabytesPerSecond + ".",
                    "Give a positive number, or 0 for no limit.");
        }
        return megabytesPerSecond == null || megabytesPerSecond == 0 ? null : megabytesPerSecond;
    }
}
