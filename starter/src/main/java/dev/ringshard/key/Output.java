package dev.ringshard.key;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The columns that a subquery, a view or a common table gives, as far as they may carry a key. */
final class Output {

    /**
     * One column.
     *
     * @param value what holds its values
     * @param origins the inner columns that a filter on it may be pushed down to
     * @param located what holds the rows whose unique column, or foreign key to it, has one of its values
     */
    record Item(@Nullable String name, Proof value, List<Solver.Unknown> origins, Function<Locator, Proof> located) {

        Item(@Nullable String name, Proof value, List<Solver.Unknown> origins) {
            this(name, value, origins, locator -> Proof.NONE);
        }
    }

    private final Solver solver;
    private final List<Item> items;

    /** Finds a column that a star stands for. It is null if there is no star. */
    private final @Nullable Function<String, @Nullable Item> starred;

    private final Map<String, Solver.Unknown> columns = new HashMap<>();
    private final List<Map<String, Solver.Unknown>> uses = new ArrayList<>();

    Output(Solver solver, List<Item> items, @Nullable Function<String, @Nullable Item> starred) {
        this.solver = solver;
        this.items = items;
        this.starred = starred;
    }

    /** Returns the column at a place, which a star makes unknown. */
    Item at(int position) {
        return starred == null && position < items.size() ? items.get(position) : new Item(null, Proof.NONE, List.of());
    }

    int width() {
        return items.size();
    }

    /** Returns this with its first columns renamed. */
    Output renamed(List<String> names) {
        if (names.isEmpty()) {
            return this;
        }
        List<Item> renamed = new ArrayList<>();
        for (int i = 0; starred == null && i < items.size(); i++) {
            Item item = items.get(i);
            renamed.add(i < names.size() ? new Item(names.get(i), item.value(), item.origins()) : item);
        }
        return new Output(solver, renamed, null);
    }

    /** Returns this with no way in for a filter. */
    Output sealed() {
        Function<String, @Nullable Item> inner = starred;
        return new Output(
                solver,
                items.stream().map(Output::seal).toList(),
                inner == null
                        ? null
                        : name -> {
                            Item item = inner.apply(name);
                            return item == null ? null : seal(item);
                        });
    }

    private static Item seal(Item item) {
        return new Item(item.name(), item.value(), List.of(), item.located());
    }

    /** Returns one more use of this output in a FROM list. With {@code names}, that use renames the columns. */
    Source use(@Nullable String alias, List<String> names) {
        Map<String, Solver.Unknown> own = new HashMap<>();
        uses.add(own);
        if (!names.isEmpty()) {
            // This use stays among the others with no column held, so no filter is pushed down on their account.
            return renamed(names).sealed().use(alias, List.of());
        }
        return new Source(alias, null, name -> {
            Solver.Unknown shared = column(name);
            return shared == null
                    ? null
                    : own.computeIfAbsent(name, each -> {
                        Solver.Unknown mine = solver.unknown();
                        mine.isHeldBy(shared);
                        return mine;
                    });
        });
    }

    private Solver.@Nullable Unknown column(String name) {
        Solver.Unknown column = columns.get(name);
        if (column != null) {
            return column;
        }
        Item item = items.stream()
                .filter(each -> name.equals(each.name()))
                .findFirst()
                .orElseGet(() -> starred == null ? null : starred.apply(name));
        if (item == null) {
            return null;
        }
        Solver.Unknown made = solver.unknown();
        made.isHeldBy(item.value());
        // Rows are of no account only if every use filters them out.
        made.isHeldBy(lookups -> Proof.all(uses.stream()
                        .<Proof>map(use -> use.containsKey(name) ? use.get(name) : Proof.NONE)
                        .toList())
                .slots(lookups));
        item.origins().forEach(origin -> origin.isHeldBy(made));
        columns.put(name, made);
        return made;
    }
}
