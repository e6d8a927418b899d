package dev.ringshard;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Runs a bean's method, or all of its methods, as {@link Shards#callOnStandby} would. It works on any Spring bean,
 * repositories included, and a method's own annotation counts before its class's.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
public @interface ReadFromStandby {

    /** With false, the method runs as {@link Shards#callOnPrimary} would. */
    boolean value() default true;
}
