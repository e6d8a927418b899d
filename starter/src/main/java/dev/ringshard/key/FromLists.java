package dev.ringshard.key;

import dev.ringshard.sql.Name;
import dev.ringshard.sql.Unprovable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import net.sf.jsqlparser.expression.Alias;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.schema.Table;
import net.sf.jsqlparser.statement.select.FromItem;
import net.sf.jsqlparser.statement.select.Join;
import net.sf.jsqlparser.statement.select.LateralSubSelect;
import net.sf.jsqlparser.statement.select.ParenthesedFromItem;
import net.sf.jsqlparser.statement.select.Select;
import net.sf.jsqlparser.statement.select.TableFunction;
import org.jspecify.annotations.Nullable;

/** Turns a FROM list into sources, and applies each join's condition to the side whose rows it can drop. */
final class FromLists {

    private final Analysis analysis;
    private final Queries queries;

    /** The sharded tables and views that were met, to compare with those that the text names. */
    int met;

    FromLists(Analysis analysis, Queries queries) {
        this.analysis = analysis;
        this.queries = queries;
    }

    List<Source> read(@Nullable FromItem first, @Nullable List<Join> joins, Scope outer) {
        return first == null ? List.of() : read(first, joins, outer, List.of());
    }

    /** {@code earlier} are the sources before this list, which only LATERAL and functions can see. */
    List<Source> read(FromItem first, @Nullable List<Join> joins, Scope outer, List<Source> earlier) {
        List<Source> all = new ArrayList<>(item(first, outer, earlier));
        int afterComma = 0;
        for (Join join : joins == null ? List.<Join>of() : joins) {
            List<Source> right = item(join.getFromItem(), outer, concat(earlier, all));
            if (join.isSimple()) {
                afterComma = all.size();
            } else {
                join(join, List.copyOf(all.subList(afterComma, all.size())), right, outer);
            }
            all.addAll(right);
        }
        return all;
    }

    /** Returns the target of a write, which is never a common table. */
    Source table(Table table) {
        Name name = Scope.nameOf(table);
        String alias = Objects.requireNonNullElse(alias(table), name.name());
        Relations.Relation relation = analysis.relations.find(name);
        if (relation == null) {
            return Source.opaque(alias);
        }
        met++;
        Source source = relation instanceof Relations.Sharded sharded
                ? sharded(sharded, alias, columnNames(table))
                : analysis.view((Relations.View) relation)
                        .renamed(columnNames(table))
                        .use(alias, List.of());
        source.fullName = table.getAlias() == null ? relation.name() : null;
        return source;
    }

    private Source sharded(Relations.Sharded table, String alias, List<String> renamed) {
        Solver.Unknown key = analysis.solver.keyOf(table);
        return renamed.isEmpty()
                ? new Source(alias, table, column -> column.equals(table.key()) ? key : null)
                : Source.opaque(alias);
    }

    private void join(Join join, List<Source> left, List<Source> right, Scope outer) {
        List<Column> using = join.getUsingColumns() == null ? List.of() : join.getUsingColumns();
        int conditions = join.getOnExpressions().size() + (using.isEmpty() ? 0 : 1);
        // Any other count means joins that are nested without brackets, which the parser flattens.
        if (conditions != (join.isCross() || join.isNatural() ? 0 : 1)) {
            throw Unprovable.syntax();
        }
        List<Source> both = concat(left, right);
        List<Source> filtered = join.isFull() ? List.of() : join.isLeft() ? right : join.isRight() ? left : both;
        Scope scope = outer.with(both);
        for (Expression condition : join.getOnExpressions()) {
            queries.filter(condition, scope, filtered);
        }
        for (Column column : using) {
            queries.conditions(scope, filtered).applyUsing(Values.nameOf(column), left, right);
            queries.conditions(scope, filtered).applyUsing(Values.nameOf(column), right, left);
        }
        if ((join.isNatural() || !using.isEmpty()) && (join.isFull() || join.isLeft() || join.isRight())) {
            (join.isFull() ? both : filtered).forEach(source -> source.shadowed = true);
        }
    }

    private List<Source> item(FromItem item, Scope outer, List<Source> earlier) {
        if (item instanceof Table table) {
            Output common = table.getSchemaName() == null ? outer.commonTable(Scope.identifier(table.getName())) : null;
            return List.of(
                    common == null
                            ? table(table)
                            : common.use(
                                    Objects.requireNonNullElse(alias(table), Scope.identifier(table.getName())),
                                    columnNames(table)));
        }
        if (item instanceof ParenthesedFromItem nested
                && nested.getFromItem() instanceof Select select
                && nested.getJoins() == null
                && nested.getAlias() != null) {
            return List.of(
                    queries.select(select, outer).renamed(columnNames(item)).use(alias(item), List.of()));
        }
        if (item instanceof ParenthesedFromItem nested && nested.getAlias() == null) {
            return read(nested.getFromItem(), nested.getJoins(), outer, earlier);
        }
        if (item instanceof Select select) {
            Scope visible = item instanceof LateralSubSelect ? outer.with(earlier) : outer;
            return List.of(
                    queries.select(select, visible).renamed(columnNames(item)).use(alias(item), List.of()));
        }
        if (item instanceof TableFunction function && function.getFunction() != null) {
            queries.search(function.getFunction(), outer.with(earlier));
            return List.of(Source.opaque(
                    item.getAlias() != null
                            ? alias(item)
                            : Scope.identifier(function.getFunction().getName())));
        }
        throw Unprovable.syntax();
    }

    private static @Nullable String alias(FromItem item) {
        return item.getAlias() == null ? null : Scope.identifier(item.getAlias().getName());
    }

    private static List<String> columnNames(FromItem item) {
        Alias alias = item.getAlias();
        return alias == null || alias.getAliasColumns() == null
                ? List.of()
                : alias.getAliasColumns().stream()
                        .map(column -> Scope.identifier(column.name))
                        .toList();
    }

    static List<Source> concat(List<Source> first, List<Source> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }
}
