package dev.ringshard.fanout;

import dev.ringshard.clause.Phrase;
import dev.ringshard.clause.WithClause;
import dev.ringshard.sql.Unprovable;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Plans one statement. It first leaves all that it can to the shards, and otherwise only has them filter their tables.
 * PostgreSQL checks either plan: its SQL must be valid, and its columns must be those of the statement.
 */
public final class FanOutPlanner {
    private static final Logger log = LoggerFactory.getLogger(FanOutPlanner.class);
    private static final Set<String> WRITES = Set.of("insert", "update", "delete");

    /**
     * What a plan depends on beside the statement and its values' types.
     *
     * @param gatherLimit how many bytes of rows one statement may gather
     * @param streams the result is read forward only, so it may be merged as it arrives
     * @param fewKeys the statement names its keys, so its sharded rows are likely fewer than an unsharded table's
     */
    public record Options(long gatherLimit, boolean streams, boolean fewKeys) {}

    private final Tables tables;
    private final Describer describer;
    private final Options options;

    public FanOutPlanner(Tables tables, Describer describer, Options options) {
        this.tables = tables;
        this.describer = describer;
        this.options = options;
    }

    /** Returns the words of a statement that may be planned, or throws {@link Unprovable}. */
    public static Phrase read(String sql) {
        Phrase statement = Phrase.of(sql);
        Unprovable.checkLength(statement.size());
        if (statement.has(";")) {
            throw new Unprovable("is several statements in one text");
        }
        Phrase body = WithClause.of(statement).rest();
        if (!body.isQuery() && !body.word(0).isAnyOf(WRITES)) {
            throw new Unprovable("is not a SELECT, INSERT, UPDATE or DELETE");
        }
        return statement;
    }

    /** Returns whether a statement asks for the time of its transaction, or of itself. */
    public static boolean readsClock(String sql) {
        return Copier.readsClock(Phrase.of(sql));
    }

    /** {@code columns} are the statement's own. Throws {@link Unprovable} if there is no plan that is sure to be right. */
    public Program plan(Phrase statement, Columns columns) {
        Program pushed;
        try {
            pushed = plan(statement, columns, true);
        } catch (Unprovable e) {
            log.debug("Shards will only filter for a statement that {}", e.getMessage());
            return plan(statement, columns, false);
        }
        if (!pushed.needsHome() || pushed.ending() instanceof Program.Write) {
            return pushed;
        }
        // Either home's rows go to the shards, or theirs to home. Only running it shows which are too many.
        try {
            Program pulled = plan(statement, columns, false);
            return options.fewKeys() ? pulled.or(pushed) : pushed.or(pulled);
        } catch (Unprovable e) {
            return pushed;
        }
    }

    private Program plan(Phrase statement, Columns columns, boolean pushesDown) {
        NameResolver resolver = new NameResolver(tables, pushesDown);
        QueryWriter queries = new QueryWriter(tables.sharded().family(), describer, options.gatherLimit());
        Scope root = Scope.root(0);
        WithClause with = WithClause.of(statement);
        Query query = with.rest().isQuery() ? resolver.query(statement, root, columns.labels()) : null;
        Program.Ending ending =
                query != null ? read(query, queries) : new WritePlanner(resolver, queries, root, with).plan();
        if (!columns.start(
                describer.columnsOf(ending.sql()), ending instanceof Program.Merge merge ? merge.hiddenColumns() : 0)) {
            throw new Unprovable("would not give the columns that it gives on one database");
        }
        Facts facts = root.facts();
        Program program = new Program(ending, columns, facts.usesHome, facts.locks, facts.usesViews, null);
        return options.streams()
                        && !facts.usesHome
                        && !facts.locks
                        && query instanceof Block block
                        && FoldedSplit.fits(block)
                ? folded(queries, block, program)
                : program;
    }

    private Program folded(QueryWriter queries, Block block, Program program) {
        try {
            Program.Fold fold = new FoldedSplit(queries, block).fold(describer, program);
            return new Program(fold, program.columns(), false, false, program.usesViews(), null);
        } catch (Unprovable e) {
            log.debug("One server will combine the groups of a statement that {}", e.getMessage());
            return program;
        }
    }

    private Program.Ending read(Query query, QueryWriter queries) {
        if (options.streams() && query.spreads()) {
            return new Program.Merge(queries.part(query, Place.shards()), List.of(), new Program.Slice(null, null), 0);
        }
        Program.Merge merge =
                options.streams() && SortedSplit.fits(query) ? new SortedSplit(queries, query).merge(describer) : null;
        return merge != null ? merge : new Program.Finish(queries.onOneServer(query, Expr.Use.ROWS));
    }
}
