package dev.ringshard;

import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The configuration, the schema or a database is not fit for sharding. */
public final class SetupException extends RuntimeException {

    private static final long serialVersionUID = 1;

    private final String problem;
    private final String action;

    public SetupException(String problem, String action) {
        this(problem, action, null);
    }

    public SetupException(String problem, String action, @Nullable Throwable cause) {
        super(problem + (problem.endsWith(".") ? " " : ". ") + action, cause);
        this.problem = problem;
        this.action = action;
    }

    /** Throws one exception that says all that the given ones say, if there are any. */
    public static void throwAll(List<SetupException> faults) {
        if (!faults.isEmpty()) {
            throw new SetupException(
                    faults.stream().map(SetupException::problem).distinct().collect(Collectors.joining("\n")),
                    faults.stream().map(SetupException::action).distinct().collect(Collectors.joining("\n")));
        }
    }

    /** Returns what happened. */
    public String problem() {
        return problem;
    }

    /** Returns what to do about it. */
    public String action() {
        return action;
    }
}
