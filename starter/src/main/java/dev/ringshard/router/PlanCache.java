package dev.ringshard.router;

import com.github.benmanes.caffeine.cache.Cache;
import dev.ringshard.fanout.Program;
import dev.ringshard.fanout.Tables;
import dev.ringshard.jdbc.SqlFunction;
import dev.ringshard.key.KeyFinder;
import dev.ringshard.key.Route;
import dev.ringshard.key.Verdict;
import dev.ringshard.schema.SchemaMap;
import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.TextCache;
import dev.ringshard.sql.Word;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The plans and routes under one state of the schema. They are kept by text, and behind that by form, so that SQL whose
 * literals never repeat is only split into words.
 */
final class PlanCache {

    /** What statements that differ only in their literals share. */
    private static final class Form {
        final Mentions mentions;
        final Plan plan;
        final boolean conflictsAcrossKeys;
        volatile @Nullable Verdict verdict;

        Form(Mentions mentions, Plan plan, boolean conflictsAcrossKeys) {
            this.conflictsAcrossKeys = conflictsAcrossKeys;
            this.mentions = mentions;
            this.plan = plan;
        }
    }

    /** One text of SQL. Its route is found when it first runs without a key. */
    static final class Text {
        final Plan plan;
        private final String sql;
        private final Form form;

        private volatile @Nullable Route route;

        /** Its ways to run across shards, by the types of its parameters. */
        private volatile Map<List<Object>, Program> programs = Map.of();

        private Text(String sql, Plan plan, Form form) {
            this.sql = sql;
            this.plan = plan;
            this.form = form;
        }

        boolean conflictsAcrossKeys() {
            return form.conflictsAcrossKeys;
        }
    }

    private static final int PROGRAMS_PER_TEXT = 32;
    private static final int RECENT_TEXTS = 1024;
    private static final int RECENT_LENGTH = 2000;

    /** Short texts that have run before, by hash. Unlike the cache, this writes nothing when it is read. */
    private final @Nullable Text[] recent = new Text[RECENT_TEXTS];

    private final SchemaMap schema;
    final Tables tables;
    private final KeyFinder keys;
    private final Cache<String, Text> texts = TextCache.create();
    private final Cache<String, Form> forms = TextCache.create();

    /** Names that were looked for in this schema, and are not the application's. */
    private final Cache<String, Boolean> foreignNames = TextCache.create();

    PlanCache(SchemaMap schema, Tables tables) {
        this.tables = tables;
        this.schema = schema;
        this.keys = new KeyFinder(tables.sharded());
    }

    @Nullable
    Text find(String sql) {
        int slot = sql.hashCode() & (RECENT_TEXTS - 1);
        Text text = recent[slot];
        if (text == null || !text.sql.equals(sql)) {
            text = texts.getIfPresent(sql);
            if (text != null && sql.length() <= RECENT_LENGTH) {
                recent[slot] = text;
            }
        }
        return text;
    }

    /** Adds a text. {@code onNewName} runs if it has a name that this schema lacks, and has not been asked about. */
    Text add(String sql, Runnable onNewName) {
        List<Word> words = Lexer.split(sql);
        String shape = Mentions.formOf(sql, words);
        Form form = forms.getIfPresent(shape);
        if (form == null) {
            Mentions mentions = Mentions.in(words);
            List<String> unknown = schema.unknownNames(mentions);
            if (unknown.stream().anyMatch(name -> foreignNames.getIfPresent(name) == null)) {
                onNewName.run();
                unknown.forEach(name -> foreignNames.put(name, true));
            }
            form = new Form(
                    mentions,
                    Plan.of(mentions, schema.reachOf(mentions), Plan.Insertion.of(words), null),
                    keys.conflictsAcrossKeys(sql, words));
            forms.put(shape, form);
        }
        // The route of an INSERT holds the statement's own text.
        Route inserted = keys.inserted(sql, words, form.mentions);
        Plan plan = inserted == null
                ? form.plan
                : Plan.of(form.mentions, form.plan.reach(), form.plan.insertion(), inserted);
        Text text = new Text(sql, plan, form);
        Verdict verdict = form.verdict;
        if (verdict != null) {
            text.route = verdict.route(words);
        }
        texts.put(sql, text);
        return text;
    }

    Program programOf(Text text, List<Object> signature, SqlFunction<Tables, Program> planner) throws SQLException {
        Program program = text.programs.get(signature);
        if (program == null) {
            program = planner.apply(tables);
            Map<List<Object>, Program> more =
                    new HashMap<>(text.programs.size() < PROGRAMS_PER_TEXT ? text.programs : Map.of());
            more.put(signature, program);
            text.programs = more;
        }
        return program;
    }

    Text textOf(String sql) {
        Text text = find(sql);
        return text != null ? text : add(sql, () -> {});
    }

    Route routeOf(Text text, String sql) {
        Route route = text.route;
        if (route != null) {
            return route;
        }
        List<Word> words = Lexer.split(sql);
        Verdict verdict = text.form.verdict;
        if (verdict == null) {
            verdict = keys.analyse(words);
            if (verdict == null) {
                return new Route.Unknown("took too long to analyse");
            }
            text.form.verdict = verdict;
        }
        route = verdict.route(words);
        text.route = route;
        return route;
    }
}
