package dev.ringshard.key;

import static java.util.Objects.requireNonNull;

import dev.ringshard.sql.Unprovable;
import java.util.ArrayList;
import java.util.List;
import net.sf.jsqlparser.expression.operators.relational.ExpressionList;
import net.sf.jsqlparser.expression.operators.relational.ParenthesedExpressionList;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.statement.ReturningClause;
import net.sf.jsqlparser.statement.delete.Delete;
import net.sf.jsqlparser.statement.delete.ParenthesedDelete;
import net.sf.jsqlparser.statement.insert.Insert;
import net.sf.jsqlparser.statement.insert.InsertConflictAction;
import net.sf.jsqlparser.statement.insert.ParenthesedInsert;
import net.sf.jsqlparser.statement.merge.Merge;
import net.sf.jsqlparser.statement.merge.MergeDelete;
import net.sf.jsqlparser.statement.merge.MergeInsert;
import net.sf.jsqlparser.statement.merge.MergeOperation;
import net.sf.jsqlparser.statement.merge.MergeSide;
import net.sf.jsqlparser.statement.merge.MergeUpdate;
import net.sf.jsqlparser.statement.select.FromItem;
import net.sf.jsqlparser.statement.select.WithItem;
import net.sf.jsqlparser.statement.update.ParenthesedUpdate;
import net.sf.jsqlparser.statement.update.Update;
import net.sf.jsqlparser.statement.update.UpdateSet;
import org.jspecify.annotations.Nullable;

/** Walks INSERT, UPDATE, DELETE and MERGE. Each gives the output of its RETURNING list. */
final class Writes {

    private final Queries queries;

    Writes(Queries queries) {
        this.queries = queries;
    }

    Output statement(Object statement, Scope scope) {
        return switch (statement) {
            case Insert insert -> insert(insert, queries.with(insert.getWithItemsList(), scope));
            case Update update -> update(update, queries.with(update.getWithItemsList(), scope));
            case Delete delete -> delete(delete, queries.with(delete.getWithItemsList(), scope));
            case Merge merge -> merge(merge, queries.with(merge.getWithItemsList(), scope));
            case null, default -> throw Unprovable.syntax();
        };
    }

    /** Walks a common table that writes. */
    Output nested(WithItem<?> item, Scope scope) {
        return statement(
                switch (item.getParenthesedStatement()) {
                    case ParenthesedInsert insert -> insert.getInsert();
                    case ParenthesedUpdate update -> update.getUpdate();
                    case ParenthesedDelete delete -> delete.getDelete();
                    case null, default -> throw Unprovable.syntax();
                },
                scope);
    }

    private Output insert(Insert insert, Scope scope) {
        Source target = queries.from.table(insert.getTable());
        Solver.Unknown key = target.key();
        if (key == null) {
            throw notSharded();
        }
        if (insert.getSelect() != null) {
            key.isHeldBy(inserted(target, insert.getColumns(), queries.select(insert.getSelect(), scope)));
        }
        InsertConflictAction conflict = insert.getConflictAction();
        if (conflict != null) {
            Scope withExcluded = scope.with(List.of(target, new Source("excluded", null, target::column)));
            assignments(conflict.getUpdateSets(), withExcluded);
            queries.search(conflict.getWhereExpression(), withExcluded);
        }
        return returning(insert.getReturningClause(), scope.with(List.of(target)));
    }

    private Output update(Update update, Scope outer) {
        Source target = queries.from.table(update.getTable());
        Scope scope = outer.with(
                FromLists.concat(List.of(target), queries.from.read(update.getFromItem(), update.getJoins(), outer)));
        queries.filter(update.getWhere(), scope, scope.sources());
        assignments(update.getUpdateSets(), scope);
        return returning(update.getReturningClause(), scope);
    }

    private Output delete(Delete delete, Scope outer) {
        List<Source> sources = new ArrayList<>(List.of(queries.from.table(delete.getTable())));
        List<FromItem> using = delete.getUsingFromItemList() == null ? List.of() : delete.getUsingFromItemList();
        for (FromItem item : using) {
            sources.addAll(queries.from.read(item, null, outer, List.copyOf(sources.subList(1, sources.size()))));
        }
        Scope scope = outer.with(sources);
        queries.filter(delete.getWhere(), scope, sources);
        return returning(delete.getReturningClause(), scope);
    }

    /** The ON condition drops a side's rows only if no action takes that side's unmatched rows. */
    private Output merge(Merge merge, Scope outer) {
        Source target = queries.from.table(merge.getTable());
        List<Source> source = queries.from.read(merge.getFromItem(), null, outer);
        Scope scope = outer.with(FromLists.concat(List.of(target), source));
        List<Source> filtered = new ArrayList<>(scope.sources());
        for (MergeOperation operation : merge.getOperations()) {
            MergeSide side = null;
            switch (operation) {
                case MergeInsert insert -> {
                    filtered.removeAll(source);
                    Scope sourceOnly = outer.with(source);
                    queries.search(insert.getAndPredicate(), sourceOnly);
                    if (target.table == null) {
                        throw notSharded();
                    }
                    Output row = queries.rows(new ParenthesedExpressionList<>(insert.getValues()), sourceOnly);
                    queries.solver.keyOf(target.table).isHeldBy(inserted(target, insert.getColumns(), row));
                }
                case MergeUpdate update -> {
                    side = update.getSide();
                    queries.search(update.getAndPredicate(), scope);
                    assignments(update.getUpdateSets(), scope);
                }
                case MergeDelete delete -> {
                    side = delete.getSide();
                    queries.search(delete.getAndPredicate(), scope);
                }
                case null, default -> throw Unprovable.syntax();
            }
            if (side == MergeSide.SOURCE) {
                filtered.remove(target);
            }
        }
        queries.filter(merge.getOnCondition(), scope, filtered);
        return returning(merge.getReturningClause(), scope);
    }

    private static Proof inserted(Source target, @Nullable ExpressionList<Column> columns, Output rows) {
        Relations.Sharded table = requireNonNull(target.table);
        int position = columns == null
                ? table.keyPosition()
                : columns.stream().map(Values::nameOf).toList().indexOf(table.key());
        return position < 0 ? Proof.NONE : rows.at(position).value();
    }

    private void assignments(@Nullable List<UpdateSet> sets, Scope scope) {
        if (sets != null) {
            sets.forEach(set -> queries.search(set.getValues(), scope));
        }
    }

    /** A write happens to all its rows, whatever is done with those that it returns. */
    private Output returning(@Nullable ReturningClause clause, Scope scope) {
        return queries.items(clause == null ? List.of() : clause, scope).sealed();
    }

    private static Unprovable notSharded() {
        return new Unprovable("inserts into something other than a sharded table");
    }
}
