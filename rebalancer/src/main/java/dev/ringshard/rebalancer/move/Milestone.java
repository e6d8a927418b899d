package dev.ringshard.rebalancer.move;

/** The points that a move passes, in order. */
public enum Milestone {
    /** The source logs writes to the ranges, and no writer from before that is left. */
    CAPTURED,
    /** Some of a table's rows have been sent to the target. */
    COPYING,
    TABLE_COPIED,
    /** The target has committed a drain, and the source has not. */
    DRAIN_APPLIED,
    VERIFIED,
    ANNOUNCED,
    HONOURED,
    GATE_CLOSED,
    /** The source is about to commit that the ranges are gone. */
    LAST_DRAINED,
    /** The point of no return is past. */
    GONE,
    OPENED,
    PUBLISHED,
    /** Some of the copies have been deleted. */
    CLEANING
}
