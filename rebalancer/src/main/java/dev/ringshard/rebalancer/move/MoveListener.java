package dev.ringshard.rebalancer.move;

import dev.ringshard.catalog.Move;

/** Hears of each milestone on the thread that passed it. The move waits for the listener, even with the gate closed. */
public interface MoveListener {
    void reached(Move move, Milestone milestone);
}
