package dev.ringshard.router;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Records which borrower holds and which waits for the connections of every shard's reserve pool.
 *
 * <p>The last connection of each reserve is its emergency slot. Normally only one borrower in the process holds emergency
 * slots. That borrower can get a connection on every shard, so it finishes whatever the order of its shards, and the
 * pools alone cannot deadlock. It can still wait for a lock or stay idle, so another borrower may take a free emergency
 * slot if it blocks other sessions, or if no emergency slot has changed hands for {@link #STALL_TIMEOUT}.
 */
final class ReserveSlots {

    static final Duration STALL_TIMEOUT = Duration.ofSeconds(1);

    /** Lets one victim release its connections before the next is chosen. */
    private static final Duration VICTIM_INTERVAL = Duration.ofMillis(200);

    /** The right to one connection of the reserve of {@code pool}. */
    record Slot(ShardPool pool, Borrower holder, boolean emergency, long acquiredNanos) {}

    private final Map<ShardPool, List<Slot>> slotsByPool = new HashMap<>();
    private final List<Borrower> emergencyHolders = new ArrayList<>();
    private final Map<Borrower, ShardPool> awaitedPools = new HashMap<>();
    private long lastEmergencyChangeNanos = System.nanoTime();
    private long lastVictimNanos = System.nanoTime();

    /** Returns a slot other than the emergency slot, or null if all are taken. */
    synchronized @Nullable Slot tryAcquireRegular(ShardPool pool, Borrower borrower) {
        long regularCount =
                getSlots(pool).stream().filter(slot -> !slot.emergency()).count();
        return regularCount < pool.getReserveSize() - 1 ? addSlot(pool, borrower, false) : null;
    }

    /** Returns a slot, or null after a release or {@code timeout}. The borrower then waits until {@link #endWait}. */
    synchronized @Nullable Slot acquire(
            ShardPool pool, Borrower borrower, boolean blocksOtherSessions, Duration timeout)
            throws InterruptedException {
        Slot slot = tryAcquireRegular(pool, borrower);
        if (slot != null) {
            return slot;
        }
        if (!isEmergencySlotTaken(pool)
                && (emergencyHolders.isEmpty()
                        || emergencyHolders.contains(borrower)
                        || blocksOtherSessions
                        || hasElapsed(lastEmergencyChangeNanos, STALL_TIMEOUT))) {
            emergencyHolders.add(borrower);
            lastEmergencyChangeNanos = System.nanoTime();
            return addSlot(pool, borrower, true);
        }
        awaitedPools.put(borrower, pool);
        TimeUnit.NANOSECONDS.timedWait(this, timeout.toNanos());
        return null;
    }

    synchronized void endWait(Borrower borrower) {
        awaitedPools.remove(borrower);
    }

    synchronized void release(Slot slot) {
        List<Slot> slots = slotsByPool.get(slot.pool());
        if (slots == null || !slots.remove(slot)) {
            return;
        }
        if (slots.isEmpty()) {
            slotsByPool.remove(slot.pool());
        }
        if (slot.emergency()) {
            emergencyHolders.remove(slot.holder());
            lastEmergencyChangeNanos = System.nanoTime();
        }
        notifyAll();
    }

    /**
     * Returns the borrowers that {@code waiter} waits for, directly or through other waiters. It includes {@code waiter}
     * if the waits form a cycle. It is empty unless the reserve of {@code pool} has been full, with the same holders, for
     * {@link #STALL_TIMEOUT}.
     */
    synchronized Set<Borrower> findBlockers(ShardPool pool, Borrower waiter) {
        Set<Borrower> blockers = new HashSet<>();
        if (!isEmergencySlotTaken(pool) || !hasElapsed(getSlots(pool).getLast().acquiredNanos(), STALL_TIMEOUT)) {
            return blockers;
        }
        Deque<Borrower> unvisited = new ArrayDeque<>(List.of(waiter));
        while (!unvisited.isEmpty()) {
            Borrower borrower = unvisited.pop();
            List<Slot> slots = getSlots(awaitedPools.get(borrower));
            // A borrower waits for its own slots only if no other holder could release one.
            boolean soleHolder = slots.stream().allMatch(slot -> slot.holder().equals(borrower));
            for (Slot slot : slots) {
                if ((soleHolder || !slot.holder().equals(borrower)) && blockers.add(slot.holder())) {
                    unvisited.add(slot.holder());
                }
            }
        }
        return blockers;
    }

    /** Returns false if another victim was chosen within {@link #VICTIM_INTERVAL}. */
    synchronized boolean tryChooseVictim() {
        if (!hasElapsed(lastVictimNanos, VICTIM_INTERVAL)) {
            return false;
        }
        lastVictimNanos = System.nanoTime();
        return true;
    }

    private Slot addSlot(ShardPool pool, Borrower borrower, boolean emergency) {
        Slot slot = new Slot(pool, borrower, emergency, System.nanoTime());
        slotsByPool.computeIfAbsent(pool, _ -> new ArrayList<>()).add(slot);
        return slot;
    }

    private boolean isEmergencySlotTaken(ShardPool pool) {
        return getSlots(pool).stream().anyMatch(Slot::emergency);
    }

    private List<Slot> getSlots(@Nullable ShardPool pool) {
        return slotsByPool.getOrDefault(pool, List.of());
    }

    private static boolean hasElapsed(long startNanos, Duration duration) {
        return System.nanoTime() - startNanos >= duration.toNanos();
    }
}
