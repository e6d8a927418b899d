package dev.ringshard;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Names the key under which a method's SQL runs. It works on any Spring bean, repositories included, and takes effect
 * before {@code @Transactional}.
 *
 * <ul>
 *   <li>On a parameter: the argument is the key.
 *   <li>On a field or record component: a method that takes that type, or a collection of it, runs under its value.
 *   <li>On a method: {@link #value} gives the key.
 * </ul>
 *
 * <p>SQL under a key goes to that key's shard as written, so it must itself keep to that key's rows.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.PARAMETER, ElementType.FIELD, ElementType.METHOD})
public @interface ShardKey {

    /** On a method only: a SpEL expression over its parameters, such as {@code "#cart.customerId"}. */
    String value() default "";
}
