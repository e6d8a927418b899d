package dev.ringshard.rebalancer.repair;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.jdbc.Session;
import dev.ringshard.schema.Sequence;
import dev.ringshard.schema.Sequences;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Records the blocks that the other shards are using, and how far blocks have ever reached. Home is left with none:
 * a restore may have set its sequences back to values that live on in other shards' rows.
 */
record SequenceBlocks(Survey survey) {

    /** Belongs in the caller's transaction on home. */
    void write() {
        Session home = survey.home();
        home.update("UPDATE ringshard.sequence_block SET shard = NULL");
        Map<String, Summary.Spent> spent = new HashMap<>();
        survey.settings().sequences().forEach(sequence -> spent.put(sequence.name(), sequence));
        Map<String, Sequence> onHome = new HashMap<>();
        Sequence.readAll(home, survey.tables()).forEach(sequence -> onHome.put(sequence.name(), sequence));

        for (Session shard : survey.sessions().subList(1, survey.sessions().size())) {
            for (Sequence sequence : Sequence.readAll(shard, survey.tables())) {
                Sequence homes = onHome.get(sequence.name());
                Summary.Spent known = spent.get(sequence.name());
                if (isBlock(sequence, known) && (homes == null ? known != null : homes.min() != sequence.min())) {
                    home.update(
                            "INSERT INTO ringshard.sequence_block VALUES (?, ?, ?, ?, ?::int8)"
                                    + " ON CONFLICT (sequence_name, first_value) DO UPDATE SET shard = excluded.shard",
                            sequence.name(),
                            shard.shard(),
                            sequence.min(),
                            sequence.max(),
                            known == null ? null : known.declaredMax());
                    spent.putIfAbsent(sequence.name(), new Summary.Spent(sequence.name(), 0, sequence.max(), null));
                }
            }
        }
        survey.settings().sequences().forEach(this::recordUsedRange);
        spent.forEach((name, known) -> {
            recordUsedRange(known);
            Sequence homes = onHome.get(name);
            if (homes != null && isBlock(homes, known)) {
                recordUsedRange(new Summary.Spent(name, homes.min(), homes.max(), known.declaredMax()));
            }
        });
    }

    /** The row starts one value late, because a shard's current block may start at {@code lowest}. */
    private void recordUsedRange(Summary.Spent range) {
        survey.home()
                .update(
                        """
                INSERT INTO ringshard.sequence_block AS block VALUES (?, NULL, ?, ?, ?::int8)
                ON CONFLICT (sequence_name, first_value) DO UPDATE SET last_value = greatest(block.last_value, excluded.last_value)
                WHERE block.shard IS NULL
                """,
                        range.name(),
                        Math.min(range.lowest() + 1, range.highest()),
                        range.highest(),
                        range.declaredMax());
    }

    /** Gives home new blocks, above all others. */
    void confineHome(ClusterState cluster) {
        if (survey.home().hasRow("SELECT FROM ringshard.sequence_block LIMIT 1")) {
            new Sequences(survey.home(), cluster).confine(survey.home());
        }
    }

    private static boolean isBlock(Sequence sequence, Summary.@Nullable Spent known) {
        return sequence.max() < sequence.typeMax()
                && (known == null || !Objects.equals(known.declaredMax(), sequence.max()));
    }
}
