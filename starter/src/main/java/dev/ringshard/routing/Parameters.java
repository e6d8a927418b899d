package dev.ringshard.routing;

import static java.util.Objects.requireNonNull;

import dev.ringshard.fanout.Template;
import java.sql.Array;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Calendar;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PGobject;
import org.postgresql.util.PSQLException;
import org.postgresql.util.PSQLState;

/** A prepared statement's parameters, kept until its shard is known. */
final class Parameters {

    /** PostgreSQL's limit on the parameters of one statement. */
    private static final int MAX_INDEX = 65_535;

    /** Passes a kept value to the driver in the way that the application passed it. */
    interface Setter<V> {
        void set(PreparedStatement statement, int index, @Nullable V value) throws SQLException;
    }

    /** A setter that was told the SQL type. */
    record Typed<V>(Object type, Setter<V> setter) implements Setter<V> {
        @Override
        public void set(PreparedStatement statement, int index, @Nullable V value) throws SQLException {
            setter.set(statement, index, value);
        }
    }

    /** For each parameter, its setter and then its value. */
    private @Nullable Object[] slots;

    Parameters() {
        this(new Object[4]);
    }

    private Parameters(@Nullable Object[] slots) {
        this.slots = slots;
    }

    <V> void put(int index, @Nullable V value, Setter<V> setter) throws SQLException {
        if (index < 1 || index > MAX_INDEX) {
            throw new SQLException("Parameter index " + index + " is not between 1 and " + MAX_INDEX + ".", "22023");
        }
        if (slots.length < 2 * index) {
            slots = Arrays.copyOf(slots, Math.max(2 * index, 2 * slots.length));
        }
        slots[2 * index - 2] = setter;
        slots[2 * index - 1] = detach(value);
    }

    void clear() {
        Arrays.fill(slots, null);
    }

    Parameters copy() {
        return new Parameters(slots.clone());
    }

    /** Returns a copy with one more parameter, given as text of whatever type its place needs. */
    Parameters inserting(int index, String text) throws SQLException {
        int cut = Math.min(slots.length, 2 * index - 2);
        Parameters copy = new Parameters(Arrays.copyOf(slots, Math.max(slots.length + 2, 2 * index)));
        System.arraycopy(slots, cut, copy.slots, cut + 2, slots.length - cut);
        copy.put(index, text, (statement, i, value) -> statement.setObject(i, value, Types.OTHER));
        return copy;
    }

    boolean has(int index) {
        return 2 * index <= slots.length && slots[2 * index - 2] != null;
    }

    @Nullable
    Object valueAt(int index) {
        return slots[2 * index - 1];
    }

    /** Makes these the statement's only parameters. */
    void bind(PreparedStatement statement) throws SQLException {
        statement.clearParameters();
        for (int index = 1; 2 * index <= slots.length; index++) {
            if (has(index)) {
                bindOne(index, statement, index);
            }
        }
    }

    /** Binds a template's holes: the application's parameters as it set them, and the others as text or streamed bytes. */
    void bind(
            Template template,
            boolean filtered,
            PreparedStatement statement,
            Function<Template.Hole, @Nullable Object> others)
            throws SQLException {
        int index = 1;
        for (Template.Hole hole : template.holes()) {
            if (hole instanceof Template.Parameter parameter) {
                bindOne(parameter.index(), statement, index++);
            } else if (Template.isParameter(hole, filtered)) {
                Object value = others.apply(hole);
                if (value instanceof GatheredArray) {
                    statement.setObject(index++, value);
                } else {
                    statement.setObject(index++, value, Types.OTHER);
                }
            }
        }
    }

    /** Returns what decides the parameters' types in SQL. The caller may add to it. */
    List<Object> signature() throws SQLException {
        List<Object> signature = new ArrayList<>();
        for (int index = 1; has(index); index++) {
            Object value = valueAt(index);
            signature.add(
                    slots[2 * index - 2] instanceof Typed<?> typed
                            ? typed.type()
                            : requireNonNull(slots[2 * index - 2]).getClass());
            signature.add(
                    value instanceof PGobject object
                            ? object.getType()
                            : value instanceof Array array
                                    ? array.getBaseTypeName()
                                    : value == null ? "" : value.getClass());
        }
        return signature;
    }

    static SQLException missing(int index) {
        return new PSQLException("No value specified for parameter " + index + ".", PSQLState.INVALID_PARAMETER_VALUE);
    }

    @SuppressWarnings("unchecked") // put() pairs each setter with a value of its type.
    void bindOne(int index, PreparedStatement statement, int as) throws SQLException {
        if (!has(index)) {
            throw missing(index);
        }
        ((Setter<Object>) requireNonNull(slots[2 * index - 2])).set(statement, as, valueAt(index));
    }

    /** Copies a value that its owner may change once the setter has returned, as the driver would have. */
    @SuppressWarnings("JavaUtilDate") // JDBC's own types are Dates.
    private static @Nullable Object detach(@Nullable Object value) throws SQLException {
        if (value == null || value instanceof Number || value instanceof String) {
            return value;
        }
        if (value instanceof java.util.Date date) {
            return date.clone();
        }
        if (value instanceof Calendar calendar) {
            return calendar.clone();
        }
        if (value instanceof Map<?, ?> map) {
            return new LinkedHashMap<>(map);
        }
        if (value instanceof PGobject object) {
            try {
                return object.clone();
            } catch (CloneNotSupportedException e) {
                throw new SQLException("Cannot copy a parameter of " + value.getClass(), "22023", e);
            }
        }
        return value.getClass().isArray() ? detachArray(value) : value;
    }

    private static Object detachArray(Object array) throws SQLException {
        int length = java.lang.reflect.Array.getLength(array);
        Object copy = java.lang.reflect.Array.newInstance(array.getClass().getComponentType(), length);
        System.arraycopy(array, 0, copy, 0, length);
        if (copy instanceof Object[] elements) {
            for (int i = 0; i < length; i++) {
                java.lang.reflect.Array.set(elements, i, detach(elements[i]));
            }
        }
        return copy;
    }
}
