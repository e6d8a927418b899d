package dev.ringshard.rebalancer.faults;

import java.util.List;

/** What a schedule does to a move that stands at a milestone. {@link Trial} carries it out. */
enum Fault {
    KILL_REBALANCER,
    FREEZE_REBALANCER,
    FREEZE_APPLICATION,
    CRASH_SOURCE,
    CRASH_TARGET,
    CRASH_HOME,
    CUT_CONNECTIONS,
    /** The server commits, and the client never hears of it. */
    CUT_DURING_COMMIT,
    /** The client's connection fails first, and its COMMIT reaches the server afterwards. */
    CUT_AND_DELAY_COMMIT,
    CANCEL,
    LONG_TRANSACTION,
    PG_DUMP,
    /** The ranges leave and return while the leader and an application are frozen. */
    AWAY_AND_BACK,
    // Each of these hits the source, the target and home by turns. See ServerFaults.
    COPY_SERVER,
    RESTORE_SERVER,
    PROMOTE_LAGGING_STANDBY,
    HANG_SERVER;

    static final List<Fault> OF_SERVERS = List.of(COPY_SERVER, RESTORE_SERVER, PROMOTE_LAGGING_STANDBY, HANG_SERVER);
}
