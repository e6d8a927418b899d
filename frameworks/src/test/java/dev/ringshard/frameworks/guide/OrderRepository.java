package dev.ringshard.frameworks.guide;

import java.util.List;
import java.util.Optional;
import org.springframework.data.jpa.repository.JpaRepository;

interface OrderRepository extends JpaRepository<Order, Long> {
    // The key is in the statement: it goes straight to one shard.
    List<Order> findByCustomerId(long customerId);

    // Faster than findById, which first asks the shards for the order's key.
    Optional<Order> findByIdAndCustomerId(long id, long customerId);

    // It is about every customer, so every shard is asked.
    List<Order> findByStatus(String status);
}
