package dev.ringshard.frameworks.shop.jpa;

import dev.ringshard.ReadFromStandby;
import jakarta.persistence.LockModeType;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.Pageable;
import org.springframework.data.jpa.repository.EntityGraph;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.JpaSpecificationExecutor;
import org.springframework.data.jpa.repository.Lock;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.jpa.repository.Query;
import org.springframework.transaction.annotation.Transactional;

interface OrderRepository extends JpaRepository<Order, Long>, JpaSpecificationExecutor<Order> {
    List<Order> findByCustomerIdOrderById(long customerId);

    Page<Order> findByCustomerIdAndStatus(long customerId, String status, Pageable page);

    List<Order> findByCustomerEmail(String email);

    List<Order> findByStatus(String status);

    boolean existsByCustomerIdAndStatus(long customerId, String status);

    long countByCustomer(Customer customer);

    Stream<Order> streamByCustomerId(long customerId);

    @EntityGraph(attributePaths = {"items", "customer"})
    Optional<Order> findWithItemsById(long id);

    @Lock(LockModeType.PESSIMISTIC_WRITE)
    Optional<Order> findLockedById(long id);

    @Query("select sum(i.quantity) from Order o join o.items i where o.customer.id = :customerId")
    long quantityBoughtBy(long customerId);

    @NativeQuery("SELECT DISTINCT ON (status) status FROM orders WHERE customer_id = :customerId ORDER BY status")
    List<String> statusesOf(long customerId);

    @Modifying
    @Transactional
    @Query("update Order o set o.status = :status where o.customer.id = :customerId")
    int markAll(long customerId, String status);

    @Transactional
    long deleteByCustomerId(long customerId);

    @ReadFromStandby
    Order findCopyById(long id);
}
