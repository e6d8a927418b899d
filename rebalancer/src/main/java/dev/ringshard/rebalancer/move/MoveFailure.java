package dev.ringshard.rebalancer.move;

/** A move must not go on, and trying again would not help. */
public final class MoveFailure extends RuntimeException {

    private static final long serialVersionUID = 1;

    public MoveFailure(String message) {
        super(message);
    }
}
