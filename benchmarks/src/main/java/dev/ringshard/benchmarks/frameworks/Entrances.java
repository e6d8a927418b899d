package dev.ringshard.benchmarks.frameworks;

import dev.ringshard.ShardKey;
import java.util.function.LongConsumer;

/** A bean with a method for each use of {@link ShardKey}. */
public class Entrances {
    /** An entity. */
    public record Account(@ShardKey long id) {}

    /** What an expression reads. */
    public record Cart(long customerId) {}

    public void byParameter(@ShardKey long customer, LongConsumer work) {
        work.accept(customer);
    }

    public void byEntity(Account account, LongConsumer work) {
        work.accept(account.id());
    }

    @ShardKey("#cart.customerId")
    public void byExpression(Cart cart, LongConsumer work) {
        work.accept(cart.customerId());
    }
}
