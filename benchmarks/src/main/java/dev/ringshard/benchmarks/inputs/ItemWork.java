package dev.ringshard.benchmarks.inputs;

import static java.util.Objects.requireNonNull;

import dev.ringshard.Shards;
import dev.ringshard.benchmarks.race.Connections;
import dev.ringshard.benchmarks.race.Contenders;
import dev.ringshard.benchmarks.race.Race;
import dev.ringshard.benchmarks.race.Spread;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.sql.DataSource;

/** The operations on {@link Items}. Ringshard finds each key in the SQL. */
final class ItemWork {
    private static final int FETCH_SIZE = 1000;

    private final Items items;
    private final Contenders contenders;
    private final DataSource routing;
    private final List<String> selects;
    private final List<String> inserts;
    private final AtomicLong serial = new AtomicLong();

    ItemWork(Items items, Contenders contenders) {
        this.items = items;
        this.contenders = contenders;
        this.routing = contenders.bean(DataSource.class);
        Set<String> tables = items.keyColumns().keySet();
        this.selects = tables.stream()
                .map(table -> "SELECT * FROM " + table + " WHERE id = ? AND n = 0")
                .toList();
        this.inserts = tables.stream()
                .map(table -> "INSERT INTO " + table + " VALUES (?, ?" + ", ?".repeat(items.width()) + ")")
                .toList();
    }

    Race select(String name) {
        return new Race(name + ", select", () -> select(contenders::poolOf), () -> select(key -> routing));
    }

    Race insert(String name) {
        return new Race(name + ", insert", () -> insert(contenders::poolOf), () -> insert(key -> routing));
    }

    /** One thread takes all the rows, so the limit reads one shard after another, through a cursor. */
    Race scan(String name) {
        return new Race(
                name,
                () -> require(contenders.pools().stream().mapToLong(this::scan).sum(), items.keys()),
                () -> require(scan(routing), items.keys()));
    }

    /** Inserts under two keys that are on different shards for both contenders. The limit logs no decision, and so could not recover. */
    Race twoPhase(String name) {
        Shards shards = contenders.bean(Shards.class);
        Supplier<List<Long>> pair = () -> Stream.generate(() -> List.of(anyKey(), anyKey()))
                .filter(keys -> keys.getFirst() % Contenders.SERVERS < keys.get(1) % Contenders.SERVERS
                        && !shards.shardOf(keys.getFirst()).equals(shards.shardOf(keys.get(1))))
                .findFirst()
                .orElseThrow();
        return new Race(
                name,
                Spread.forms(spread -> prepareByHand(spread, pair.get())),
                List.of(() -> Connections.use(routing, connection -> {
                    connection.setAutoCommit(false);
                    for (long key : pair.get()) {
                        insert(connection, key);
                    }
                    connection.commit();
                })),
                null);
    }

    private void prepareByHand(Spread spread, List<Long> keys) {
        String id = "'" + serial.incrementAndGet() + "'";
        Connections.use(
                contenders.poolOf(keys.getFirst()),
                one -> Connections.use(contenders.poolOf(keys.get(1)), other -> {
                    List<Connection> both = List.of(one, other);
                    for (int i = 0; i < both.size(); i++) {
                        both.get(i).setAutoCommit(false);
                        insert(both.get(i), keys.get(i));
                    }
                    for (String step : List.of("PREPARE TRANSACTION ", "COMMIT PREPARED ")) {
                        spread.map(both, connection -> {
                            try (Statement statement = connection.createStatement()) {
                                statement.execute(step + id);
                            }
                            connection.setAutoCommit(true);
                            return true;
                        });
                    }
                }));
    }

    private void select(LongFunction<DataSource> sourceOf) {
        long key = anyKey();
        Connections.use(sourceOf.apply(key), connection -> {
            try (PreparedStatement statement = connection.prepareStatement(any(selects))) {
                statement.setObject(1, items.key(key));
                require(read(statement), 1);
            }
        });
    }

    private void insert(LongFunction<DataSource> sourceOf) {
        long key = anyKey();
        Connections.use(sourceOf.apply(key), connection -> insert(connection, key));
    }

    private void insert(Connection connection, long key) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(any(inserts))) {
            statement.setObject(1, items.key(key));
            statement.setLong(2, serial.incrementAndGet());
            for (int i = 0; i < items.width(); i++) {
                statement.setString(3 + i, "twenty characters...");
            }
            require(statement.executeUpdate(), 1);
        }
    }

    private long scan(DataSource source) {
        AtomicLong rows = new AtomicLong();
        Connections.use(source, connection -> {
            connection.setAutoCommit(false);
            try (PreparedStatement statement = connection.prepareStatement("SELECT * FROM items0")) {
                statement.setFetchSize(FETCH_SIZE);
                rows.set(read(statement));
            }
            connection.commit();
        });
        return rows.get();
    }

    private long read(PreparedStatement statement) throws SQLException {
        long rows = 0;
        for (ResultSet row = statement.executeQuery(); row.next(); rows++) {
            for (int column = 1; column <= items.width() + 2; column++) {
                requireNonNull(row.getObject(column));
            }
        }
        return rows;
    }

    private long anyKey() {
        return ThreadLocalRandom.current().nextLong(items.keys()) + 1;
    }

    private static String any(List<String> statements) {
        return statements.get(ThreadLocalRandom.current().nextInt(statements.size()));
    }

    private static void require(long rows, long wanted) {
        if (rows != wanted) {
            throw new IllegalStateException("A statement met " + rows + " rows, and not " + wanted);
        }
    }
}
