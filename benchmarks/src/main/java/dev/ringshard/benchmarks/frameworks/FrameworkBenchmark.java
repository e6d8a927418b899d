package dev.ringshard.benchmarks.frameworks;

import static java.util.Objects.requireNonNull;

import dev.ringshard.Shards;
import dev.ringshard.benchmarks.frameworks.Frameworks.Framework;
import dev.ringshard.benchmarks.race.Contenders;
import dev.ringshard.benchmarks.race.Race;
import dev.ringshard.benchmarks.race.Results;
import dev.ringshard.benchmarks.support.Options;
import dev.ringshard.benchmarks.support.Shop;
import java.sql.Connection;
import java.sql.JDBCType;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.LongConsumer;
import javax.sql.DataSource;
import org.springframework.jdbc.datasource.AbstractDataSource;
import org.springframework.jdbc.datasource.ShardingKeyDataSourceAdapter;

/** Times the read of one customer. */
public final class FrameworkBenchmark {
    private static final Shop SHOP = new Shop(100_000, 0);

    /** For the DataSources that the benchmark routes itself. */
    private static final ThreadLocal<Long> CUSTOMER = ThreadLocal.withInitial(() -> 1L);

    private enum Way {
        PARAMETER,
        ENTITY_FIELD,
        EXPRESSION,
        SHARDS,
        JDBC_KEY,
        SQL
    }

    private final List<Framework> frameworks;
    private final List<Way> ways;
    private final int threads;
    private final int rounds;
    private final Duration burst;

    public FrameworkBenchmark(Options options) {
        frameworks = options.choices("frameworks", Framework.class);
        ways = options.choices("ways", Way.class);
        threads = options.number("threads", 4);
        rounds = options.number("rounds", 20);
        burst = Duration.ofMillis(options.number("millis", 50));
        options.requireNoOthers();
    }

    public void run() {
        try (Contenders contenders = new Contenders(SHOP, Contenders.SERVERS, Contenders.SERVERS, Entrances.class)) {
            DataSource routing = contenders.bean(DataSource.class);
            Map<Framework, LongConsumer> plain = Frameworks.over(new ByHand(contenders));
            Map<Framework, LongConsumer> sharded = Frameworks.over(routing);
            Map<Framework, LongConsumer> keyed = Frameworks.over(new ShardingKeyDataSourceAdapter(
                    routing,
                    () -> routing.createShardingKeyBuilder()
                            .subkey(CUSTOMER.get(), JDBCType.BIGINT)
                            .build()));
            List<Race> races = new ArrayList<>();
            for (Framework framework : frameworks) {
                for (Way way : ways) {
                    LongConsumer limit = requireNonNull(plain.get(framework));
                    LongConsumer ours = entering(
                            way, contenders, requireNonNull((way == Way.JDBC_KEY ? keyed : sharded).get(framework)));
                    races.add(new Race(
                            Options.label(framework) + ", by " + Options.label(way),
                            () -> noting(SHOP.anyCustomer(), limit),
                            () -> ours.accept(SHOP.anyCustomer())));
                }
            }
            races.forEach(Race::warmUp);
            Results.printHeading(false);
            races.forEach(race -> race.run(threads, rounds, burst));
        }
    }

    private static LongConsumer entering(Way way, Contenders contenders, LongConsumer read) {
        Entrances bean = contenders.bean(Entrances.class);
        Shards shards = contenders.bean(Shards.class);
        return switch (way) {
            case PARAMETER -> id -> bean.byParameter(id, read);
            case ENTITY_FIELD -> id -> bean.byEntity(new Entrances.Account(id), read);
            case EXPRESSION -> id -> bean.byExpression(new Entrances.Cart(id), read);
            case SHARDS -> id -> shards.run(id, () -> read.accept(id));
            case JDBC_KEY -> id -> noting(id, read);
            case SQL -> read;
        };
    }

    private static void noting(long customer, LongConsumer read) {
        CUSTOMER.set(customer);
        read.accept(customer);
    }

    private static final class ByHand extends AbstractDataSource {
        private final Contenders contenders;

        ByHand(Contenders contenders) {
            this.contenders = contenders;
        }

        @Override
        public Connection getConnection() throws SQLException {
            return contenders.poolOf(CUSTOMER.get()).getConnection();
        }

        @Override
        public Connection getConnection(String username, String password) throws SQLException {
            return getConnection();
        }
    }
}
