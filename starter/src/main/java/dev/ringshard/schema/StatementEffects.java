package dev.ringshard.schema;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one statement of a migration will do, as far as its SQL and that of its functions shows. */
public final class StatementEffects {

    /** The DDL statements that it runs. */
    final List<String> definitions = new ArrayList<>();

    /** It may store a sequence's values in sharded rows. */
    boolean generatesValues;

    boolean fillsShardedTable;
    boolean stagesRows;

    /** It runs SQL that cannot be read beforehand, so what it did must be read from the database. */
    boolean opaque;

    /** Why SQL that it builds at run time is wrong, if that turns out to use sharded tables. */
    @Nullable
    String templateFault;

    StatementEffects() {}

    /** Returns what must be checked around the execution of a batch of these statements. */
    public static StatementEffects combine(List<StatementEffects> statements) {
        StatementEffects all = new StatementEffects();
        for (StatementEffects statement : statements) {
            all.definitions.addAll(statement.definitions);
            all.opaque |= statement.opaque;
            all.templateFault = all.templateFault != null ? all.templateFault : statement.templateFault;
        }
        return all;
    }
}
