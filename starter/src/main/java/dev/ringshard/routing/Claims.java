package dev.ringshard.routing;

import dev.ringshard.ownership.Gate;
import dev.ringshard.router.Router;
import dev.ringshard.router.View;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A transaction's claims, one for each token that it has used.
 *
 * <p>On the unchecked path a statement goes straight to its shard, and its outcome counts only if the lease has been
 * unbroken since. On the checked path it first enters the gate, and follows the shards to the token's owner.
 */
final class Claims {

    /** Each hop follows one finished move, so only shards that disagree could take this many. */
    private static final int MAX_HOPS = 32;

    private final Router router;
    private final Links links;
    private final Transaction transaction;

    /** The claim of the running statement, or else of the last one. The others are in the map. */
    private @Nullable Claim claim;

    private @Nullable Map<Integer, Claim> earlier;
    private boolean inUse;

    Claims(Router router, Links links, Transaction transaction) {
        this.router = router;
        this.links = links;
        this.transaction = transaction;
    }

    /** A statement begins, and has no claim yet. */
    void nextStatement() {
        inUse = false;
    }

    /** Returns the running statement's claim, if it has one. */
    @Nullable
    Claim current() {
        return inUse ? claim : null;
    }

    /** Returns a token that needs no further claim, if there is one. */
    int anyToken() {
        return claim == null ? 0 : claim.token;
    }

    /** A rollback to a savepoint lets go of the locks taken since. */
    void doubtGates() {
        forEach(Claim::doubtGate);
    }

    void end() {
        forEach(Claim::end);
        claim = null;
        earlier = null;
    }

    /** Makes a claim the running statement's. With {@code gated}, it holds the gate. */
    Claim use(int token, boolean gated, boolean autoCommit) throws SQLException {
        if (claim != null && claim.token != token) {
            if (earlier == null) {
                earlier = new HashMap<>();
            }
            earlier.put(claim.token, claim);
            claim = earlier.remove(token);
        }
        if (claim == null) {
            Claim unchecked = gated ? null : unchecked(token, autoCommit);
            claim = unchecked != null ? unchecked : checked(token, autoCommit);
            claim.link.activity.routes(unchecked == null).increment();
        } else if (gated && !claim.enterLate()) {
            throw Refusals.movedMeanwhile(claim.link.shard, false, null);
        }
        inUse = true;
        return claim;
    }

    private @Nullable Claim unchecked(int token, boolean autoCommit) throws SQLException {
        View view = router.beginUnchecked(token);
        if (view == null) {
            return null;
        }
        Claim made = null;
        try {
            Link link = links.to(view.cluster().ring().ownerOf(token));
            // A snapshot from before this view may be older than the token's arrival, which only the gate can tell.
            if (!link.inTransaction() || view.equals(link.joinedUnder)) {
                if (!autoCommit) {
                    transaction.join(link, view);
                }
                made = new Claim(token, link, view);
            }
            return made;
        } finally {
            if (made == null) {
                view.endUnchecked(token);
            }
        }
    }

    private Claim checked(int token, boolean autoCommit) throws SQLException {
        Link link = links.to(router.view().cluster().ring().ownerOf(token));
        for (int hop = 0; hop < MAX_HOPS; hop++) {
            if (autoCommit && links.isReadOnly()) {
                link.connection.setReadOnly(false); // The driver would not have enforced it outside a transaction.
                link.tainted = true;
            }
            Gate.Answer answer = transaction.joinThroughGate(link, token);
            switch (answer.verdict()) {
                case OPEN -> {
                    return new Claim(token, link, answer);
                }
                case GONE -> {
                    link.activity.redirects().increment();
                    link = openOnOwner(answer);
                }
                case LATE -> {
                    if (link.used) {
                        throw Refusals.snapshotTooOld(link.shard);
                    }
                }
                case FOREIGN -> throw Refusals.noOwner(link.shard);
            }
        }
        throw Refusals.noOwner(link.shard);
    }

    /** The rebalancer may have died between the two shards' commits, so whoever is sent on finishes its step. */
    private Link openOnOwner(Gate.Answer gone) throws SQLException {
        Link owner = links.to(gone.owner());
        if (owner.inTransaction()) {
            router.aside(owner.shard, connection -> {
                Gate.open(connection, gone.move());
                return true;
            });
            return owner;
        }
        try {
            Gate.open(owner.connection, gone.move());
            return owner;
        } catch (SQLException e) {
            owner.discard(); // It is inside a failed transaction that the pool knows nothing of.
            throw e;
        }
    }

    private void forEach(Consumer<Claim> action) {
        if (claim != null) {
            action.accept(claim);
        }
        if (earlier != null) {
            earlier.values().forEach(action);
        }
    }
}
