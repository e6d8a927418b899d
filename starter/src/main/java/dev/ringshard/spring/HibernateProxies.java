package dev.ringshard.spring;

import dev.ringshard.ShardKeyException;
import dev.ringshard.router.Key;
import dev.ringshard.router.KeyScope;
import jakarta.persistence.Id;
import jakarta.persistence.PersistenceException;
import java.lang.reflect.Field;
import org.hibernate.Hibernate;
import org.hibernate.proxy.HibernateProxy;
import org.hibernate.proxy.LazyInitializer;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Reads a key field through a Hibernate proxy, whose own fields keep their default values. It needs Hibernate. */
final class HibernateProxies {

    private HibernateProxies() {}

    /** Loads an uninitialized {@code entity}, unless {@code field} is its identifier. */
    static @Nullable Object readField(Field field, Object entity, KeyScope scope) {
        if (!Hibernate.isInitialized(entity)) {
            LazyInitializer proxy = HibernateProxy.extractLazyInitializer(entity);
            if (proxy != null
                    && field.isAnnotationPresent(Id.class)
                    && ClassUtils.isAssignableValue(field.getType(), proxy.getInternalIdentifier())) {
                return proxy.getInternalIdentifier();
            }
            initialize(entity, field, scope);
        }
        return ReflectionUtils.getField(field, Hibernate.unproxy(entity));
    }

    /** The key in scope may be another row's, so the entity is loaded without one. */
    private static void initialize(Object entity, Field field, KeyScope scope) {
        Key outerKey = scope.swap(Key.NONE);
        try {
            Hibernate.initialize(entity);
        } catch (PersistenceException e) {
            ShardKeyException failure = new ShardKeyException(
                    "the @ShardKey field %s.%s is unknown, because its Hibernate proxy cannot be loaded (%s). Pass a loaded entity, or the key."
                            .formatted(
                                    field.getDeclaringClass().getSimpleName(),
                                    field.getName(),
                                    e.getClass().getSimpleName()));
            failure.addSuppressed(e);
            throw failure;
        } finally {
            scope.swap(outerKey);
        }
    }
}
