package dev.ringshard.routing;

import static java.util.Objects.requireNonNull;

import dev.ringshard.jdbc.Sql;
import dev.ringshard.key.Route;
import dev.ringshard.router.Key;
import java.sql.SQLException;
import java.sql.Types;
import org.jspecify.annotations.Nullable;

/** One execution of one text of SQL: its values, and the key that it runs under or that was in scope for it. */
record Call(String sql, @Nullable Parameters parameters, Key key) {

    Call under(Key found) {
        return found.equals(key) ? this : new Call(sql, parameters, found);
    }

    /** Returns this call with NULL in place of one value. A literal's place stays valid for those before it. */
    Call withNullFor(Route.Term term) throws SQLException {
        if (term.parameter() > 0) {
            return withParameter(term.parameter(), null, (statement, i, none) -> statement.setNull(i, Types.NULL));
        }
        String none = term.literal() instanceof Number ? " NULL::bigint " : " NULL ";
        return new Call(sql.substring(0, term.start()) + none + sql.substring(term.end()), parameters, key);
    }

    <V> Call withParameter(int index, @Nullable V value, Parameters.Setter<V> setter) throws SQLException {
        Parameters changed = requireNonNull(parameters).copy();
        changed.put(index, value, setter);
        return new Call(sql, changed, key);
    }

    @Nullable
    Object valueOf(Route.Term term) throws SQLException {
        if (term.parameter() == 0) {
            return term.literal();
        }
        if (parameters == null || !parameters.has(term.parameter())) {
            throw Parameters.missing(term.parameter());
        }
        return parameters.valueAt(term.parameter());
    }

    /** Returns this INSERT with a key that has been drawn for it, given as text and as its token. */
    Call withGenerated(Route.Generated generated, String text, Key token) throws SQLException {
        return parameters == null
                ? new Call(generated.before() + Sql.literal(text) + generated.after(), null, token)
                : new Call(
                        generated.before() + "?" + generated.after(),
                        parameters.inserting(generated.parametersBefore() + 1, text),
                        token);
    }
}
