package dev.ringshard.frameworks.shop.datajdbc;

import java.util.Set;
import org.springframework.data.annotation.Id;
import org.springframework.data.annotation.Version;
import org.springframework.data.relational.core.mapping.MappedCollection;
import org.springframework.data.relational.core.mapping.Table;

/** An aggregate whose id is the shard key. */
@Table("members")
record Member(
        @Id Long id,
        String name,
        @Version Long version,
        @MappedCollection(idColumn = "member_id") Set<Address> addresses) {
    @Table("member_addresses")
    record Address(String city) {}
}
