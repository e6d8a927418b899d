package dev.ringshard.benchmarks.rebalance;

import dev.ringshard.benchmarks.support.Parallel;
import dev.ringshard.benchmarks.support.Shop;
import dev.ringshard.ring.Transfer;
import dev.ringshard.testkit.Database;
import java.io.IOException;
import java.io.OutputStream;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.postgresql.PGConnection;
import org.postgresql.copy.PGCopyOutputStream;

/**
 * The baseline: the moving rows are piped by binary COPY from all sources at once into an empty database, which then
 * gets its indexes and its foreign key. Nothing is captured, verified or deleted.
 */
final class PlainCopy {

    private PlainCopy() {}

    static double seconds(ShopCluster cluster, List<Transfer> transfers) {
        Database target = cluster.scratch();
        target.execute(cluster.shape().tables());
        Map<String, String> keyColumns = cluster.shape().keyColumns();
        long started = System.nanoTime();
        Parallel.map(transfers, transfer -> {
            try (Connection from = cluster.shard(transfer.source()).connect();
                    Connection to = target.connect()) {
                long rows = 0;
                to.setAutoCommit(false);
                for (Map.Entry<String, String> table : keyColumns.entrySet()) {
                    rows += pipe(from, to, table.getKey(), Shop.inRanges(transfer.ranges(), table.getValue()));
                }
                to.commit();
                return rows;
            }
        });
        target.execute("SET maintenance_work_mem = '256MB'; " + cluster.shape().indexes());
        return (System.nanoTime() - started) / 1e9;
    }

    private static long pipe(Connection from, Connection to, String table, String condition)
            throws SQLException, IOException {
        try (OutputStream into = new PGCopyOutputStream(
                to.unwrap(PGConnection.class), "COPY " + table + " FROM STDIN (FORMAT binary)")) {
            return from.unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyOut(
                            "COPY (SELECT * FROM %s WHERE %s) TO STDOUT (FORMAT binary)".formatted(table, condition),
                            into);
        }
    }
}
