package dev.ringshard.benchmarks.statements;

import dev.ringshard.Shards;
import dev.ringshard.benchmarks.race.Connections;
import dev.ringshard.benchmarks.race.Contenders;
import dev.ringshard.benchmarks.race.Race;
import dev.ringshard.benchmarks.race.Spread;
import dev.ringshard.benchmarks.support.Shop;
import java.sql.PreparedStatement;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** A JDBC batch of orders for random customers. The limit and the peer commit each shard alone. */
record Batches(Contenders contenders, Shop shop) {
    private static final int SIZE = 100;

    List<Race> races(@Nullable DataSource peer) {
        DataSource routing = contenders.bean(DataSource.class);
        Shards shards = contenders.bean(Shards.class);
        List<Runnable> limit = Spread.forms(
                spread -> spread.each(byShard(contenders::poolOf), part -> insert(part.getKey(), part.getValue())));
        return List.of(
                new Race(
                        "batch, each shard alone",
                        limit,
                        Spread.forms(spread ->
                                spread.each(byShard(shards::shardOf), part -> insert(routing, part.getValue()))),
                        peer == null ? null : () -> insert(peer, customers().toList())),
                new Race(
                        "batch, atomic",
                        limit,
                        List.of(() -> insert(routing, customers().toList())),
                        null));
    }

    private <T> List<Map.Entry<T, List<Long>>> byShard(LongFunction<T> shardOf) {
        Map<T, List<Long>> parts = customers().collect(Collectors.groupingBy(shardOf::apply));
        return List.copyOf(parts.entrySet());
    }

    private Stream<Long> customers() {
        return Stream.generate(shop::anyCustomer).limit(SIZE);
    }

    private static void insert(DataSource source, List<Long> customers) {
        Connections.use(source, connection -> {
            try (PreparedStatement statement = connection.prepareStatement(Operation.ORDER)) {
                for (long customer : customers) {
                    statement.setLong(1, customer);
                    statement.setLong(2, Operation.nextOrder());
                    statement.addBatch();
                }
                if (IntStream.of(statement.executeBatch()).sum() != customers.size()) {
                    throw new IllegalStateException("A batch did not insert all its rows");
                }
            }
        });
    }
}
