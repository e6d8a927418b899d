package dev.ringshard.shop.orders;

import dev.ringshard.ShardKey;
import java.util.List;
import java.util.Optional;
import org.springframework.data.domain.Limit;
import org.springframework.data.jdbc.repository.query.Modifying;
import org.springframework.data.jdbc.repository.query.Query;
import org.springframework.data.repository.Repository;

/** The key picks the shard and filters nothing, so each query also names the customer. */
interface OrderRepository extends Repository<Order, Long> {

    Order save(Order order);

    List<Order> findByCustomerIdOrderByPlacedAtDesc(@ShardKey long customerId, Limit limit);

    Optional<Order> findByCustomerIdAndId(@ShardKey long customerId, long id);

    @Modifying
    @Query("update orders set status = 'CANCELLED' where customer_id = :customerId and id = :id")
    boolean cancel(@ShardKey long customerId, long id);
}
