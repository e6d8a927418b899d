/** The operators' endpoints, the guards around them, the job's meters, and the wiring that embeds a rebalancer. */
@NullMarked
package dev.ringshard.rebalancer.actuator;

import org.jspecify.annotations.NullMarked;
