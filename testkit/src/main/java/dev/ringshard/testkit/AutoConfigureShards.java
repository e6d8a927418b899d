package dev.ringshard.testkit;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Gives a {@code @SpringBootTest} a cluster of empty databases named home, s1, s2 and so on, on a server that lives as
 * long as the application context. A {@link ShardDatabases} bean leads straight to them.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
public @interface AutoConfigureShards {

    /** The number of shards, home included. */
    int value() default 2;
}
