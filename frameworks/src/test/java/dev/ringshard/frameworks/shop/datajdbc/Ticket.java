package dev.ringshard.frameworks.shop.datajdbc;

import java.util.List;
import org.springframework.data.annotation.Id;
import org.springframework.data.relational.core.mapping.MappedCollection;
import org.springframework.data.relational.core.mapping.Table;

/** An aggregate that has an id of its own beside the shard key. */
@Table("tickets")
record Ticket(
        @Id Long id,
        long customerId,
        String subject,

        @MappedCollection(idColumn = "ticket_id", keyColumn = "place")
        List<Reply> replies) {
    @Table("ticket_replies")
    record Reply(long customerId, String body) {}
}
