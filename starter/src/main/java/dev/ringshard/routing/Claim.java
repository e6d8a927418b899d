package dev.ringshard.routing;

import dev.ringshard.jdbc.SqlStates;
import dev.ringshard.ownership.Gate;
import dev.ringshard.router.Router;
import dev.ringshard.router.View;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A transaction's or a lone statement's reliance on one shard owning one token. */
final class Claim {

    final int token;
    final Link link;

    /** The view under which the work began unchecked, until the gate vouches for it instead. */
    private @Nullable View unchecked;

    /** The move that brought the token to the shard, once the gate has said so. */
    private @Nullable String arrival;

    private boolean holdsGate;

    Claim(int token, Link link, View unchecked) {
        this.token = token;
        this.link = link;
        this.unchecked = unchecked;
    }

    Claim(int token, Link link, Gate.Answer entered) {
        this.token = token;
        this.link = link;
        this.arrival = entered.move();
        this.holdsGate = true;
    }

    /** Returns whether the shard is known, without asking it, to have owned the token all along. */
    private boolean isCertain() {
        return holdsGate || (unchecked != null && unchecked.isLeased());
    }

    /** Enters the gate late. Returns whether the shard has owned the token all along. */
    boolean enterLate() throws SQLException {
        if (!holdsGate) {
            Gate.Answer answer = ask(link.connection);
            if (!confirms(answer)) {
                return false;
            }
            arrival = answer.move();
            holdsGate = true;
            end();
        }
        return true;
    }

    /** Throws unless a statement's outcome can be trusted. */
    void confirm(boolean autoCommit) throws SQLException {
        if (!isCertain() && !enterLate()) {
            throw Refusals.movedMeanwhile(link.shard, autoCommit, null);
        }
    }

    /** Returns what to throw for a statement's failure. It asks on another connection, since the link's transaction has failed. */
    SQLException doubt(SQLException failure, Router router, boolean autoCommit) {
        if (SqlStates.isLoss(failure)) {
            return failure; // The outcome is unknown, which no check of the ownership can change.
        }
        try {
            return isCertain() || confirms(router.aside(link.shard, this::ask))
                    ? failure
                    : Refusals.movedMeanwhile(link.shard, autoCommit, failure);
        } catch (SQLException e) {
            e.addSuppressed(failure);
            return e;
        }
    }

    void doubtGate() {
        holdsGate = false;
    }

    void end() {
        if (unchecked != null) {
            unchecked.endUnchecked(token);
            unchecked = null;
        }
    }

    private Gate.Answer ask(Connection connection) throws SQLException {
        return Gate.enter(
                connection,
                token,
                unchecked == null ? null : unchecked.cluster().ring().version());
    }

    private boolean confirms(Gate.Answer answer) {
        return answer.verdict() == Gate.Verdict.OPEN && (arrival == null || arrival.equals(answer.move()));
    }
}
