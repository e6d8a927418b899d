package dev.ringshard.demo;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ringshard.demo.ActuatorClient.Range;
import dev.ringshard.demo.ActuatorClient.Ring;
import dev.ringshard.demo.ActuatorClient.Shard;
import dev.ringshard.shop.customers.Customer;
import dev.ringshard.shop.orders.Order;
import dev.ringshard.shop.orders.OrderItem;
import dev.ringshard.testkit.Database;
import dev.ringshard.testkit.PostgresCluster;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The demo's zeros mean something only if its audit can count higher. */
class AuditTest {

    @AutoClose
    private static final PostgresCluster CLUSTER =
            PostgresCluster.builder().durable(false).start();

    // The token of 42 is positive.
    private static final Ring RING = new Ring(List.of(
            new Shard("other", 0.5, List.of(new Range(Integer.MIN_VALUE, -1))),
            new Shard("owner", 0.5, List.of(new Range(0, Integer.MAX_VALUE)))));
    private static final String ROWS = """
            insert into customers values (42, 'Ada', 1);
            insert into orders (customer_id, status, placed_at) values (42, 'PLACED', '2026-01-02 03:04:05.678901Z');
            insert into order_items values (1, 0, 42, 'mug', 2, 12.50)""";

    private final Database owner = emptyShop();
    private final Database other = emptyShop();
    private final Ledger ledger = new Ledger();

    @BeforeEach
    void acknowledge() {
        List<OrderItem> items = List.of(new OrderItem(42, "mug", 2, new BigDecimal("12.50")));
        ledger.acknowledge(new Customer(42, "Ada", 1));
        ledger.acknowledge(new Order(1L, 42, Order.Status.PLACED, Instant.parse("2026-01-02T03:04:05.678901Z"), items));
    }

    @Test
    void rowsOnAnotherShardAreLostAndCopiesAreStray() {
        other.execute(ROWS);
        assertThat(audit()).isEqualTo(new Audit(3, 3, 3));

        owner.execute(ROWS);
        assertThat(audit()).isEqualTo(new Audit(3, 0, 3));
    }

    @Test
    void aMissingOrDifferentRowIsLostAndAnUnknownOneIsStray() {
        owner.execute(ROWS);
        assertThat(audit()).isEqualTo(new Audit(3, 0, 0));

        owner.execute("update orders set status = 'CANCELLED'; update order_items set line = 1");
        assertThat(audit()).isEqualTo(new Audit(3, 2, 1));
    }

    private Audit audit() {
        return Audit.of(ledger, RING, Map.of("owner", owner, "other", other));
    }

    private static Database emptyShop() {
        Database database = CLUSTER.server(0).createDatabase();
        Flyway.configure().dataSource(database.dataSource()).load().migrate();
        return database;
    }
}
