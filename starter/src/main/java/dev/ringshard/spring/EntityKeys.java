package dev.ringshard.spring;

import dev.ringshard.SetupException;
import dev.ringshard.ShardKey;
import dev.ringshard.ShardKeyException;
import dev.ringshard.router.Key;
import dev.ringshard.router.KeyScope;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * The key of a call that takes entities: objects with a {@link ShardKey} field, alone or in collections. A method may
 * take them and run no SQL, so a missing or second key is an error only for a statement that needs one.
 */
final class EntityKeys implements KeySource {

    private static final boolean HIBERNATE_PRESENT =
            ClassUtils.isPresent("org.hibernate.Hibernate", EntityKeys.class.getClassLoader());

    /** A primitive field with one of these annotations is 0 until its value has been generated. */
    private static final Set<String> GENERATED_ID_ANNOTATIONS =
            Set.of("jakarta.persistence.GeneratedValue", "org.springframework.data.annotation.Id");

    private static final ClassValue<Optional<Field>> KEY_FIELDS = new ClassValue<>() {
        @Override
        protected Optional<Field> computeValue(Class<?> type) {
            List<Field> fields = new ArrayList<>();
            ReflectionUtils.doWithFields(type, fields::add, field -> field.isAnnotationPresent(ShardKey.class));
            if (fields.size() > 1) {
                throw new SetupException(type.getName() + " has @ShardKey on more than one field.", "Keep one.");
            }
            fields.forEach(ReflectionUtils::makeAccessible);
            return fields.stream().findFirst();
        }
    };

    private final int[] positions;
    private final String method;

    /** It is a repository's method, whose SQL is all about the entities. Other code may go on to other keys. */
    private final boolean stores;

    private EntityKeys(int[] positions, String method, boolean stores) {
        this.stores = stores;
        this.positions = positions;
        this.method = method;
    }

    /** Returns null if the method takes no entity. */
    static @Nullable KeySource of(Method method, Class<?> targetClass) {
        int[] positions = IntStream.range(0, method.getParameterCount())
                .filter(i -> holdsEntities(ResolvableType.forMethodParameter(method, i, targetClass)))
                .toArray();
        if (positions.length == 0) {
            return null;
        }
        boolean repository = Arrays.stream(targetClass.getInterfaces())
                .anyMatch(type -> type.getName().equals("org.springframework.data.repository.Repository"));
        return new EntityKeys(positions, KeySources.describe(method), repository && !method.isDefault());
    }

    static boolean hasKey(Class<?> type) {
        return KEY_FIELDS.get(type).isPresent();
    }

    /** Returns null for a key that is not set yet. Throws {@link ShardKeyException} for a proxy that cannot be loaded. */
    static @Nullable Object valueOf(Object entity, KeyScope scope) {
        Field field = KEY_FIELDS.get(entity.getClass()).orElseThrow();
        Object value = HIBERNATE_PRESENT
                ? HibernateProxies.readField(field, entity, scope)
                : ReflectionUtils.getField(field, entity);
        return value instanceof Number number && number.longValue() == 0 && isGeneratedPrimitive(field) ? null : value;
    }

    private static boolean isGeneratedPrimitive(Field field) {
        return field.getType().isPrimitive()
                && Arrays.stream(field.getAnnotations())
                        .anyMatch(annotation -> GENERATED_ID_ANNOTATIONS.contains(
                                annotation.annotationType().getName()));
    }

    private static boolean holdsEntities(ResolvableType type) {
        ResolvableType element = type.isArray()
                ? type.getComponentType()
                : type.as(Iterable.class).getGeneric();
        return hasKey(type.toClass()) || hasKey(element.toClass());
    }

    @Override
    public Key keyOf(@Nullable Object[] arguments, KeyScope scope) {
        Key found = Key.NONE;
        for (int position : positions) {
            Object argument = arguments[position];
            if (argument != null && hasKey(argument.getClass())) {
                found = with(found, argument, scope);
            } else if (argument instanceof Object[] array) {
                found = withAll(found, Arrays.asList(array), scope);
            } else if (argument instanceof Iterable<?> entities) {
                found = withAll(found, entities, scope);
            }
        }
        Key outer = scope.current();
        if (found instanceof Key.None || found.equals(outer)) {
            return outer;
        }
        return !stores && found instanceof Key.Token token ? new Key.Implied(token) : found;
    }

    private Key withAll(Key found, Iterable<?> entities, KeyScope scope) {
        Key key = found;
        for (Object entity : entities) {
            key = entity == null ? key : with(key, entity, scope);
        }
        return key;
    }

    private Key with(Key found, Object entity, KeyScope scope) {
        if (found instanceof Key.Unusable) {
            return found;
        }
        Object value;
        try {
            value = valueOf(entity, scope);
        } catch (ShardKeyException e) {
            return new Key.Unusable(String.valueOf(e.getMessage()));
        }
        if (value == null) {
            return new Key.Unusable("the @ShardKey field of the %s passed to %s is null. Set it first."
                    .formatted(entity.getClass().getSimpleName(), method));
        }
        Key key;
        try {
            key = scope.keyOf(value);
        } catch (ShardKeyException e) {
            throw new ShardKeyException(e.getMessage() + " It came from the "
                    + entity.getClass().getSimpleName() + " passed to " + method + ".");
        }
        return found instanceof Key.None || found.equals(key)
                ? key
                : new Key.Unusable(method + " was passed entities with different keys. Make one call for each key.");
    }
}
