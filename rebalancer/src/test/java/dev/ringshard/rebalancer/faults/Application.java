package dev.ringshard.rebalancer.faults;

/** A running {@link ApplicationMain}, and the port that its tellers connect to. */
record Application(Child process, int port) {}
