package dev.ringshard.benchmarks.statements;

import dev.ringshard.benchmarks.race.Connections;
import dev.ringshard.benchmarks.support.Shop;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicLong;
import javax.sql.DataSource;

/** One operation for one customer, in plain JDBC, so that no framework's cost dilutes the comparison. */
enum Operation {
    SELECT {
        @Override
        void run(Statements statements, long customer) throws SQLException {
            statements.run(READ, customer);
        }
    },
    INSERT {
        @Override
        void run(Statements statements, long customer) throws SQLException {
            statements.run(ORDER, customer, nextOrder());
        }
    },
    TRANSACTION {
        @Override
        void run(Statements statements, long customer) throws SQLException {
            long order = nextOrder();
            statements.connection().setAutoCommit(false);
            statements.run(READ, customer);
            statements.run(ORDER, customer, order);
            statements.run("UPDATE customers SET balance = balance + 1 WHERE id = ?", customer);
            statements.run("SELECT total FROM orders WHERE customer_id = ? AND id = ?", customer, order);
            statements.connection().commit();
            statements.connection().setAutoCommit(true);
        }
    };

    private static final String READ = "SELECT balance, name FROM customers WHERE id = ?";
    static final String ORDER =
            "INSERT INTO orders (customer_id, id, total, note) VALUES (?, ?, 1, '" + Shop.NOTE + "')";
    private static final AtomicLong ORDER_IDS = new AtomicLong(1_000_000_000);

    abstract void run(Statements statements, long customer) throws SQLException;

    void run(DataSource source, Way way, long customer) {
        Connections.use(source, connection -> run(new Statements(connection, way == Way.LITERALS), customer));
    }

    static long nextOrder() {
        return ORDER_IDS.incrementAndGet();
    }
}
