/** Auto-configuration, the advice behind the annotation, and the actuator. */
@NullMarked
package dev.ringshard.spring;

import org.jspecify.annotations.NullMarked;
