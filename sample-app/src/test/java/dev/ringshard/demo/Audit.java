package dev.ringshard.demo;

import dev.ringshard.demo.ActuatorClient.Ring;
import dev.ringshard.demo.Ledger.RowId;
import dev.ringshard.testkit.Database;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.springframework.jdbc.core.JdbcTemplate;

/**
 * The ledger against the shards, which are read over plain connections, past Ringshard.
 *
 * @param lost acknowledged rows that their owner lacks, or holds with other content
 * @param stray rows on a shard that does not own them, second copies, and rows that nobody acknowledged
 */
record Audit(long acknowledged, long lost, long stray) {

    static Audit of(Ledger ledger, Ring ring, Map<String, Database> shards) {
        Map<RowId, String> unseen = new HashMap<>(ledger.contents());
        AtomicLong different = new AtomicLong();
        AtomicLong stray = new AtomicLong();
        shards.forEach((shard, database) -> new JdbcTemplate(database.dataSource()).query(Ledger.STORED_ROWS, row -> {
            RowId id = new RowId(row.getString("table"), row.getLong("id"), row.getInt("line"));
            String expected = ring.ownerOf(row.getInt("token")).equals(shard) ? unseen.remove(id) : null;
            if (expected == null) {
                stray.incrementAndGet();
            } else if (!expected.equals(row.getString("content"))) {
                different.incrementAndGet();
            }
        }));
        return new Audit(ledger.contents().size(), unseen.size() + different.get(), stray.get());
    }
}
