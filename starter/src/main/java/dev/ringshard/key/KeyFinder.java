package dev.ringshard.key;

import dev.ringshard.clause.Phrase;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.Unprovable;
import dev.ringshard.sql.Word;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The way into the analysis. */
public final class KeyFinder {

    private static final Logger log = LoggerFactory.getLogger(KeyFinder.class);
    private static final Duration TIME_LIMIT = Duration.ofSeconds(5);
    private static final long STACK_BYTES = 64L << 20;

    private final Relations relations;

    public KeyFinder(Relations relations) {
        this.relations = relations;
    }

    /** Returns how to run an INSERT of several rows, or one whose key is generated. Null for any other statement. */
    public @Nullable Route inserted(String sql, List<Word> words, Mentions mentions) {
        return InsertedRows.find(sql, words, mentions, relations);
    }

    /** Returns whether an ON CONFLICT depends on a unique constraint without the key. */
    public boolean conflictsAcrossKeys(String sql, List<Word> words) {
        try {
            return words.stream().anyMatch(word -> word.is("conflict"))
                    && Conflicts.mayCrossKeys(Phrase.of(sql, words), relations);
        } catch (Unprovable e) {
            return true;
        }
    }

    /**
     * Returns null if the analysis ran out of time, and may do better on another try. It runs on a thread of its own,
     * since the parser recurses deeply, and on some inputs takes exponential time.
     */
    public @Nullable Verdict analyse(List<Word> words) {
        Analysis analysis = new Analysis(relations);
        FutureTask<Set<Slot>> task = new FutureTask<>(() -> analysis.run(words));
        Thread thread = new Thread(null, task, "ringshard-analysis", STACK_BYTES, false);
        thread.setDaemon(true);
        thread.start();
        try {
            return new Verdict(task.get(TIME_LIMIT.toMillis(), TimeUnit.MILLISECONDS));
        } catch (ExecutionException e) {
            if (e.getCause() instanceof Unprovable unprovable) {
                return new Verdict(unprovable);
            }
            log.debug("The analysis of a statement failed", e);
            return new Verdict(Unprovable.syntax());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return null;
        } catch (TimeoutException e) {
            return null;
        } finally {
            analysis.cancel();
        }
    }
}
