package dev.ringshard.frameworks.shop.datajdbc;

import org.springframework.data.domain.Page;
import org.springframework.data.domain.Pageable;
import org.springframework.data.jdbc.repository.query.Modifying;
import org.springframework.data.jdbc.repository.query.Query;
import org.springframework.data.repository.ListCrudRepository;

interface TicketRepository extends ListCrudRepository<Ticket, Long> {
    Page<Ticket> findByCustomerId(long customerId, Pageable page);

    boolean existsByCustomerIdAndSubject(long customerId, String subject);

    @Modifying
    @Query("UPDATE tickets SET subject = upper(subject) WHERE customer_id = :customerId")
    int escalateAll(long customerId);

    long deleteByCustomerId(long customerId);
}
