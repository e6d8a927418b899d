package dev.ringshard.jdbc;

import java.sql.SQLException;
import java.util.regex.Pattern;
import org.springframework.dao.DataAccessException;

/** One of Ringshard's own statements failed on a shard. */
public final class ShardException extends DataAccessException {

    private static final long serialVersionUID = 1;

    /** Connection loss, rollback, too many connections, a lock or statement timeout, a server stopping or starting. */
    private static final Pattern PASSING = Pattern.compile("08...|40...|53300|55P03|57...|25P03|25006");

    private final String shard;
    private final SQLException failure;

    public ShardException(String shard, SQLException failure) {
        super("Shard " + shard + ": " + UnresponsiveServerException.getRootMessage(failure), failure);
        this.shard = shard;
        this.failure = failure;
    }

    public String shard() {
        return shard;
    }

    public String sqlState() {
        return SqlStates.of(failure);
    }

    /** Returns whether the same work may succeed later, with no one's help. */
    public boolean isTransient() {
        return PASSING.matcher(sqlState()).matches();
    }

    /** Returns whether a leader was fenced off, because another process has taken over the lead. */
    public boolean isLostLead() {
        return sqlState().equals("40RS1");
    }

    public boolean isLockTimeout() {
        return sqlState().equals("55P03");
    }

    public SQLException toSqlException() {
        return new SQLException(getMessage(), sqlState(), failure);
    }
}
