package dev.ringshard.router;

/** One unbroken stretch of a router's lease. Once it has run out, it is replaced and never extended. */
final class Lease {

    private volatile long deadline = System.nanoTime();

    boolean isUnbroken() {
        return System.nanoTime() - deadline < 0;
    }

    void endAt(long nanoTime) {
        deadline = nanoTime;
    }
}
