/** Jobs in the catalog, the leader that carries them out, and the desks that serve operators. */
@NullMarked
package dev.ringshard.rebalancer.job;

import org.jspecify.annotations.NullMarked;
