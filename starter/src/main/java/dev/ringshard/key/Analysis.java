package dev.ringshard.key;

import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.Name;
import dev.ringshard.sql.Unprovable;
import dev.ringshard.sql.Word;
import java.util.List;
import java.util.Set;
import net.sf.jsqlparser.parser.CCJSqlParser;
import net.sf.jsqlparser.parser.CCJSqlParserUtil;
import net.sf.jsqlparser.parser.ParseException;
import net.sf.jsqlparser.parser.TokenMgrException;
import net.sf.jsqlparser.statement.select.Select;
import org.jspecify.annotations.Nullable;

/** The proof for one statement, with the views that it uses. It runs once, on one thread. */
final class Analysis {

    private static final int MAX_VIEWS = 200;

    final Relations relations;
    final Solver solver = new Solver();
    private int views;
    private volatile @Nullable CCJSqlParser parser;
    private volatile boolean cancelled;

    Analysis(Relations relations) {
        this.relations = relations;
    }

    /** Returns the slots that hold every sharded table, or throws {@link Unprovable}. */
    Set<Slot> run(List<Word> words) {
        walk(words, true);
        return solver.solve();
    }

    /** Stops the parser from another thread. */
    void cancel() {
        cancelled = true;
        CCJSqlParser running = parser;
        if (running != null) {
            running.interrupted = true;
        }
    }

    Output view(Relations.View view) {
        if (++views > MAX_VIEWS) {
            throw Unprovable.overLimit("uses views more than " + MAX_VIEWS + " times");
        }
        return walk(Lexer.split(view.definition()), false);
    }

    private Output walk(List<Word> words, boolean hasSlots) {
        Skeleton skeleton = Skeleton.of(words);
        Mentions mentions = Mentions.in(words);
        for (String function : mentions.functions()) {
            if (relations.hidesShardedTables(function)) {
                throw new Unprovable("calls function " + new Name(null, function)
                        + ", whose use of sharded tables routing cannot see, and no shard key is in scope");
            }
        }
        Queries queries = new Queries(this, skeleton, hasSlots);
        Output output = new Output(solver, List.of(), null);
        for (Object statement : parse(skeleton.text())) {
            output = statement instanceof Select select
                    ? queries.select(select, Scope.EMPTY)
                    : new Writes(queries).statement(statement, Scope.EMPTY);
        }
        // Two independent readings must agree, so a table in a corner that the walk does not reach is a refusal.
        if (queries.from.met
                != mentions.relations().stream()
                        .filter(name -> relations.find(name) != null)
                        .count()) {
            throw Unprovable.syntax();
        }
        return output;
    }

    /** The parser's simple mode is much the faster, and its complex mode reads more. */
    private List<?> parse(String text) {
        for (boolean complex : List.of(false, true)) {
            try {
                CCJSqlParser next = CCJSqlParserUtil.newParser(text)
                        .withAllowComplexParsing(complex)
                        .withAllowedNestingDepth(-1);
                parser = next;
                if (!cancelled) {
                    return next.Statements();
                }
            } catch (ParseException | TokenMgrException e) {
                // Its message would quote the skeleton, which no user wrote.
            }
        }
        throw Unprovable.syntax();
    }
}
