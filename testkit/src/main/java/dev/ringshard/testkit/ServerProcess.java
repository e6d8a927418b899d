package dev.ringshard.testkit;

/** A started PostgreSQL server, wherever it runs. Callers serialize access. */
interface ServerProcess {

    int port();

    /** Sends SIGKILL to all its processes. Does nothing if it is down. */
    void kill();

    /** Suspends all its processes and leaves their sockets open. Does nothing if it is down. */
    void freeze();

    /** Resumes the processes that {@link #freeze} suspended. Does nothing if it is down or not frozen. */
    void thaw();

    /** Starts a killed server on the same data and port, and waits until it accepts connections. */
    void recover();

    /** Starts a streaming standby of it, from a backup that {@code primary} takes. */
    ServerProcess startStandby(Replication primary);

    /** Replaces the data of this killed server with that of {@code standby}, which is killed too. */
    void replaceData(ServerProcess standby);

    /** Stops it and deletes its data. */
    void destroy();
}
