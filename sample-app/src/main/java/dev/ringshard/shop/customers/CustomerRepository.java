package dev.ringshard.shop.customers;

import dev.ringshard.ShardKey;
import java.util.Optional;
import org.springframework.data.jdbc.repository.query.Query;
import org.springframework.data.repository.Repository;

public interface CustomerRepository extends Repository<Customer, Long> {

    /** The id decides which shard gets the INSERT, so it has to be drawn first. */
    @Query("select nextval('customers_id_seq')")
    long nextId();

    Customer save(Customer customer);

    Optional<Customer> findById(@ShardKey Long id);

    boolean existsById(@ShardKey Long id);
}
