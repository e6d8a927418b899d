package dev.ringshard.frameworks.shop.jpa;

import dev.ringshard.ShardKey;
import jakarta.persistence.EntityManager;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Under a wrong key, its queries would find no row. */
@Service
class KeyedEntities {
    private final EntityManager entities;

    KeyedEntities(EntityManager entities) {
        this.entities = entities;
    }

    @Transactional
    long save(KeyedSeller seller) {
        entities.persist(seller);
        entities.flush();
        return seller.getId();
    }

    long countCustomers(@ShardKey KeyedOrder order) {
        return entities.createQuery("select count(*) from Customer where id = :id", Long.class)
                .setParameter("id", order.getCustomerId())
                .getSingleResult();
    }

    String findName(@ShardKey KeyedSeller seller) {
        return entities.find(KeyedSeller.class, seller.getId()).getName();
    }
}
