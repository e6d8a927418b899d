package dev.ringshard.routing;

import dev.ringshard.sql.Command;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The settings and savepoints of one transaction so far, in order, for the shards that join it later. */
final class Steps {
    /** It stays empty, so that a transaction without steps allocates nothing for them. */
    static final Steps NONE = new Steps();

    private record Recorded(Command command, Step step) {}

    private final List<Recorded> recorded = new ArrayList<>();

    private Steps() {}

    /** Adds a step. The result takes the place of this. */
    Steps with(Command command, Step step) {
        Steps own = recorded.isEmpty() ? new Steps() : this;
        own.recorded.add(new Recorded(command, step));
        return own;
    }

    int size() {
        return recorded.size();
    }

    /** Returns how many steps come before any savepoint. */
    int beforeFirstSavepoint() {
        int settings = 0;
        while (settings < size() && recorded.get(settings).command() != Command.SAVEPOINT) {
            settings++;
        }
        return settings;
    }

    boolean hasSettings() {
        return recorded.stream().anyMatch(each -> each.command() != Command.SAVEPOINT);
    }

    void replay(Link link, int from, int to) throws SQLException {
        for (int i = from; i < to; i++) {
            run(recorded.get(i).command(), recorded.get(i).step(), link);
        }
    }

    /** Removes the steps from {@code size} on. */
    void truncate(int size) {
        recorded.subList(size, size()).clear();
    }

    /**
     * Returns a step that gives another connection the session settings that these steps leave after a commit, or null
     * if they change none. It replays them all in a transaction, so PostgreSQL decides which ones a savepoint undoes.
     */
    @Nullable
    Step toSessionStep() {
        if (recorded.isEmpty() || recorded.stream().noneMatch(each -> each.command() == Command.SESSION_SETTING)) {
            return null;
        }
        return connection -> {
            connection.setAutoCommit(false);
            try {
                for (Recorded each : recorded) {
                    each.step().run(connection);
                }
                connection.commit();
            } finally {
                if (!connection.isClosed()) {
                    connection.rollback();
                    connection.setAutoCommit(true);
                }
            }
        };
    }

    static void run(Command command, Step step, Link link) throws SQLException {
        link.tainted |= command == Command.SESSION_SETTING;
        step.run(link.connection);
    }
}
