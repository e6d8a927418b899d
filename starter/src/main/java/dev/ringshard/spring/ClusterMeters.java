package dev.ringshard.spring;

import dev.ringshard.catalog.ClusterState;
import dev.ringshard.jdbc.Connector;
import dev.ringshard.spring.PolledGauges.Series;
import java.util.HashMap;
import java.util.Map;

/** The gauges of the cluster as this process finds it. */
final class ClusterMeters {

    private static final Series PUBLISHED =
            new Series("ringshard.ring.published", null, "The version of the catalog's ring");
    private static final Series UP = new Series("ringshard.shard.up", null, "1 if the shard answers, and else 0");
    private static final Series SHARE =
            new Series("ringshard.shard.share", null, "The shard's part of the ring, from 0 to 1");
    private static final Series IN_DOUBT = new Series(
            "ringshard.transactions.in.doubt",
            null,
            "Transactions that have been prepared on the shard for over a second");

    private ClusterMeters() {}

    static Map<Series, Number> of(Survey.Findings findings) {
        Map<Series, Number> values = new HashMap<>();
        ClusterState cluster = findings.cluster();
        if (cluster == null) {
            return Map.of(UP.tagged("shard", Connector.HOME), 0);
        }
        values.put(PUBLISHED, cluster.ring().version());
        findings.inDoubt().forEach((shard, answer) -> {
            Integer inDoubt = answer.value();
            values.put(UP.tagged("shard", shard), inDoubt == null ? 0 : 1);
            values.put(
                    SHARE.tagged("shard", shard), cluster.ring().rangesOf(shard).share());
            if (inDoubt != null) {
                values.put(IN_DOUBT.tagged("shard", shard), inDoubt);
            }
        });
        return Map.copyOf(values);
    }
}
