package dev.ringshard.schema;

import dev.ringshard.StatementRefusedException;
import dev.ringshard.fanout.LocalityCheck;
import dev.ringshard.fanout.LocalityCheck.FilledColumn;
import dev.ringshard.jdbc.Session;
import dev.ringshard.schema.TableSnapshot.Entry;
import dev.ringshard.sql.DataFlow;
import dev.ringshard.sql.DataFlow.Kind;
import dev.ringshard.sql.LargeObjectCalls;
import dev.ringshard.sql.Lexer;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.Name;
import dev.ringshard.sql.SequenceAccess;
import dev.ringshard.sql.Unprovable;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Follows the rows through one migration's SQL, before each statement runs. It does not depend on the rows that a shard
 * has, so home, which migrates first, refuses whatever any shard would.
 */
final class MigrationFlowCheck {

    /** With this setting on, the application vouches that each shard's own rows give the right result. */
    static final String SHARD_LOCAL_SETTING = "ringshard.shard_local";

    /** Functions whose results differ between the shards. */
    private static final Pattern RANDOM_FUNCTION =
            Pattern.compile("\\b(\\w*random\\w*|uuid_generate_v[14]\\w*|uuidv[47])\\b");

    private final LongPredicate existedBefore;
    private final @Nullable ReferenceScreen references;

    /** The tables, by unqualified name, that the migration has filled from sharded rows, and from unsharded ones. */
    private final Map<String, List<FilledColumn>> stagedColumns = new HashMap<>();

    private final Map<String, Name> homeSources = new HashMap<>();
    private final Set<Name> unresolvedStagedNames = new HashSet<>();
    private final Set<Long> stagedIds = new HashSet<>();
    private final Set<String> callStack = new HashSet<>();
    private boolean sequencesAreConfined;

    /** By oid, the key of each table that was sharded when the transaction began. A detached partition keeps its rows. */
    private final Map<Long, String> formerKeys = new HashMap<>();

    /** A statement has stored a table's values in a setting, where later statements can read them. */
    private boolean settingHoldsValues;

    /** The tables from which the migration's code has read values. */
    private @Nullable Name shardedTableRead;

    private @Nullable Name unshardedTableRead;

    /** Set once the code has read a value that one shard cannot compute. It is thrown at the next change. */
    private @Nullable StatementRefusedException partialValue;

    /** {@code existedBefore} tells whether the relation with that oid is older than the migration. */
    MigrationFlowCheck(LongPredicate existedBefore, @Nullable ReferenceScreen references) {
        this.existedBefore = existedBefore;
        this.references = references;
    }

    /** A script's statement passes nothing on to the next, except through a setting. Java code may. */
    void forgetReadValues() {
        if (settingHoldsValues) {
            return;
        }
        shardedTableRead = null;
        unshardedTableRead = null;
        partialValue = null;
    }

    void noteShardedTables(TableSnapshot tables) {
        tables.stream()
                .filter(table -> table.marked() && table.key() != null)
                .forEach(table -> formerKeys.put(
                        table.id(), Objects.requireNonNull(table.key()).name()));
    }

    void noteSequencesConfined() {
        sequencesAreConfined = true;
    }

    /** Returns the oids of the tables that hold staged rows. Call it after each statement, before a rename can follow. */
    Set<Long> resolveStagedIds(Session session) {
        for (Name name : List.copyOf(unresolvedStagedNames)) {
            long id = session.number("SELECT coalesce(to_regclass(?)::oid::int8, 0)", TableCheck.sql(name));
            if (id != 0) {
                stagedIds.add(id);
                unresolvedStagedNames.remove(name);
            }
        }
        return stagedIds;
    }

    /** {@code drivenByCaller} means that it is in a function that is called for each row of a sharded table. */
    void check(DataFlow flow, Supplier<MigrationSchema> currentSchema, boolean drivenByCaller, StatementEffects effects)
            throws StatementRefusedException {
        // ALTER TABLE ... USING computes a value for each row.
        boolean altersWithLargeObjects = flow.kind() == Kind.DEFINITION
                && Lexer.split(flow.sql()).getFirst().is("alter")
                && !new LargeObjectCalls(flow.sql()).getCalls().isEmpty();
        if (flow.kind() == Kind.DEFINITION) {
            effects.definitions.add(flow.sql());
            if (partialValue == null && unshardedTableRead == null && !altersWithLargeObjects) {
                return;
            }
        }
        MigrationSchema schema = currentSchema.get();
        Mentions mentions = flow.mentions();
        List<Entry> reached = schema.findReachedTables(mentions);
        for (Entry table : reached) {
            String key = formerKeys.get(table.id());
            if (key != null && !table.isSharded()) {
                stagedColumns.put(table.name().name(), List.of(new FilledColumn(key, true, null)));
            }
        }
        Name named = findShardedName(mentions.relations(), schema);
        Name sharded = reached.stream()
                .filter(Entry::isSharded)
                .map(Entry::name)
                .findFirst()
                .orElse(named);
        Reach reach = schema.map().reachOf(mentions);
        if (sharded != null
                && (altersWithLargeObjects || (flow.kind() != Kind.DEFINITION && reach.usesLargeObjects()))) {
            throw MigrationRefusals.usesLargeObjects(sharded);
        }
        if (flow.kind() == Kind.DEFINITION) {
            requireNoPartialValue(sharded);
            return;
        }
        Name unsharded = Stream.concat(
                        reached.stream()
                                .filter(table -> !holdsShardedRows(table) && existedBefore.test(table.id()))
                                .map(Entry::name),
                        Stream.concat(
                                        mentions.relations().stream(),
                                        reached.stream().map(Entry::name))
                                .flatMap(name -> Stream.ofNullable(homeSources.get(name.name()))))
                .findFirst()
                .orElse(null);
        boolean writes = reach.writes() && (reach.opaque() == null || mentions.writes());
        boolean driven = drivenByCaller || findShardedName(flow.sources(), schema) != null;
        effects.opaque |= reach.opaque() != null;
        checkSetval(mentions, schema, sharded != null || shardedTableRead != null);

        Name shardedInput = sharded != null ? sharded : shardedTableRead;
        if (writes && shardedInput != null && unsharded != null) {
            throw MigrationRefusals.mixes(shardedInput, unsharded);
        }
        if (shardedInput != null) {
            checkSequenceValues(flow, schema, writes && !drivenByCaller);
        }
        if (writes && shardedInput != null) {
            stageNewTables(mentions, schema, effects);
        }
        checkCalledFunctions(mentions, schema, driven, named, effects);
        if (reach.opaque() != null && !mentions.dynamic()) {
            for (DataFlow argument : DataFlow.scanArguments(flow.sql())) {
                check(argument, currentSchema, driven, effects);
            }
        }
        if (writes) {
            checkTargets(flow, schema, reach, driven, shardedInput != null, effects);
            requireNoPartialValue(sharded);
            effects.generatesValues |= shardedInput != null && mayCallNextval(flow, schema);
        }
        List<FilledColumn> columns = checkLocality(flow, schema, sharded, writes, effects);
        for (Name table : flow.filled()) {
            Name homeSource = unsharded != null ? unsharded : unshardedTableRead;
            if (shardedInput != null || driven) {
                stagedColumns.put(table.name(), columns);
                unresolvedStagedNames.add(table);
                effects.stagesRows = true;
            } else if (homeSource != null && !reach.writesReference()) {
                homeSources.put(table.name(), homeSource);
            } else if (!reach.writesReference() && mayDifferBetweenShards(flow, table, schema)) {
                homeSources.put(table.name(), table);
            }
        }
        if (flow.kind() == Kind.ROWS || flow.kind() == Kind.VALUE || flow.resultIsUsed()) {
            shardedTableRead = shardedInput;
            unshardedTableRead = unsharded != null ? unsharded : unshardedTableRead;
        }
        settingHoldsValues |=
                mentions.functions().contains("set_config") && (partialValue != null || unshardedTableRead != null);
    }

    private boolean holdsShardedRows(Entry table) {
        return table.isSharded() || formerKeys.containsKey(table.id());
    }

    /** A new unsharded table that is changed by sharded rows, also through a trigger, must not outlive the migration. */
    private void stageNewTables(Mentions mentions, MigrationSchema schema, StatementEffects effects) {
        for (Mentions code : schema.map().findExecutedCode(mentions)) {
            for (Entry table : schema.findReachedTables(code)) {
                if (!table.isSharded()
                        && !existedBefore.test(table.id())
                        && code.written().stream().anyMatch(table.name()::mayBe)) {
                    stagedIds.add(table.id());
                    effects.stagesRows = true;
                }
            }
        }
    }

    /** Returns whether the rows that {@code flow} inserts into {@code table} can have other values on each shard. */
    private boolean mayDifferBetweenShards(DataFlow flow, Name table, MigrationSchema schema) {
        List<String> defaults = schema.session()
                .strings(
                        "SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = to_regclass(?)",
                        TableCheck.sql(table));
        return !flow.mentions().sequences().isEmpty()
                || Stream.concat(defaults.stream(), flow.mentions().functions().stream())
                        .anyMatch(RANDOM_FUNCTION.asPredicate());
    }

    /** Sharded rows can take values only from a sequence that is split into blocks, and only those of their own shard. */
    private static void checkSequenceValues(DataFlow flow, MigrationSchema schema, boolean writesOnEveryShard)
            throws StatementRefusedException {
        for (SequenceAccess access : flow.mentions().sequences()) {
            Name sequence = access.target();
            if (access.kind() == SequenceAccess.Kind.NEXTVAL
                    && sequence != null
                    && !sequence.name().contains(DataFlow.PLACEHOLDER)
                    && SequenceRouting.findSequences(sequence, schema.objects())
                            .noneMatch(schema.objects()::isOnEveryShard)) {
                throw MigrationRefusals.usesUnsplitSequence(sequence);
            }
        }
        if (writesOnEveryShard && flow.loops().isEmpty() && SequenceRouting.readsSessionValue(flow.mentions())) {
            throw MigrationRefusals.usesSessionValue();
        }
    }

    private static boolean mayCallNextval(DataFlow flow, MigrationSchema schema) {
        return !flow.filled().isEmpty()
                || Lexer.split(flow.sql()).stream().anyMatch(word -> word.is("default"))
                || schema.map().findExecutedCode(flow.mentions()).size() > 1
                || !flow.mentions().sequences().isEmpty();
    }

    private void checkTargets(
            DataFlow flow,
            MigrationSchema schema,
            Reach reach,
            boolean driven,
            boolean usesShardedRows,
            StatementEffects effects)
            throws StatementRefusedException {
        for (Name table : flow.filled()) {
            if (schema.findReachedTables(flow.mentions()).stream()
                            .anyMatch(entry -> formerKeys.containsKey(entry.id())
                                    && entry.name().mayBe(table))
                    || schema.isSharded(table)) {
                if (!driven) {
                    throw MigrationRefusals.seeds(table);
                }
                effects.fillsShardedTable = true;
            }
        }
        if (references != null && (driven || usesShardedRows)) {
            references.beforeFillFromSharded(reach, flow.filled());
        }
    }

    private void checkCalledFunctions(
            Mentions mentions, MigrationSchema schema, boolean driven, @Nullable Name named, StatementEffects effects)
            throws StatementRefusedException {
        for (String function : mentions.functions()) {
            if (!schema.objects().overloadsOf(function).isEmpty() && callStack.add(function)) {
                Name readBefore = shardedTableRead;
                shardedTableRead = named != null ? named : readBefore;
                for (String body : schema.session().strings("""
                        SELECT coalesce(pg_get_function_sqlbody(p.oid), prosrc) FROM pg_proc p JOIN pg_language l ON l.oid = prolang
                        WHERE proname = ? AND lanname IN ('sql', 'plpgsql') AND p.oid >= 16384
                        """, function)) {
                    for (DataFlow flow : DataFlow.scanBody(body)) {
                        check(flow, () -> schema, driven, effects);
                    }
                }
                shardedTableRead = readBefore;
                callStack.remove(function);
            }
        }
    }

    private List<FilledColumn> checkLocality(
            DataFlow flow, MigrationSchema schema, @Nullable Name sharded, boolean writes, StatementEffects effects)
            throws StatementRefusedException {
        List<Name> inputs = flow.mentions().relations().stream()
                .filter(name ->
                        name.name().contains(DataFlow.PLACEHOLDER) || findShardedName(List.of(name), schema) != null)
                .toList();
        boolean usesOnlyItsTarget = inputs.size() == 1
                && flow.mentions().written().equals(inputs)
                && flow.loops().isEmpty()
                && !flow.resultIsUsed();
        // The text of an EXECUTE is checked as a template.
        boolean hasNoEffect =
                flow.kind() == Kind.OTHER && (!writes || flow.mentions().dynamic());
        if (inputs.isEmpty() || usesOnlyItsTarget || hasNoEffect) {
            return List.of();
        }
        LocalityCheck check = new LocalityCheck(
                new StagedTables(schema.session(), schema.layouts().get(), stagedColumns), shardedTableRead != null);
        List<FilledColumn> columns = null;
        try {
            flow.loops().forEach(check::enterLoop);
            switch (flow.kind()) {
                case WRITE -> {
                    columns = check.checkWrite(flow.sql());
                    if (flow.resultIsUsed()) {
                        check.checkWriteResult(flow.sql());
                    }
                }
                case VALUE -> check.checkValue(flow.sql());
                default -> check.checkRows(flow.sql());
            }
        } catch (Unprovable | IndexOutOfBoundsException | NoSuchElementException e) {
            // The last two come from text that is not valid SQL, which PostgreSQL has not seen yet.
            String reason = String.valueOf((e instanceof Unprovable ? e : Unprovable.syntax()).getMessage());
            if (schema.session().isTrue("SELECT current_setting(?, true) IN ('on', 'true')", SHARD_LOCAL_SETTING)) {
                return Objects.requireNonNullElse(columns, List.of());
            } else if (sharded == null) {
                effects.templateFault = reason;
            } else if (writes && columns == null) {
                throw MigrationRefusals.crossesKeys(sharded, reason);
            } else {
                partialValue = MigrationRefusals.crossesKeys(sharded, reason);
            }
        }
        return Objects.requireNonNullElse(columns, List.of());
    }

    /** setval is not transactional, and an empty shard does not call it for {@code max(id)}. So it is found beforehand. */
    private void checkSetval(Mentions mentions, MigrationSchema schema, boolean usesShardedRows)
            throws StatementRefusedException {
        for (Mentions code : schema.map().findExecutedCode(mentions)) {
            for (SequenceAccess access : code.sequences()) {
                if (access.kind() != SequenceAccess.Kind.SETVAL) {
                    continue;
                }
                if (access.target() == null || access.target().name().contains(DataFlow.PLACEHOLDER)) {
                    throw MigrationRefusals.resetsSequence("a sequence whose name is computed");
                }
                for (SchemaObjects.Item sequence : SequenceRouting.findSequences(access.target(), schema.objects())
                        .toList()) {
                    boolean hasBlocks = sequencesAreConfined || existedBefore.test(sequence.id());
                    if (usesShardedRows || (hasBlocks && schema.objects().isOnEveryShard(sequence))) {
                        throw MigrationRefusals.resetsSequence("sequence " + sequence.name());
                    }
                }
            }
        }
    }

    private void requireNoPartialValue(@Nullable Name sharded) throws StatementRefusedException {
        if (partialValue != null) {
            throw partialValue;
        }
        if (sharded != null && unshardedTableRead != null) {
            throw MigrationRefusals.mixes(sharded, unshardedTableRead);
        }
    }

    /** Returns one of the names that is a sharded or staged table, or a view over a sharded table. */
    private @Nullable Name findShardedName(List<Name> names, MigrationSchema schema) {
        return names.stream()
                .filter(name -> stagedColumns.containsKey(name.name())
                        || schema.map().reachOfRelation(name).sharded() != null)
                .findFirst()
                .orElse(null);
    }
}
