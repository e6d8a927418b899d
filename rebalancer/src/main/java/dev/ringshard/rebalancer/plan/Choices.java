package dev.ringshard.rebalancer.plan;

import dev.ringshard.jdbc.Session;
import dev.ringshard.rebalancer.placement.Algorithm;
import dev.ringshard.rebalancer.placement.Choice;
import dev.ringshard.rebalancer.placement.Measure;
import java.util.List;

/** The placements of the jobs. The cluster's own is that of the last job that was done, so a cancel takes a choice back. */
public final class Choices {

    private final Session home;

    public Choices(Session home) {
        this.home = home;
    }

    public Choice remembered() {
        return home.first(
                        "SELECT * FROM ringshard.job WHERE outcome = 'DONE' AND memory IS NOT NULL ORDER BY id DESC LIMIT 1",
                        (row, n) -> new Choice(
                                Algorithm.named(row.getString("placement")),
                                row.getInt("vnodes"),
                                row.getDouble("epsilon"),
                                Measure.named(row.getString("measure")),
                                List.of((String[]) row.getArray("memory").getArray())))
                .orElse(Choice.DEFAULT);
    }

    public void store(long job, Choice choice) {
        home.update(
                "UPDATE ringshard.job SET vnodes = ?, epsilon = ?, measure = ?, memory = ? WHERE id = ?",
                choice.vnodes(),
                choice.epsilon(),
                choice.by().toString(),
                choice.memory().toArray(String[]::new),
                job);
    }
}
