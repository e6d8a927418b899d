package dev.ringshard.routing;

import static java.util.Objects.requireNonNull;

import dev.ringshard.ShardKeyException;
import dev.ringshard.StatementRefusedException;
import dev.ringshard.fanout.FanOutPlanner;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.key.Locator;
import dev.ringshard.key.Route;
import dev.ringshard.router.Key;
import dev.ringshard.router.Plan;
import dev.ringshard.router.Router;
import java.sql.Array;
import java.sql.ResultSet;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PGobject;
import org.springframework.util.ObjectUtils;

/** Gives a call the keys that it must run under: a generated one, the one in scope, those in its own values, or all. */
final class KeyResolver {
    private final Router router;
    private final Binding binding;

    /** Null until a row is looked up. */
    private @Nullable Lookups lookups;

    KeyResolver(Router router, Binding binding) {
        this.router = router;
        this.binding = binding;
    }

    Call resolve(Call call, Plan plan) throws SQLException {
        Refusals.checkStatement(plan, binding.settingsChanged);
        if (plan.writes()
                && !(call.key() instanceof Key.Token)
                && router.plans().conflictsAcrossKeys(call.sql())) {
            throw Refusals.conflictsAcrossKeys(plan);
        }
        Call resolved = withKey(call, plan);
        if (binding.transaction.storedClock != null
                && plan.needsKey()
                && (plan.splitsRows() || !(resolved.key() instanceof Key.Many))
                && FanOutPlanner.readsClock(call.sql())) {
            throw Refusals.anotherClock();
        }
        return resolved;
    }

    private Call withKey(Call call, Plan plan) throws SQLException {
        if (plan.inserted() instanceof Route.Generated generated) {
            return generate(call, generated, plan);
        }
        if (plan.inserted() instanceof Route.Unknown unknown) {
            throw new StatementRefusedException(
                    "The statement " + unknown.reason() + ". Draw the key first, and pass it.");
        }
        if (plan.splitsRows()
                && (!(call.key() instanceof Key.Token) || ((Route.Rows) requireNonNull(plan.inserted())).generates())) {
            return call.under(Key.ALL);
        }
        Key given = Key.firm(call.key());
        if (plan.reach().sharded() == null || plan.reach().opaque() != null) {
            return call.under(given instanceof Key.Many ? Key.NONE : given);
        }
        Call found = call.key() instanceof Key.Token || (given instanceof Key.Many && !plan.inserts())
                ? call
                : byOwnValues(call, given, plan);
        if (plan.reach().unsharded() == null || found.key() instanceof Key.Many) {
            return found;
        }
        // Home's tables are not on the key's shard. A write under a given key could stray, so it is left to be refused.
        return plan.writes() && call.key() instanceof Key.Token
                ? found
                : found.under(found.key() instanceof Key.Token token ? Key.Many.of(Set.of(token)) : Key.ALL);
    }

    /** Returns whether the keys that were found would be the same after any of these calls had run. */
    boolean lookupsHoldThrough(List<Call> calls, Plan plan) {
        return lookups == null || lookups.holdThrough(calls, plan);
    }

    private Call byOwnValues(Call call, Key given, Plan plan) throws SQLException {
        if (!(router.plans().route(call.sql()) instanceof Route.ByTerms route)) {
            return call.under(
                    (given instanceof Key.Token && plan.reach().unsharded() == null) || given instanceof Key.Many
                            ? given
                            : Key.ALL);
        }
        Route.Term only = route.onlyKey();
        if (only != null && keyOf(call.valueOf(only), plan) instanceof Key.Token token) {
            return call.under(token);
        }
        Call found = call;
        Set<Key.Token> tokens = new HashSet<>(4);
        boolean looksUp = false;
        for (Route.Term term : route.terms()) {
            looksUp |= term.locator() != null;
            found = with(found, term, plan, tokens);
            if (looksUp && tokens.size() > 1) {
                return call.under(Key.ALL); // Asking every shard once is cheaper than looking up each row.
            }
        }
        if (given instanceof Key.Unusable && tokens.isEmpty() && !looksUp) {
            throw Refusals.noKey("has NULL for the key of table " + plan.reach().sharded(), given);
        }
        return found.under(
                tokens.isEmpty()
                        ? Key.ANY
                        : tokens.size() == 1 ? tokens.iterator().next() : Key.Many.of(tokens));
    }

    /** Adds a term's keys to {@code tokens}, and returns the call without the rows that turned out not to exist. */
    private Call with(Call call, Route.Term term, Plan plan, Set<Key.Token> tokens) throws SQLException {
        Object value = call.valueOf(term);
        Locator locator = term.locator();
        if (value == null) {
            return call; // NULL equals no key.
        }
        if (term.array()) {
            return withElements(call, term, value instanceof Array array ? array.getArray() : value, plan, tokens);
        }
        Object key = locator == null
                ? value
                : term.parameter() == 0
                        ? lookups().byValue(locator, value)
                        : lookups().byParameter(locator, requireNonNull(call.parameters()), term.parameter());
        add(key, plan, tokens);
        // The statement must not look for a row that is not there: a move may have left a copy of it on any shard.
        return key == null ? call.withNullFor(term) : call;
    }

    private Call withElements(Call call, Route.Term term, Object elements, Plan plan, Set<Key.Token> tokens)
            throws SQLException {
        if (!elements.getClass().isArray()) {
            throw Refusals.noKey(
                    "gives its array of keys as a " + elements.getClass().getName() + ", and not as an array",
                    Key.NONE);
        }
        Locator locator = term.locator();
        List<String> present = new ArrayList<>();
        for (Object element : ObjectUtils.toObjectArray(elements)) {
            Object found =
                    locator == null || element == null ? element : lookups().byValue(locator, element);
            add(found, plan, tokens);
            if (locator != null && found != null) {
                present.add(String.valueOf(element));
            }
            if (locator != null && tokens.size() > 1) {
                return call;
            }
        }
        return locator == null
                ? call
                : call.withParameter(
                        term.parameter(),
                        present.toArray(String[]::new),
                        (statement, i, texts) ->
                                statement.setArray(i, statement.getConnection().createArrayOf(locator.type(), texts)));
    }

    private Lookups lookups() {
        if (lookups == null) {
            lookups = new Lookups(new RowFinder(router, binding));
        }
        return lookups;
    }

    private void add(@Nullable Object value, Plan plan, Set<Key.Token> tokens) throws SQLException {
        if (keyOf(value, plan) instanceof Key.Token token) {
            tokens.add(token);
        }
    }

    /** Returns {@link Key#ANY} for NULL. */
    Key keyOf(@Nullable Object value, Plan plan) throws SQLException {
        Object plain = value instanceof PGobject object ? object.getValue() : value;
        return plain == null ? Key.ANY : tokenOf(plain, plan);
    }

    private Key tokenOf(@Nullable Object value, Plan plan) throws SQLException {
        try {
            return new Key.Token(router.view().cluster().family().token(value), value);
        } catch (ShardKeyException e) {
            throw new SQLDataException(
                    e.getMessage() + " It came from a statement on table "
                            + plan.reach().sharded() + ".",
                    "22023",
                    e);
        }
    }

    /** The key decides the shard, so it is computed first, on home, whatever key is in scope. */
    List<Object> draw(String generator, int count) throws SQLException {
        List<Object> keys = new ArrayList<>();
        try (Statement statement = binding.aside(Connector.HOME).connection.createStatement()) {
            for (ResultSet row = statement.executeQuery(
                            "SELECT " + generator + (count > 1 ? " FROM generate_series(1, " + count + ")" : ""));
                    row.next(); ) {
                keys.add(row.getObject(1));
            }
        }
        binding.keyWasGenerated();
        return keys;
    }

    private Call generate(Call call, Route.Generated generated, Plan plan) throws SQLException {
        Object key = draw(generated.generator(), 1).getFirst();
        return call.withGenerated(generated, String.valueOf(key), tokenOf(key, plan));
    }
}
