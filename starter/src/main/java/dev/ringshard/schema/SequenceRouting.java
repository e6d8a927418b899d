package dev.ringshard.schema;

import dev.ringshard.schema.SchemaObjects.Item;
import dev.ringshard.sql.Mentions;
import dev.ringshard.sql.Name;
import dev.ringshard.sql.SequenceAccess;
import java.util.List;
import java.util.stream.Stream;

/** Adds to a statement's {@link Reach} what follows from its use of sequences. */
final class SequenceRouting {

    private static final Name COMPUTED_NAME = new Name(null, "a sequence whose name is computed");

    private SequenceRouting() {}

    /** {@code code} is the statement and the bodies of the functions that it runs. */
    static Reach apply(Reach given, List<Mentions> code, SchemaObjects objects) {
        // Home can serve any sequence. Its values are the smallest and ascend, as an unsharded table's ids need.
        boolean mayMoveToHome = given.sharded() == null && code.stream().noneMatch(SequenceRouting::readsSessionValue);
        Reach reach = given;
        for (SequenceAccess access :
                code.stream().flatMap(part -> part.sequences().stream()).toList()) {
            boolean generates = access.kind() == SequenceAccess.Kind.NEXTVAL;
            if (access.target() == null) {
                if (!generates) {
                    reach = reach.withChangedSequence(COMPUTED_NAME.name());
                } else if (mayMoveToHome) {
                    reach = reach.plus(Reach.unsharded(COMPUTED_NAME));
                }
                continue;
            }
            for (Item sequence : findSequences(access.target(), objects).toList()) {
                if (!objects.isOnEveryShard(sequence)) {
                    reach = reach.plus(Reach.unsharded(sequence.name()));
                } else if (!generates) {
                    reach = reach.withChangedSequence("sequence " + sequence.name());
                } else if (mayMoveToHome && given.opaque() == null && !objects.fillsShardedTable(sequence)) {
                    reach = reach.plus(Reach.unsharded(sequence.name()));
                }
            }
        }
        return reach;
    }

    /** Returns the sequence of that name, or the sequences that the table of that name owns. */
    static Stream<Item> findSequences(Name target, SchemaObjects objects) {
        List<Item> named = objects.named(objects.resolve(target).orElse(target));
        return named.stream()
                .flatMap(item -> item.isTable()
                        ? objects.all().stream().filter(owned -> owned.belongsTo() == item.id())
                        : Stream.of(item))
                .filter(item -> item.kind().equals("S"));
    }

    static boolean readsSessionValue(Mentions code) {
        return code.functions().contains("currval") || code.functions().contains("lastval");
    }
}
