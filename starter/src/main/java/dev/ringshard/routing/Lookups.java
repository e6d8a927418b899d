package dev.ringshard.routing;

import dev.ringshard.jdbc.Sql;
import dev.ringshard.key.Locator;
import dev.ringshard.router.Plan;
import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Word;
import java.sql.SQLException;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The rows that one call or batch finds by a unique column, for their keys. */
final class Lookups {
    private final RowFinder finder;
    private final Set<Locator> lookedUp = new HashSet<>();
    private boolean missedRow;

    Lookups(RowFinder finder) {
        this.finder = finder;
    }

    /** Returns the key of the row whose column has the value, read as text. It is null if there is no such row. */
    @Nullable
    Object byValue(Locator locator, Object value) throws SQLException {
        return keyOf(locator, statement -> statement.setString(1, value.toString()));
    }

    /** Like {@link #byValue}, for a parameter, which is bound as the application set it. */
    @Nullable
    Object byParameter(Locator locator, Parameters parameters, int index) throws SQLException {
        return keyOf(locator, statement -> parameters.bindOne(index, statement, 1));
    }

    /** Returns whether the rows would be the same after any of these calls had run. */
    boolean holdThrough(List<Call> calls, Plan plan) {
        if (calls.size() == 1) {
            return true;
        }
        String sql = calls.getFirst().sql();
        List<String> names = Lexer.split(sql).stream()
                .filter(Word::isName)
                .map(word -> Sql.name(word.text()))
                .toList();
        // A column that is named once is only compared.
        return !missedRow
                && !plan.inserts()
                && calls.stream().allMatch(call -> call.sql().equals(sql))
                && lookedUp.stream().allMatch(locator -> Collections.frequency(names, locator.column()) <= 1);
    }

    private @Nullable Object keyOf(Locator locator, RowFinder.Value value) throws SQLException {
        Object key = finder.keyOf(locator, value);
        missedRow |= key == null;
        lookedUp.add(locator);
        return key;
    }
}
