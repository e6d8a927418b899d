package dev.ringshard.router;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.ring.Ranges;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The ring, the announcements and the lease as one value, with a count of the unchecked work that relies on it. */
public final class View {

    /** Work is counted by slice of the ring. So it holds up a move only if it is on, or very near, moving ranges. */
    private static final int SLICE_SHIFT = 20;

    private final ClusterState cluster;
    private final Lease lease;
    private final AtomicIntegerArray unchecked = new AtomicIntegerArray(1 << (32 - SLICE_SHIFT));

    private final AtomicInteger fanOuts = new AtomicInteger();

    View(ClusterState cluster, Lease lease) {
        this.cluster = cluster;
        this.lease = lease;
    }

    public ClusterState cluster() {
        return cluster;
    }

    /** Returns whether the lease has been unbroken since this view was taken. */
    public boolean isLeased() {
        return lease.isUnbroken();
    }

    /** Ends work that {@link Router#beginUnchecked} began. */
    public void endUnchecked(int token) {
        unchecked.decrementAndGet(slice(token));
    }

    /** Ends work that {@link Router#beginFanOut} began. */
    public void endFanOut() {
        fanOuts.decrementAndGet();
    }

    Lease lease() {
        return lease;
    }

    /** Counts work on the current view and returns that view, or returns null if the work must be checked. */
    static @Nullable View beginUnchecked(Supplier<View> current, int token) {
        while (true) {
            View view = current.get();
            if (!view.isLeased() || view.cluster.announced().contains(token)) {
                return null;
            }
            view.unchecked.incrementAndGet(slice(token));
            // Either the keeper sees this count after it changes the view, or this sees the new view.
            if (current.get().equals(view)) {
                return view;
            }
            view.endUnchecked(token);
        }
    }

    /** Like {@link #beginUnchecked}, for work on all of a shard's rows, which is right only while no shard holds copies. */
    static @Nullable View beginFanOut(Supplier<View> current) {
        while (true) {
            View view = current.get();
            if (!view.isLeased() || view.cluster.copying()) {
                return null;
            }
            view.fanOuts.incrementAndGet();
            if (current.get().equals(view)) {
                return view;
            }
            view.endFanOut();
        }
    }

    /** A fan-out counts for any ranges, and for none: it relies on there being no copies at all. */
    boolean hasUncheckedWorkOn(Ranges ranges) {
        return fanOuts.get() > 0
                || ranges.list().stream()
                        .flatMapToInt(range -> IntStream.rangeClosed(slice(range.from()), slice(range.to())))
                        .anyMatch(slice -> unchecked.get(slice) > 0);
    }

    private static int slice(int token) {
        return (token - Integer.MIN_VALUE) >>> SLICE_SHIFT;
    }
}
